"""A run's p-values under any model, corrected for the number of comparisons, as objects and as a table."""

import copy
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

import numpy as np

from seqodds.boltzmann.significance.curve import Curve
from seqodds.boltzmann.significance.estimate import LN10, Estimate, format_probability
from seqodds.errors import option

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("seqodds")

Columns = dict[str, type]  # each name, with the type of its values: str, int or float

_INTERVAL: Columns = dict.fromkeys(("p_value", "log10_p", "log10_p_low", "log10_p_high"), float)
_CORRECTED: Columns = dict.fromkeys(("e_value", "q_value"), float)
_SAMPLING: Columns = {"effective_samples": int, "method": str, "status": str}
SEARCH_COLUMNS: Columns = {"query_e_value": float}
_ROWS_SHOWN = 5


@dataclass(frozen=True)
class SearchSize:
    comparisons: int  # in the whole search
    records: int  # that each query was compared with


@dataclass(frozen=True, eq=False)
class ListedHits:
    """The lines of a user's table of hits."""

    columns: Columns
    places: list[int]  # of each line's comparison among the rows
    cells: list[list[str]]

    def among(self, kept: Sequence[int]) -> "ListedHits":
        """The lines that are left when only these rows are kept."""
        places = {old: new for new, old in enumerate(kept)}
        lines = [line for line, place in enumerate(self.places) if place in places]
        return ListedHits(self.columns, [places[self.places[k]] for k in lines], [self.cells[k] for k in lines])


@dataclass(eq=False, repr=False)
class PValue:
    """One comparison's score and p-value. A model's subclass adds its own fields, and its columns after these."""

    LEADING: ClassVar[Columns] = {"query": str, "target": str, "score": float}
    TRAILING: ClassVar[Columns] = {}

    query: str
    target: str
    score: float
    estimate: Estimate
    log_e: float = field(init=False, default=math.nan)  # natural, and set by `PValues`
    log_q: float = field(init=False, default=math.nan)
    log_query_e: float | None = field(init=False, default=None)  # in a search
    hit_cells: Sequence[str] = field(init=False, default=())  # its line of the user's table of hits

    @classmethod
    def columns(cls) -> Columns:
        return cls.LEADING | _INTERVAL | _CORRECTED | _SAMPLING | cls.TRAILING

    def leading_cells(self) -> tuple[object, ...]:
        return self.query, self.target, score_cell(self.score)

    def trailing_cells(self) -> tuple[object, ...]:
        return ()

    def cells(self) -> tuple[object, ...]:
        corrected = map(format_probability, (self.log_e, self.log_q))
        estimated = *_interval_cells(self.estimate), *corrected, *_sampling_cells(self.estimate)
        return *self.leading_cells(), *estimated, *self.trailing_cells()

    def search_cells(self) -> tuple[object, ...]:
        return () if self.log_query_e is None else (format_probability(self.log_query_e), *self.hit_cells)

    @property
    def is_self_hit(self) -> bool:
        return False

    @property
    def p_value(self) -> float:
        """0.0 below 1e-308, where `log10_p` still holds."""
        return math.exp(self.estimate.log_p)

    @property
    def log10_p(self) -> float:
        return self.estimate.log10_p

    @property
    def log10_interval(self) -> tuple[float, float]:
        """The 95% interval of `log10_p`."""
        return self.estimate.log10_interval

    @property
    def e_value(self) -> float:
        return math.exp(self.log_e)

    @property
    def q_value(self) -> float:
        return math.exp(self.log_q)

    @property
    def query_e_value(self) -> float:
        """The p-value times the records that the query was compared with, as BLAST's E-value is."""
        return math.exp(self.estimate.log_p if self.log_query_e is None else self.log_query_e)

    @property
    def status(self) -> str:
        return self.estimate.status

    def __repr__(self) -> str:
        cells = zip(self.LEADING.items(), self.leading_cells(), strict=True)
        subject = ", ".join(f"{name}={cell!r}" if kind is str else f"{name}={cell}" for (name, kind), cell in cells)
        low, high = self.log10_interval
        found = f"p_value={self.estimate.p_value}, log10_interval=({low:z.2f}, {high:z.2f}), status={self.status!r}"
        return f"{type(self).__name__}({subject}, {found})"


Row = TypeVar("Row", bound=PValue)


