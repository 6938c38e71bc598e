"""Many pairs of sequences, in order and on threads, whichever model aligns them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from seqodds.boltzmann.credibility.result import Credibility
from seqodds.boltzmann.readings import Reading
from seqodds.errors import InputError
from seqodds.io.sequences import Record
from seqodds.progress import tracked
from seqodds.threads import ordered_map, spans

_LARGE_CELLS = 10**7  # larger pairs are taken one at a time, which bounds memory, and share out their frequencies
_CELLS_AT_ONCE, _JOBS_AT_ONCE = 10**6, 32  # what one thread is handed


@dataclass(frozen=True, eq=False, slots=True)
class Job:
    """One pair of sequences, and what is known about it beforehand."""

    query: Record
    target: Record
    strand: str | None = None  # None until the one that scores best is known
    given: np.ndarray | None = None  # the user's alignment: (pairs, 2) positions from 0
    log10_p: float | None = None
    listed_score: float | None = None  # the score that `log10_p` belongs to
    readings: tuple[Reading, Reading] | None = None  # the strand or frame of each, along which results count
    optimum_within: slice = field(default_factory=lambda: slice(0, None))  # along the target's reading

    @property
    def query_letters(self) -> bytes:
        """As they are aligned."""
        return self.readings[0].letters if self.readings else self.query.letters

    @property
    def target_letters(self) -> bytes:
        return self.readings[1].letters if self.readings else self.target.letters

    @property
    def cells(self) -> int:
        return len(self.query.letters) * len(self.target.letters)

    def counted_from_one(self, positions: np.ndarray) -> np.ndarray:
        """Positions in a result, as positions in the user's own two sequences."""
        if not self.readings:
            return positions + 1
        return np.column_stack([one.counted_from_one(positions[:, side]) for side, one in enumerate(self.readings)])


def run_jobs(
    measure: Callable[[Job, int | None], Credibility], jobs: Sequence[Job], threads: int | None
) -> Iterator[tuple[Job, Credibility]]:
    """`measure(job, threads)` for each job, in order, with the threads across jobs or within them."""

    def named(job: Job, threads: int | None) -> Credibility:
        try:
            result = measure(job, threads)
            _check_listed_score(job.listed_score, result.score)
        except InputError as error:
            raise InputError(f"{job.query.name!r} with {job.target.name!r}: {error}") from None
        return result

    def results() -> Iterator[Credibility]:
        for is_large, members in itertools.groupby(jobs, lambda job: job.cells > _LARGE_CELLS):
            group = list(members)
            if is_large or len(group) == 1:
                yield from (named(job, threads) for job in group)
            else:
                size = min(_CELLS_AT_ONCE // max(job.cells for job in group) + 1, _JOBS_AT_ONCE)
                pieces = (group[span] for span in spans(len(group), size))
                for piece in ordered_map(lambda piece: [named(job, 1) for job in piece], pieces, threads):
                    yield from piece

    return zip(jobs, tracked(results(), "finding limits", len(jobs), "pairs"), strict=True)


def _check_listed_score(listed: float | None, score: float) -> None:
    """The tolerance allows for a table that a spreadsheet has rounded."""
    if listed is not None and not math.isclose(listed, score, rel_tol=1e-4, abs_tol=0.01):
        raise InputError(
            f"the score is {score:g}, but the table's p-value is for a score of {listed:g}; "
            "give the sequences, scoring and mode that 'pvalue' was given"
        )
