"""Optimal scores, without alignments, of many sequences against a group of others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.registers import REGISTER_BYTES
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.searches.screen_kernels import STRIP, sweep_group
from seqodds.kernels.memory import aligned

GROUP = REGISTER_BYTES  # sequences, which fill the lanes of the narrowest type
UNKNOWN = np.iinfo(np.int64).max  # a score too high for the type that was used

_MOST_SATURATED = 0.05  # of a group's scores, or it is swept again in a wider type


@dataclass(frozen=True, eq=False)
class Packed:
    """Sequences end to end."""

    letters: np.ndarray
    starts: np.ndarray  # and the end of the last

    @classmethod
    def of(cls, sequences: list[np.ndarray]) -> "Packed":
        return cls(np.concatenate(sequences), np.cumsum([0, *map(len, sequences)]))

    def __getitem__(self, span: slice) -> "Packed":
        return Packed(self.letters, self.starts[span.start : span.stop + 1])


def group_scores(queries: Packed, targets: list[np.ndarray], scoring: Scoring, in_bytes: bool = True) -> np.ndarray:
    """(queries, targets), in whole units. A few local scores may be UNKNOWN: far fewer if not `in_bytes`."""
    whole, is_local = scoring.whole, scoring.mode == "local"
    step = whole.largest_step
    reach = 2 * step * (int(np.diff(queries.starts).max()) + max(map(len, targets)) + 4 * STRIP)
    for kind in (np.int8, np.int16, np.int32, np.int64)[not in_bytes :]:
        top, lanes = np.iinfo(kind).max, REGISTER_BYTES // np.dtype(kind).itemsize
        may_saturate = is_local and top <= np.iinfo(np.int16).max and 4 * step < top
        if may_saturate or 2 * reach < top:
            parts = [
                _sweep(queries, targets[first : first + lanes], scoring, kind)
                for first in range(0, len(targets), lanes)
            ]
            scores = np.hstack(parts)
            if (scores == UNKNOWN).mean() <= _MOST_SATURATED:
                break
    return scores


def _sweep(queries: Packed, targets: list[np.ndarray], scoring: Scoring, kind: Any) -> np.ndarray:
    whole, limits, lanes = scoring.whole, np.iinfo(kind), REGISTER_BYTES // np.dtype(kind).itemsize
    lengths, rows, codes = np.array([len(t) for t in targets]), int(np.diff(queries.starts).max()), len(whole.matrix)
    width = (-(-int(lengths.max()) // STRIP) | 1) * STRIP  # an odd number of strips spreads letters over the cache
    columns = np.full((width, lanes), codes, np.uint8)
    for lane, target in enumerate(targets):
        columns[: len(target), lane] = target
    table = np.pad(whole.matrix, ((0, 0), (0, 1)), constant_values=min(whole.matrix.min(), 0)).astype(kind)
    profile = aligned((codes, width, lanes), kind)
    np.take(table, columns, axis=1, out=profile, mode="clip")

    def edge(length: int, is_charged: bool) -> np.ndarray:
        letters = np.arange(length + 1) * is_charged
        return (zero - whole.gap_open * (letters > 0) - whole.gap_extend * letters).astype(kind)

    # A local score counts up from the least number of a saturating type, which doubles its range.
    is_local = scoring.mode == "local"
    zero = limits.min if is_local and limits.bits <= 16 else 0
    costs = np.array(
        [-whole.gap_open - whole.gap_extend, -whole.gap_extend, zero if is_local else limits.min // 2], kind
    )
    last_columns = np.stack([(lengths - 1) * (scoring.mode == "global"), lengths - 1])[:, : 0 if is_local else lanes]
    out = aligned((len(queries.starts) - 1, lanes), kind)
    sweep_group(
        *(queries.letters, queries.starts, profile.ravel(), width, costs, None if zero else costs[2]),
        *(edge(rows, not is_local), edge(width, scoring.mode == "global"), np.ascontiguousarray(last_columns)),
        (aligned(2 * rows * lanes, kind), aligned(width * lanes, kind)),
        out,
    )
    scores = out[:, : len(targets)].astype(np.int64)
    return np.where(scores == limits.max, UNKNOWN, scores - zero)
