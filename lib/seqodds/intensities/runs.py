"""Put a run's files together: the cycles of each tile, its positions, and its reads."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from seqodds.intensities import names
from seqodds.intensities.cif import Cif, read_header
from seqodds.intensities.run_info import RUN_INFO_NAMES, read_run_info
from seqodds.io.files import InputFile
from seqodds.outputs import protect_input


def group_cycles(files: Sequence[InputFile]) -> list[list[Cif]]:
    """For each tile, its CIFs in cycle order."""
    tiles: dict[Hashable, list[Cif]] = defaultdict(list)
    unnamed = []
    for cif in map(_header_with_folder_cycle, files):
        if names.identity(cif.file.path).tile or names.folder_cycle(cif.file.path) is not None:
            tiles[names.tile_key(cif.file.path)].append(cif)
        else:
            unnamed.append(cif)
    groups = [sorted(parts, key=lambda cif: cif.first_cycle) for parts in (*tiles.values(), *_by_headers(unnamed))]
    for parts in groups:
        _check_cycles(parts)
    _check_ends(groups)
    return groups


def _header_with_folder_cycle(file: InputFile) -> Cif:
    cif, folder = read_header(file), names.folder_cycle(file.path)
    if folder is None or folder == cif.first_cycle:
        return cif
    if cif.first_cycle > 1:
        raise file.error(f"holds cycle {cif.first_cycle}, but lies in the folder of cycle {folder}")
    return replace(cif, first_cycle=folder)  # its writer counted each file from 1


def _by_headers(cifs: list[Cif]) -> list[list[Cif]]:
    """Renamed files: each that starts at the first cycle opens a tile, and the rest join by their cluster count."""
    start = min((cif.first_cycle for cif in cifs), default=1)
    groups = [[cif] for cif in cifs if cif.first_cycle == start]
    for cif in cifs:
        if cif.first_cycle != start:
            fitting = [parts for parts in groups if len(groups) == 1 or parts[0].clusters == cif.clusters]
            if len(fitting) != 1:
                raise cif.file.error(f"cannot tell which tile cycle {cif.first_cycle} belongs to; give the run folder")
            fitting[0].append(cif)
    return groups


def _check_cycles(parts: list[Cif]) -> None:
    # One file of many cycles may be a later read of the run.
    expected = parts[0].first_cycle if parts[0].cycles > 1 else min(parts[0].first_cycle, 1)
    for before, cif in zip([parts[0], *parts], parts, strict=False):
        if cif.first_cycle > expected:
            raise cif.file.error(f"cycle {expected} is missing: this file holds cycle {cif.first_cycle}")
        if cif.first_cycle < expected:
            raise cif.file.error(f"the same tile twice: cycle {cif.first_cycle} is also in {before.file.path}")
        expected = cif.last_cycle + 1


def _check_ends(groups: list[list[Cif]]) -> None:
    """A missing last cycle leaves no gap, but the lane's other tiles show it."""
    ends = [parts[-1] for parts in groups if names.folder_cycle(parts[-1].file.path) is not None]
    longest: dict[PurePath, Cif] = {}
    for cif in sorted(ends, key=lambda cif: -cif.last_cycle):
        other = longest.setdefault(names.tile_folder(cif.file.path), cif)
        if cif.last_cycle < other.last_cycle:
            raise cif.file.error(f"cycle {cif.last_cycle + 1} is missing, though the run goes on to {other.file.path}")


class RunFinder:
    """Finds what goes with a tile by name: where a run keeps it on disk, or among the files given or found."""

    def __init__(self, files: Sequence[InputFile], named: Sequence[InputFile] = ()) -> None:
        """`named` are run-wide files that the user gave by themselves, and so meant for every tile."""
        self._known = _by_tile(file for file in files if names.role(file.path) == "positions")
        self._run_wide = {_absolute(file.path): file for file in files if names.is_run_wide(file.path)}
        self._named = named
        self._beside = cache(_positions_in)
        self._run_info = cache(read_run_info)

    def reads(self, file: InputFile, first_cycle: int, cycles: int) -> str | None:
        """As in 37,I8,37."""
        described = (self._run_info(found) for name in RUN_INFO_NAMES for found in self._shared(file, name))
        info = next(filter(None, described), None)
        return info.reads(first_cycle, cycles) if info else None

    def _shared(self, file: InputFile, name: str) -> Iterator[InputFile]:
        yield from (given for given in self._named if given.path.name == name)
        for folder in names.run_folders(_absolute(file.path)):
            path = folder / name
            if path not in self._run_wide and isinstance(path, Path) and os.path.isfile(path):  # noqa: PTH113 (never raises)
                protect_input(path)
                self._run_wide[path] = InputFile.on_disk(path)
            if path in self._run_wide:
                yield self._run_wide[path]

    def positions(self, file: InputFile) -> InputFile | None:
        path = _absolute(file.path)
        indexes = [self._beside(folder) for folder in names.position_folders(path) if isinstance(folder, Path)]
        candidates = [other for index in (self._known, *indexes) for other in index.get(names.tile_key(path), [])]

        def nearness(other: InputFile) -> tuple[int, bool]:
            shared = os.path.commonpath([path, _absolute(other.path)])
            return len(shared), names.plain_name(other.path).endswith(".locs")  # which is the most precise

        return max(candidates, key=nearness, default=None) or next(self._shared(file, names.SHARED_POSITIONS), None)


def _positions_in(folder: Path) -> dict[Hashable, list[InputFile]]:
    paths = [path for path in sorted(folder.glob("[!.]*")) if names.role(path) == "positions" and path.is_file()]
    return _by_tile(map(InputFile.on_disk, paths))


def _by_tile(files: Iterable[InputFile]) -> dict[Hashable, list[InputFile]]:
    tiles: dict[Hashable, list[InputFile]] = defaultdict(list)
    for file in files:
        tiles[names.tile_key(_absolute(file.path))].append(file)
    return tiles


def _absolute(path: PurePath) -> PurePath:
    return type(path)(os.path.abspath(path))  # noqa: PTH100 (resolving would leave the folder that a link lies in)
