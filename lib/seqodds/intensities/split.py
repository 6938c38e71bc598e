"""A run as one self-contained file per tile."""

import logging
from collections.abc import Iterable
from pathlib import Path

from seqodds.errors import InputError
from seqodds.intensities.tile import Tile
from seqodds.intensities.tilefile import is_tile_file, tile_name, write_tile_file
from seqodds.io.files import InputFile
from seqodds.outputs import PathLike, atomic_folder
from seqodds.progress import tracked

log = logging.getLogger("seqodds")


def split_tiles(tiles: Iterable[Tile], folder: PathLike) -> list[Path]:
    """Write each tile into `folder`, and return the paths. All appear or none, and only tile files are replaced."""
    folder, written = Path(folder), []
    with atomic_folder(folder) as staged:
        earlier = set(filter(_holds_tile, folder.glob("[!.]*.tar")))
        for tile in tracked(tiles, "splitting", unit="tiles"):
            path = _free_path(staged, tile_name(tile.identity))
            final = folder / path.name
            if final.exists() and final not in earlier:
                raise InputError(f"{final}: is already there, and is not a tile; remove it or name another folder")
            write_tile_file(path, tile)
            written.append(final)
    if others := earlier.difference(written):
        log.warning("%s also holds tiles from before, such as %s; 'call' would read them too", folder, min(others).name)
    return written


def _holds_tile(path: Path) -> bool:
    try:
        return is_tile_file(InputFile.on_disk(path))
    except (InputError, OSError):
        return False


def _free_path(folder: Path, stem: str) -> Path:
    """Tiles that differ may still share a safe name."""
    path, copy = folder / f"{stem}.tar", 1
    while path.exists():
        copy += 1
        path = folder / f"{stem}-{copy}.tar"
    return path
