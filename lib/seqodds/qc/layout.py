"""The reads of a run, and the numbering of its cycles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TypeVar

import numpy as np

from seqodds.calls.fastq_records import read_labels
from seqodds.calls.reader import StoredTile, stored_tiles
from seqodds.errors import InputError
from seqodds.outputs import PathLike
from seqodds.qc.records import ErrorsByCycle, Quality, members

Table = TypeVar("Table", Quality[np.ndarray], ErrorsByCycle)


def filled_tiles(calls: Sequence[PathLike]) -> Iterator[StoredTile]:
    """A tile with no clusters has nothing to report on."""
    return (tile for tile in stored_tiles(calls) if tile.clusters)


class Layout:
    """The reads of a run. Cycles are counted from 1 through them all, each as long as its longest."""

    def __init__(self, calls: Sequence[PathLike]) -> None:
        self.cycles: dict[str, int] = {}
        seen = set()
        for tile in filled_tiles(calls):
            seen.add(tile.cycles)
            for label, cycles in zip(read_labels(tile.is_index), tile.cycles, strict=True):
                self.cycles[label] = max(self.cycles.get(label, 0), cycles)
        if not seen:
            raise InputError(f"{', '.join(map(str, calls))}: holds no clusters")
        self.is_uniform = len(seen) == 1
        self.first = dict(zip(self.cycles, accumulate(self.cycles.values(), initial=1), strict=False))

    def along(self, by_read: Mapping[str, np.ndarray | None], fill: float = np.nan) -> np.ndarray:
        """Join arrays that have a row for each cycle of a read."""
        given = {label: values for label, values in by_read.items() if values is not None}
        width = np.max([values.shape[1:] for values in given.values()], axis=0) if given else ()
        joined = np.full((sum(self.cycles.values()), *map(int, width)), fill)
        for label, values in given.items():
            joined[self.first[label] - 1 :][tuple(map(slice, values.shape))] = values
        return joined

    def joined(self, by_read: Mapping[str, Table]) -> Table:
        """The same for each column of a table."""
        first = next(iter(by_read.values()))
        columns = {
            name: self.along({label: getattr(read, name) for label, read in by_read.items()}, _fill(name))
            for name in members(first)
        }
        return replace(first, **columns)


def _fill(column: str) -> float:
    return 0 if column == "bases" else np.nan