class PValues(Sequence[Row]):
    """The p-values of a run, in the order of its input."""

    def __init__(
        self,
        rows: Iterable[Row],
        columns: Columns,
        description: str,
        curve: Callable[[Row], Curve],
        search: SearchSize | None = None,
        listed: ListedHits | None = None,
    ) -> None:
        """`description` names the scoring and the null, and `curve` samples a row's tail curve.

        The rows may be only the best of a `search`. With `listed`, each is repeated for each of its lines.
        """
        self._rows, self.columns, self.description, self._curve = list(rows), columns, description, curve
        log_p = np.array([row.estimate.log_p for row in self._rows])
        comparisons = search.comparisons if search else len(log_p)
        log_q = log_q_values(log_p, comparisons)
        if listed:  # that a query finds itself is no discovery, and must not lower the others' q-values
            others = np.array([not row.is_self_hit for row in self._rows], bool)
            log_q[others] = log_q_values(log_p[others], comparisons)
        for row, own_log_q in zip(self._rows, log_q.tolist(), strict=True):
            row.log_e, row.log_q = row.estimate.log_p + math.log(comparisons), own_log_q
            row.log_query_e = None if search is None else row.estimate.log_p + math.log(search.records)
        if search:
            self.columns = self.columns | SEARCH_COLUMNS
        if imprecise := sum(not row.estimate.precise for row in self._rows):
            log.warning(
                "%d of %d p-values did not reach the precision within %s: see their status and interval",
                *(imprecise, len(log_p), option("budget")),
            )
        self._distinct = self._rows
        if listed:
            self.columns = self.columns | listed.columns
            self._rows = [copy.copy(self._rows[place]) for place in listed.places]
            for row, cells in zip(self._rows, listed.cells, strict=True):
                row.hit_cells = cells

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, place: int) -> Row: ...
    @overload
    def __getitem__(self, place: slice) -> list[Row]: ...
    def __getitem__(self, place: int | slice) -> Row | list[Row]:
        return self._rows[place]

    def __repr__(self) -> str:
        shown = [f"  {row!r}" for row in self._rows[:_ROWS_SHOWN]] + ["  ..."] * (len(self) > _ROWS_SHOWN)
        return "\n".join([f"PValues: {len(self):,} rows; {self.description}", *shown])

    def up_to_q_value(self, highest: float) -> "PValues[Row]":
        """The rows that may be kept at this false discovery rate."""
        kept = copy.copy(self)
        kept._rows, kept._distinct = (
            [r for r in rows if r.q_value <= highest] for rows in (self._rows, self._distinct)
        )
        return kept

    def table(self) -> Iterator[Sequence[object]]:
        """The header and the rows that `seqodds pvalue` writes."""
        yield tuple(self.columns)
        yield from (row.cells() + row.search_cells() for row in self._rows)

    def to_arrow(self) -> "pa.Table":
        """The command's columns, typed. Call `.to_pandas()` on it for a data frame."""
        import pyarrow as pa

        types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
        cells: list[Any] = list(zip(*list(self.table())[1:], strict=True)) or [()] * len(self.columns)
        arrays = {
            name: pa.array([None if cell is None else kind(cell) for cell in column], types[kind])
            for (name, kind), column in zip(self.columns.items(), cells, strict=True)
        }
        return pa.table(arrays)

    def curves(self, count: int) -> list[Curve]:
        """The tail curves of the most significant rows."""
        return [self._curve(row) for row in sorted(self._distinct, key=lambda row: row.estimate.log_p)[:count]]


def log_q_values(log_p: np.ndarray, comparisons: int | None = None) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values. Any further `comparisons` count as having p = 1."""
    order = np.argsort(log_p)[::-1]
    log_q, ranks = np.empty_like(log_p), np.arange(len(log_p), 0, -1)
    log_q[order] = np.minimum.accumulate(log_p[order] + np.log((comparisons or len(log_p)) / ranks))
    return np.minimum(log_q, 0)


def curve_rows(curves: Iterable[Curve]) -> Iterator[tuple[object, ...]]:
    yield "query", "target", "score", *_INTERVAL, *_SAMPLING, "gumbel_log10_p"
    for curve in curves:
        for score, estimate, gumbel in zip(curve.scores, curve.estimates, curve.gumbel_log10_p, strict=True):
            estimated = *_interval_cells(estimate), *_sampling_cells(estimate)
            yield (
                curve.query,
                curve.target,
                score_cell(score),
                *estimated,
                None if np.isnan(gumbel) else f"{gumbel:z.4f}",
            )


def score_cell(score: float) -> str:
    return f"{score:z.12g}"


def _interval_cells(estimate: Estimate) -> tuple[str, ...]:
    logs = estimate.log_p, estimate.log_low, estimate.log_high
    return estimate.p_value, *(f"{value / LN10:z.4f}" for value in logs)


def _sampling_cells(estimate: Estimate) -> tuple[int, str, str]:
    return round(estimate.effective_samples), estimate.method, estimate.status
