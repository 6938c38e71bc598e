"""One tile in one file: a plain tar of a JSON description, a CIF or `.npy`, and `.locs`."""

import io
import json
import math
import re
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from seqodds.intensities.cif import read_cifs, read_header, write_cif
from seqodds.intensities.limits import MAX_TILE_BYTES
from seqodds.intensities.positions import read_positions, write_locs
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.io import archives
from seqodds.io.files import InputFile

_DESCRIPTION = "seqodds-tile.json"  # the first member, so its name opens the file
_VERSION = 1
_LONGEST_STEM = 80  # with its suffix, it fits the name field of a tar header


def is_tile_file(file: InputFile) -> bool:
    return file.head.startswith(_DESCRIPTION.encode() + b"\0")


def tile_name(identity: TileIdentity) -> str:
    """A stem that is safe in any file system or shell."""
    if identity.lane and identity.tile and not identity.well:
        name = f"s_{identity.lane}_{identity.tile:0>4}"
    elif identity.lane or identity.well or identity.tile:
        name = str(identity)
    else:
        name = identity.source.partition(".")[0]
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:_LONGEST_STEM] or "tile"


def write_tile_file(path: Path, tile: Tile) -> None:
    """The same tile always gives the same bytes."""
    stem = tile_name(tile.identity)
    description = {
        "version": _VERSION,
        "identity": asdict(tile.identity),
        "dyes": None if tile.dyes is None else tile.dyes.tolist(),
        "annotations": {name: values.tolist() for name, values in tile.annotations.items()},
    } | ({"reads": tile.reads} if tile.reads else {})
    contents = {_DESCRIPTION: io.BytesIO(json.dumps(description).encode())}
    if tile.intensities.dtype == np.int16 and tile.channels == 4:
        write_cif(contents.setdefault(f"{stem}.cif", io.BytesIO()), tile.intensities)
    else:
        np.save(contents.setdefault(f"{stem}.npy", io.BytesIO()), np.ascontiguousarray(tile.intensities, "<f4"))
    if tile.positions is not None:
        write_locs(contents.setdefault(f"{stem}.locs", io.BytesIO()), tile.positions)
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size = content.seek(0, io.SEEK_END)
            content.seek(0)
            archive.addfile(entry, content)


def read_tile_file(file: InputFile) -> Tile:
    with archives.members(file) as members, file.blamed():
        parts = {member.path.suffix: member for member in members}
        description = json.loads(parts[".json"].read(MAX_TILE_BYTES))
        if description["version"] != _VERSION:
            raise file.error("written by a newer version of SeqOdds; upgrade to read it")
        tile = Tile(
            read_cifs([read_header(parts[".cif"])]) if ".cif" in parts else _read_npy(parts[".npy"]),
            TileIdentity(**{part: str(value) for part, value in description["identity"].items()}),
            read_positions(parts[".locs"]) if ".locs" in parts else None,
            {name: np.array(values) for name, values in description["annotations"].items()},
            None if description["dyes"] is None else np.array(description["dyes"], float),
            str(description.get("reads", "")) or None,
        )
    if (
        any(values.shape != (tile.clusters,) for values in tile.annotations.values())
        or (tile.positions is not None and len(tile.positions) != tile.clusters)
        or ((4, 4) if tile.dyes is None else tile.dyes.shape) != (4, tile.channels)
    ):
        raise file.error("damaged: its parts differ in size")
    return tile


def _read_npy(file: InputFile) -> np.ndarray:
    with file.open() as stream:
        np.lib.format.read_magic(stream)
        shape, transposed, dtype = np.lib.format.read_array_header_1_0(stream)
        if len(shape) != 3 or transposed or dtype != "<f4" or not 0 < 4 * math.prod(shape) < file.stored_bytes:
            raise file.error("damaged: not float32 intensities of the size that it claims")
        return np.frombuffer(stream.read(), dtype).reshape(shape).copy()
