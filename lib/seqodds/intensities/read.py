"""Paths to tiles."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from seqodds.intensities.cif import read_cifs, read_header
from seqodds.intensities.files import InputFile
from seqodds.intensities.positions import read_positions
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.outputs import PathLike


def read_tiles(paths: Sequence[PathLike], *, positions: PathLike | None = None) -> Iterator[Tile]:
    for path in map(Path, paths):
        beside = Path(positions) if positions else path.with_name(f"{path.stem}_pos.txt")
        places = read_positions(InputFile.on_disk(beside)) if positions or beside.exists() else None
        yield Tile(read_cifs([read_header(InputFile.on_disk(path))]), TileIdentity(source=path.name), places)
