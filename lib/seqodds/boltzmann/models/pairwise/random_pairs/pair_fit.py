"""The fit that the pairs of a large run share: the saddlepoint formula, corrected on pairs of the run itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import LongPairs
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairNull, PairTail
from seqodds.boltzmann.models.pairwise.random_pairs.saddlepoint import FREE_ENDS, TailTable, approximate, guess_tilt
from seqodds.boltzmann.significance.batch import grouped, map_nulls
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.shared_fit import Prediction, SharedFit
from seqodds.boltzmann.significance.tails import Effort, estimate_tails, quick_tail
from seqodds.progress import progress

_ROWS_AT_ONCE = 100_000  # bounds the memory
_LOG_COUNTED = -6.2  # ln p above which counting is the cheapest way
_FEWEST_GAPS = 1.0  # in an alignment, for its score's law to be smooth
_BANDED_CELLS, _LOG_BANDED = 90_000, -10.0  # a band pays past so many cells, and needs no allowance below this ln p


class PairFit:
    def __init__(self, effort: Effort) -> None:
        self._fit, self._effort = SharedFit(effort), effort
        self._anchors: dict[PairTail, Estimate] = {}

    def settled(self, tails: list[PairTail]) -> dict[PairTail, Estimate]:
        """Estimates from the fit where it vouches for them, and otherwise from samples."""
        if not tails or tails[0][0].scoring.mode not in FREE_ENDS:
            return {}
        found = {}
        for rows, prediction in self.predictions(TailTable.of(tails)):
            vouched = prediction.shortfall <= 1
            for row, log_p in zip(rows[vouched].tolist(), prediction.log_p[vouched].tolist(), strict=True):
                found[tails[row]] = self._fit.estimate(log_p)
        found |= {tail: anchor for tail, anchor in self._anchors.items() if anchor.precise or tail not in found}
        # Rows that share a null share its samples later.
        lone = [group[0] for group in grouped((t for t in tails if t not in found), lambda t: t[0]) if len(group) == 1]
        return found | dict(zip(lone, map_nulls(_sampled, lone, self._effort), strict=True))

    def predictions(self, table: TailTable, log_cutoff: float = 0.0) -> Iterator[tuple[np.ndarray, Prediction]]:
        """Rows of the table, some at a time, with what the fit says once it has learned what it can from them."""
        pieces = -(-len(table) // _ROWS_AT_ONCE)
        with progress("fitting", None, "pairs sampled") as advance:
            for first in range(pieces):
                rows = np.arange(first, len(table), pieces)

                def sample(chosen: list[int], rows: np.ndarray = rows) -> list[Estimate]:
                    tails = [table.tail(row) for row in rows[chosen]]
                    fresh = [tail for tail in dict.fromkeys(tails) if tail not in self._anchors]
                    known = [tail in self._anchors or tail in tails[:place] for place, tail in enumerate(tails)]
                    self._anchors.update(zip(fresh, map_nulls(_sampled, fresh, self._effort), strict=True))
                    advance(len(fresh))
                    # The same samples must not count twice.
                    return [
                        Estimate.exact(0.0) if old else self._anchors[t] for t, old in zip(tails, known, strict=True)
                    ]

                yield rows, self._fit.learn(approximate(table[rows]), sample, log_cutoff)


def _sampled(null: PairNull, thresholds: list[Any], effort: Effort) -> list[Estimate]:
    """The formula's tilt spares the tuning, where it can be used."""
    guess, gaps = guess_tilt((null, thresholds[0]))
    if len(thresholds) == 1 and guess.log_p < _LOG_COUNTED and gaps >= _FEWEST_GAPS:
        is_banded = null.query.length * null.target.length > _BANDED_CELLS and guess.log_p < _LOG_BANDED
        model = LongPairs(null.scoring, null.law) if is_banded else null.model()
        if estimate := quick_tail(model, thresholds[0], guess, effort):
            return [estimate]
    return estimate_tails(null.model(), thresholds, effort)
