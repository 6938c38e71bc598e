"""Emission functions as tables, so that kernels never call back into Python.

A reading is a table with the positions that select its cell: the cell is Σ stride × digit. A digit is a symbol's
code, or for a `Total` the symbol itself.
"""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from seqodds.boltzmann.models.recurrence.null import MAX_ADDEND, Null
from seqodds.boltzmann.models.recurrence.rules import Emission, ModelError, Total, check_limit, checked_score

MAX_CELLS = 2_000_000


@dataclass(eq=False)
class Table:
    number: int
    adds: bool
    cells: list[float] = field(default_factory=list)  # NaN for a total that no rule can meet
    first: int = 0  # its place among the cells of all tables, once they are complete


@dataclass(eq=False, slots=True)
class Reading:
    table: Table
    positions: tuple[int, ...]
    strides: tuple[int, ...]


class Emissions:
    def __init__(self, null: Null) -> None:
        self.null = null
        self.tables: list[Table] = []
        self._layouts: dict[tuple[Emission, tuple[int, ...]], tuple[Table, tuple[int, ...]]] = {}
        self._shared: dict[object, Table] = {}
        self._readings: dict[tuple[Table, tuple[int, ...]], Reading] = {}
        self._tabulated = 0

    def reading(self, emission: Emission, positions: tuple[int, ...]) -> Reading:
        key = emission, tuple(map(self.null.kinds.__getitem__, positions))
        if (layout := self._layouts.get(key)) is None:
            layout = self._sums(emission, key[1]) if isinstance(emission, Total) else self._product(emission, key[1])
            self._layouts[key] = layout
        if (reading := self._readings.get((layout[0], positions))) is None:
            reading = self._readings[layout[0], positions] = Reading(layout[0], positions, layout[1])
        return reading

    def complete(self, first: int) -> np.ndarray:
        """The cells of all tables, end to end, numbered from `first`."""
        for table in self.tables:
            table.first, first = first, first + len(table.cells)
        cells = np.array([cell for table in self.tables for cell in table.cells], float)
        return np.where(np.isnan(cells), -np.inf, cells)

    def _product(self, emission: Emission, kinds: tuple[int, ...]) -> tuple[Table, tuple[int, ...]]:
        if not callable(emission):
            raise ModelError(f"an emission is a function of symbols, or a Total, not {emission!r}")
        alphabets = [self.null.alphabets[kind] for kind in kinds]
        sizes = [len(alphabet) for alphabet in alphabets]
        self._count(math.prod(sizes))
        cells = [checked_score(emission(*each), f"the emission of {each!r}") for each in itertools.product(*alphabets)]
        # Functions that are made afresh for each rule still share a table.
        table = self._table((*sizes, None, *cells), adds=False)
        table.cells = cells
        return table, tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))

    def _sums(self, emission: Total, kinds: tuple[int, ...]) -> tuple[Table, tuple[int, ...]]:
        ranges = [found for kind in kinds if (found := self.null.addend_ranges[kind])]
        if len(ranges) < len(kinds):
            raise ModelError(f"a Total adds its symbols, so they must be whole numbers from 0 to {MAX_ADDEND:,}")
        least, most = map(sum, zip(*ranges, strict=True))
        table = self._table(emission, adds=True)
        self._count(more := max(most + 1 - len(table.cells), 0))
        table.cells += [math.nan] * more
        for total in range(least, most + 1):
            if math.isnan(table.cells[total]):
                table.cells[total] = checked_score(emission.score(total), f"the total {total}")
        return table, (1,) * len(kinds)

    def _table(self, key: object, adds: bool) -> Table:
        if key not in self._shared:
            self._shared[key] = Table(len(self.tables), adds)
            self.tables.append(self._shared[key])
        return self._shared[key]

    def _count(self, cells: int) -> None:
        self._tabulated += cells
        what = "emission scores: define each function once, outside the rules, and give it few symbols or use a Total"
        check_limit(self._tabulated, MAX_CELLS, what)
