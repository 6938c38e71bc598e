"""Files, run folders and archives, read as tiles."""

import logging
import zlib
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from seqodds.errors import InputError, option
from seqodds.intensities import names
from seqodds.intensities.cif import Cif, read_cifs
from seqodds.intensities.firecrest import read_firecrest
from seqodds.intensities.formats import Format
from seqodds.intensities.ipar import read_ipar
from seqodds.intensities.positions import read_positions
from seqodds.intensities.runs import RunFinder, group_cycles
from seqodds.intensities.selection import Source, folder_files, found_sources, named_source, without_copies
from seqodds.intensities.spots.channels import NAMED_CHANNELS, TableOptions
from seqodds.intensities.tile import Tile
from seqodds.intensities.tilefile import read_tile_file
from seqodds.io import archives
from seqodds.io.files import InputFile
from seqodds.outputs import PathLike, path_list, protect_input

log = logging.getLogger("seqodds")

_Found = tuple[Tile, InputFile, InputFile | None]  # a tile, its file, and the positions that go with it


def read_tiles(
    paths: Sequence[PathLike],
    *,
    positions: PathLike | None = None,
    table: TableOptions = NAMED_CHANNELS,
    without: Path | None = None,
    threads: int | None = None,
) -> Iterator[Tile]:
    """Yield the tiles of files, folders and archives, one at a time, in the order given.

    `positions` serves a single tile, in place of any found with it. `table` says what the header of a spot table
    does not. `without` is an inner folder not to search. Bad input raises `InputError`.
    """
    given = None if positions is None else InputFile.on_disk(Path(positions))
    seen: dict[Hashable, InputFile] = {}
    empty = []
    for tile, file, beside in _read_sources(*_list_inputs(path_list(paths), without, table), table, threads):
        if not tile.clusters:
            empty.append(file)
            continue
        if (key := _tile_identity_key(tile)) in seen:
            raise file.error(f"the same tile twice: {tile.identity} is also in {seen[key].path}")
        if given and seen:
            raise given.error("gives the positions of one tile, but the input holds several")
        seen[key] = file
        if position_file := given or beside:
            _protect(position_file)
            tile.positions = read_positions(position_file)
            if (count := len(tile.positions)) != tile.clusters:
                counts = f"{count:,} positions, but {file.path} has {tile.clusters:,} clusters"
                raise position_file.error(f"has {counts}")
        yield tile
        del tile  # before the next is read
    if not seen:
        raise empty[0].error("empty: it has no clusters or spots") if empty else InputError("no input was given")
    for file in empty:
        log.warning("%s: passed over, as the tile has no clusters or spots", file.path)


def _list_inputs(
    paths: Sequence[PathLike], without: Path | None, table: TableOptions
) -> tuple[list[Source], RunFinder]:
    """The files with intensities, and a finder of what goes with them."""
    sources, files, run_wide = [], [], []
    inputs = [Path(path) for path in paths]
    tiles = {names.tile_key(path) for path in inputs if names.role(path) in names.INTENSITY_ROLES}
    for path in inputs:
        if path.is_dir():
            found = folder_files(path, without)
            files += found
            sources += found_sources(path, found, table)
        else:
            files.append(InputFile.on_disk(path))
            if names.is_run_wide(path) and len(inputs) > 1:
                run_wide.append(files[-1])
            elif names.role(path) != "positions" or names.tile_key(path) not in tiles:  # as `s_1_0001*` brings them
                sources.append(named_source(files[-1], table))
    for file in (*(source.file for source in sources), *(file for file in files if names.role(file.path))):
        _protect(file)
    return sources, RunFinder(files, run_wide)


def _protect(file: InputFile) -> None:
    if isinstance(file.path, Path):  # and so not within an archive
        protect_input(file.path)


def _read_sources(
    sources: list[Source], finder: RunFinder, table: TableOptions, threads: int | None
) -> Iterator[_Found]:
    sources = without_copies(sources)
    groups = group_cycles([source.file for source in sources if source.format is Format.CIF])
    cycles = {parts[0].file: parts for parts in groups}
    for source in sources:
        yield from _read_source(source, cycles, finder, table, threads)


def _read_source(
    source: Source, cycles: dict[InputFile, list[Cif]], finder: RunFinder, table: TableOptions, threads: int | None
) -> Iterator[_Found]:
    file = source.file
    if table != NAMED_CHANNELS and source.format not in (Format.SPOT_TABLE, Format.ARCHIVE):
        given = f"{option('channels')}, {option('dyes')}, {option('measure')} and {option('pattern')}"
        raise file.error(f"not a spot table, so {given} do not apply to it")

    def with_reads(tile: Tile, first_cycle: int = 1) -> Tile:
        tile.reads = finder.reads(file, first_cycle, tile.cycles)
        return tile

    match source.format:
        case Format.CIF if file in cycles:  # the file of the first cycle stands for its tile
            tile = Tile(read_cifs(cycles[file]), names.identity(file.path))
            yield with_reads(tile, cycles[file][0].first_cycle), file, finder.positions(file)
        case Format.IPAR:
            yield with_reads(Tile(read_ipar(file), names.identity(file.path))), file, finder.positions(file)
        case Format.FIRECREST:
            yield from ((with_reads(tile), file, None) for tile in read_firecrest(file))
        case Format.SPOT_TABLE:
            from seqodds.intensities.spots.tiles import read_spot_table  # only tables wait for pyarrow to load

            yield from ((tile, file, None) for tile in read_spot_table(file, table, threads))
        case Format.TILE_FILE:
            yield read_tile_file(file), file, None
        case Format.ARCHIVE:
            if not isinstance(file.path, Path):
                raise file.error("an archive within an archive; unpack the outer one first")
            with archives.members(file) as members:
                yield from _read_sources(found_sources(file.path, members, table), RunFinder(members), table, threads)


def _tile_identity_key(tile: Tile) -> Hashable:
    """A tile is known by its place in the run or, once renamed, by its content."""
    place = (tile.identity.lane, tile.identity.well, tile.identity.tile)
    plate = tuple(tile.annotations.get("plate", ())[:1])
    return (place, plate) if any(place) else (tile.intensities.shape, zlib.crc32(tile.intensities.data))
