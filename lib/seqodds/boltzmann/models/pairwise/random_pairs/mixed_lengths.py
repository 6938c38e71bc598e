"""Reads of many lengths against one long sequence, from samples at a few lengths.

A recursion on the running score gives each read's expected number of clumps: exactly for alignments without gaps,
and roughly for those with. What it misses is small and changes slowly, so that is sampled at a few lengths, under the
reads' mean composition, and interpolated.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import LongPairs
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.boltzmann.significance.sampling import Streams
from seqodds.boltzmann.significance.tails import Effort, sample_tilted, shortfall, windows
from seqodds.io.letters import reverse_complement
from seqodds.kernels.jit import kernel
from seqodds.threads import ordered_map

SHORTEST, LONGEST = 16, 400  # reads; the recursion holds chances down to 4 ** -LONGEST

_STEP = 1.5  # the greatest ratio of neighbouring sampled lengths
_GAP_SHARE = 0.5  # of the placements of a gap, about this share are not the same alignment over again
_MOST_SCORES = 20_000  # that the recursion follows
# The recursion's error in ln p, set against reads' own samples: the least share of a change in the gaps' factor that
# counts as error; and for each unit of χ² from the mean composition, with gaps and without.
_GAP_ERROR, _COMPOSITION_GAP_ERROR, _COMPOSITION_ERROR = 0.1, 0.15, 0.02
_FARTHEST = 1.0  # χ² from the mean composition


@dataclass(frozen=True)
class _Anchor:
    sampled: Estimate  # the expected number of clumps, with its run
    log_correction: float  # ln of that over the recursion's
    gapped: float  # ln of the factor that gaps add in the recursion


def interpolated_tails(
    scoring: Scoring, null: Null, lengths: np.ndarray, thresholds: np.ndarray, effort: Effort
) -> list[Estimate | None]:
    """An estimate for each read, or None where it needs samples of its own. `null` has a composition for each."""
    found: list[Estimate | None] = [None] * len(lengths)
    compositions, centre = null.query_frequencies, null.query_frequencies.mean(axis=0)
    top = int(scoring.whole.matrix[np.ix_(centre > 0, null.target_frequencies > 0)].max())
    if top <= 0 or top * lengths.max() - min(thresholds.min(), 0) > _MOST_SCORES:
        return found
    steps = math.ceil(math.log(lengths.max() / lengths.min(), _STEP))
    grid = np.unique(np.geomspace(lengths.min(), lengths.max(), steps + 1).round().astype(int))
    ends = grid[np.stack([np.searchsorted(grid, lengths, "right") - 1, np.searchsorted(grid, lengths)])]
    # A good read is like a longer one with the same faults; a chance hit is like one with the same score.
    asked = thresholds + (ends - lengths) * top * (2 * thresholds > top * lengths)
    count = _counter(scoring, null, top)

    def sample(length: int) -> dict[int, _Anchor]:
        model = LongPairs(scoring, replace(null, query_length=length, query_frequencies=centre))
        wanted = np.unique(asked[ends == length])
        estimates = _sample_clumps(model, wanted[(model.lowest < wanted) & (wanted <= model.highest)], effort)
        scores = np.array(list(estimates), int)
        counts = count(np.tile(centre, (len(scores), 1)), np.full(len(scores), length), scores).tolist()
        pairs = zip(estimates.items(), counts, strict=True)
        return {score: _Anchor(e, e.log_p - clumps, gapped) for (score, e), (clumps, gapped) in pairs}

    anchors = dict(zip(grid.tolist(), ordered_map(sample, grid.tolist(), effort.threads), strict=True))
    counts = count(compositions, lengths, thresholds).tolist()
    distances = 4 * ((np.sqrt(compositions) - np.sqrt(centre)) ** 2).sum(axis=1)
    shares = (lengths - ends[0]) / np.maximum(ends[1] - ends[0], 1)
    for read in np.flatnonzero(distances < _FARTHEST).tolist():
        below, above = (anchors[ends[side, read]].get(asked[side, read]) for side in range(2))
        if below and above:
            clumps, gapped = counts[read]
            estimate = _between(below, above, float(shares[read]), clumps, gapped, float(distances[read]))
            model = estimate.run.model
            estimate = model.finish(estimate, model.frequencies_with(compositions[read, model.codes]))
            if estimate.approximation_error <= effort.precision:
                found[read] = replace(estimate, method="interpolated", run=None).at_most(0.0)
    return found


def _sample_clumps(model: LongPairs, thresholds: np.ndarray, effort: Effort) -> dict[int, Estimate]:
    """The expected number of clumps that reach each threshold, where a band gives it precisely."""
    found: dict[int, Estimate] = {}
    streams = Streams([*np.atleast_1d(effort.seed).tolist(), model.shape.lengths[0]])
    for window in windows(thresholds, model):
        with suppress(OutOfRangeError):
            banded = model.suited_to(thresholds[window][0])
            if banded.margin is not None:
                run = sample_tilted(banded, thresholds[window], replace(effort, threads=1), streams)
                found |= {score: replace(run.tail(score), run=run) for score in thresholds[window].tolist()}
    return {score: estimate for score, estimate in found.items() if shortfall(estimate, effort.precision) <= 1}


def _between(below: _Anchor, above: _Anchor, share: float, clumps: float, gapped: float, distance: float) -> Estimate:
    log_correction = below.log_correction + share * (above.log_correction - below.log_correction)
    usual = below.gapped + share * (above.gapped - below.gapped)
    # The recursion errs in its gaps: as far as they matter more or less here than in the samples, and as far as this
    # composition lets more of them slide.
    error = abs(gapped - usual) * min(abs(log_correction) / (usual + 0.05) + _GAP_ERROR, 1)
    error += distance * (_COMPOSITION_GAP_ERROR * gapped + _COMPOSITION_ERROR)
    error += share * (1 - share) * abs(above.log_correction - below.log_correction) / 2
    nearer = (above if share > 0.5 else below).sampled
    shift = clumps + log_correction - nearer.log_p
    low, high = nearer.log_low + shift - error, nearer.log_high + shift + error
    return replace(
        nearer,
        log_p=nearer.log_p + shift,
        log_low=low,
        log_high=high,
        approximation_error=nearer.approximation_error + error / 2,
    )


def _counter(scoring: Scoring, null: Null, top: int) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """Gives (reads, 2): ln of the clumps to expect for each letter of the target, and of the factor that gaps add."""
    whole = scoring.whole
    matrix = np.minimum(whole.matrix, top)
    values = np.unique(matrix)
    by_letter = (matrix[:, None, :] == values[:, None]) @ null.target_frequencies  # [query letter, value]
    strands = [by_letter, by_letter[reverse_complement(np.arange(len(matrix)))[::-1]]][: 1 + null.both_strands]
    gaps, losses = (whole.gap_open, whole.gap_extend), (top - values).astype(np.int64)

    def count(compositions: np.ndarray, lengths: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        sums = np.full((len(lengths), 2), 1e-300)
        for chances in strands:
            _add_clumps(compositions @ chances, losses, top, gaps, scoring.mode == "local", lengths, thresholds, sums)
        return np.log(np.column_stack([sums.sum(axis=1), sums.sum(axis=1) / sums[:, 0]]))

    return count


@kernel
def _add_clumps(
    chances: np.ndarray,
    losses: np.ndarray,
    top: int,
    gaps: tuple[int, int],
    local: bool,
    lengths: np.ndarray,
    thresholds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to `sums[read]` the chance that a diagonal reaches the threshold, and the weight of gapped paths that do.

    A pair scores `top - losses[k]` with `chances[read, k]`. Paths are held by what they have lost against `top` a row.
    """
    first_gap = gaps[0] + gaps[1]
    for read in range(len(lengths)):
        most = lengths[read] * top - thresholds[read]
        paths, after = np.zeros((4, most + 1)), np.zeros((4, most + 1))  # no gap; some; in one down; in one along
        paths[0, 0] = 1.0
        for row in range(lengths[read]):
            zero = (row + 1) * top if local else most + 1  # the loss at which the score is 0
            reached = (row + 1) * top - thresholds[read] if local or row == lengths[read] - 1 else -1
            start = max(row * top - thresholds[read], 0) if local else 0
            for lost in range(start, min(zero, most) + 1):
                plain, gapped, down, along = paths[0, lost], paths[1, lost], paths[2, lost], paths[3, lost]
                paths[0, lost] = paths[1, lost] = paths[2, lost] = paths[3, lost] = 0.0
                if plain + gapped + down + along == 0:
                    continue
                opened = _GAP_SHARE * (plain + gapped) * (row > 0)
                for weight, cost in ((opened, first_gap), (along, gaps[1])):
                    if cost > 0 and lost + cost <= min(zero - top - 1 if local else most, most):
                        paths[3, lost + cost] += weight
                for weight, cost in ((opened, first_gap), (down, gaps[1])):
                    if lost + top + cost < min(zero, most + 1):
                        after[2, lost + top + cost] += weight
                for k in range(len(losses)):
                    now, chance = lost + losses[k], chances[read, k]
                    if now <= reached:
                        sums[read, 0] += plain * chance
                        sums[read, 1] += (gapped + down + along) * chance
                    elif now < min(zero, most + 1):
                        after[0, now] += plain * chance
                        after[1, now] += (gapped + down + along) * chance
                    elif zero <= most:
                        after[0, zero] += plain * chance
            paths, after = after, paths
