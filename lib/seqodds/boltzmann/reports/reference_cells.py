"""The columns that every table of credibility limits has for its references."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol

from seqodds.boltzmann.credibility.distribution import Distribution
from seqodds.boltzmann.credibility.result import Reference

_DECIMALS = 12  # of a probability in a distribution


class Measured(Protocol):
    """An alignment, structure or labelling, with the distribution of differences from it."""

    @property
    def distribution(self) -> Distribution: ...

    def limit(self, level: float) -> int: ...

    def relative_limit(self, level: float) -> float: ...


def reference_columns(names: Iterable[str]) -> list[str]:
    measures = ["pairs", "limit", "relative_limit", "mean_differences", "mean_posterior"]
    return [*(f"{name}_{measure}" for name in names for measure in measures), "error_bound"]


def reference_cells(references: Collection[Reference], level: float) -> list[object]:
    row: list[object] = []
    for found in references:
        row += [len(found.pairs), found.limit(level), found.relative_limit(level), round(found.distribution.mean, 6)]
        row.append(round(float(found.pairs.posteriors.sum()) / len(found.pairs), 6) if len(found.pairs) else None)
    return [*row, error_cell(references)]


def error_cell(references: Iterable[Measured]) -> str:
    """Rounded up, and with room for the rounding of sums and of the printed probabilities."""
    return f"{1.05 * max(found.distribution.error for found in references) + 1e-9:.1e}"


def level_columns(names: Collection[str], levels: Sequence[float]) -> list[str]:
    """For the levels after the first."""
    measures = ("limit", "relative_limit")
    return [f"{name}_{measure}_{level!r}" for level in levels[1:] for name in names for measure in measures]


def level_cells(references: Collection[Measured], levels: Sequence[float]) -> list[object]:
    limits = ((found.limit(level), found.relative_limit(level)) for level in levels[1:] for found in references)
    return [cell for both in limits for cell in both]


def distribution_lines(distribution: Distribution, start: str, ending: str) -> Iterator[str]:
    for count, probability in enumerate(distribution.probabilities.round(_DECIMALS).tolist(), distribution.first):
        yield f"{start}\t{count}\t{probability:.{_DECIMALS}g}{ending}"
