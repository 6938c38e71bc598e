"""A run as one self-contained file per tile."""

import filecmp
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from seqodds.errors import InputError
from seqodds.intensities.tile import Tile
from seqodds.intensities.tilefile import tile_name, write_tile_file
from seqodds.outputs import PathLike


def split_tiles(tiles: Iterable[Tile], folder: PathLike) -> list[Path]:
    """Write each tile into `folder`, and return the paths. All appear or none, and no file is replaced."""
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, not a folder")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.is_dir())
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=nearest) as hidden:
        staged = Path(hidden, "tiles")  # unlike its parent, this has the usual permissions
        staged.mkdir()
        written = []
        for tile in tiles:
            path = _free_path(staged, tile_name(tile.identity))
            write_tile_file(path, tile)
            final = folder / path.name
            if (final.exists() or final.is_symlink()) and not (final.is_file() and filecmp.cmp(path, final, False)):
                raise InputError(f"{final}: is already there, with other content; remove it or name another folder")
            written.append(final)
        _publish(staged, folder)
    return written


def _free_path(folder: Path, stem: str) -> Path:
    """Tiles that differ may still share a safe name."""
    path, copy = folder / f"{stem}.tar", 1
    while path.exists():
        copy += 1
        path = folder / f"{stem}-{copy}.tar"
    return path


def _publish(staged: Path, folder: Path) -> None:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(folder)
        return
    with ExitStack() as undo:
        for path in sorted(staged.iterdir()):
            if not (final := folder / path.name).exists():
                undo.callback(final.unlink, missing_ok=True)
                path.rename(final)
        undo.pop_all()
