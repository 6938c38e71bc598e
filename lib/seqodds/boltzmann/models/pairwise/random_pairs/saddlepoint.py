"""A formula for the p-values of many pairs, in microseconds each, and the terms in which a run fits its error."""

from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs import saddlepoint_kernels as kernels
from seqodds.boltzmann.models.pairwise.random_pairs.model import first_inverse_temperature
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairNull, PairTail, Side
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.shared_fit import Approximation
from seqodds.boltzmann.significance.smoothing import Guess
from seqodds.io.letters import reverse_complement

FREE_ENDS = {"local": (True, True), "semiglobal": (False, True), "global": (False, False)}  # the modes that it covers

# Before any samples, the standard deviation of a coefficient: in ln p, and in ln p for each gap.
_PRIOR_OF_ENDS, _PRIOR_OF_GAP = 0.5, 0.12
_MISFIT_OF_GAP = 0.05  # a gap's part in what the terms leave unexplained, against 1 for an alignment as a whole
_FLOOR_TILTS = np.array([1.0, 1.4, 2.0])  # times the first guess at λ
_LOG_LEAST_K = -3.3  # ln of Karlin and Altschul's K, with room to spare: it is about −2 for the usual matrices
_RARE = 5.0  # −ln of the number of clumps at which a score turns from common to rare
# The cost of sampling: null draws for each 1 / p, null draws that cost as much as a tilted run, and cells for the rest.
_COUNTED, _TILTED, _OVERHEAD = 50, 8000, 1e8
# These change only the variance of samples. The first two are near what tuning finds: times ln of the discount for
# sliding, and for each letter of a gap. Local scores that overshoot come from too many gaps, so centring stiffens them.
_GAP_TILT, _GAP_LETTER_TILT, _CENTRING = 1.2, -0.05, np.array([0.45, 0.04, 0.9, 1.1])


@dataclass(frozen=True, eq=False)
class TailTable:
    """Many tails as arrays."""

    scoring: Scoring
    both_strands: bool
    lengths: np.ndarray  # (sequences,)
    frequencies: np.ndarray  # (sequences, codes)
    sides: np.ndarray  # (tails, 2): the query's place in those, and the target's
    thresholds: np.ndarray  # (tails,) in whole units

    @classmethod
    def of(cls, tails: list[PairTail]) -> "TailTable":
        places: dict[Side, int] = {}
        sides = [[places.setdefault(side, len(places)) for side in (null.query, null.target)] for null, _ in tails]
        lengths = np.array([side.length for side in places])
        frequencies = np.array([side.frequencies for side in places])
        thresholds = np.array([threshold for _, threshold in tails])
        return cls(tails[0][0].scoring, tails[0][0].both_strands, lengths, frequencies, np.array(sides), thresholds)

    def __len__(self) -> int:
        return len(self.sides)

    def __getitem__(self, chosen: np.ndarray | slice) -> "TailTable":
        return replace(self, sides=self.sides[chosen], thresholds=self.thresholds[chosen])

    def tail(self, row: int) -> PairTail:
        query, target = (Side.of(int(self.lengths[place]), self.frequencies[place]) for place in self.sides[row])
        return PairNull(self.scoring, query, target, self.both_strands), int(self.thresholds[row])


@np.errstate(invalid="ignore")
def approximate(table: TailTable) -> Approximation:
    """Where the formula has no solution, as for a score that is certain or barely possible, it gives NaN."""
    matrix = table.scoring.whole.matrix
    solutions = _solve(table, matrix)
    if table.both_strands:
        other = _solve(table, matrix[reverse_complement(np.arange(len(matrix)))[::-1]])
        both = np.logaddexp(solutions[:, kernels.LOG_COUNT], other[:, kernels.LOG_COUNT])
        solutions = np.where(other[:, [kernels.LOG_COUNT]] > solutions[:, [kernels.LOG_COUNT]], other, solutions)
        solutions[:, kernels.LOG_COUNT] = both
    log_count, theta, pairs, gaps, rate, divergence, sliding, dispersion = solutions.T
    # Each term varies by about 1 among ordinary pairs.
    one, depth = np.full(len(table), 2.0), np.maximum(-log_count, 0)
    shallowness, log_depth = 2 / (1.5 + depth / 4) - 1, np.log1p(depth) - 2
    crowding, shortness = 3 * np.sqrt(rate) - 1, 6 / np.sqrt(pairs) - 1  # how much the sequences' ends matter
    bias, commonness = np.log((divergence + 0.03) / 0.1), np.logaddexp(0, np.minimum(log_count, 10)) / 2
    of_ends = one, shallowness, log_depth, crowding, shortness, bias, commonness, 60 * gaps / pairs - 1
    of_gap = [one, 3 * shallowness, log_depth, 2 * crowding, np.log(rate / 0.05) / 2, shortness, bias]
    of_gap += [4 * np.log(sliding / 0.4), 3 * np.log(dispersion), 4 * gaps / (depth + 10) - 0.5]
    of_first_gaps = 3 / (1 + gaps) - 1, crowding
    scaled = (_PRIOR_OF_ENDS, of_ends), (_PRIOR_OF_GAP * gaps, of_gap), (_PRIOR_OF_ENDS * np.sqrt(gaps), of_first_gaps)
    features = np.stack([scale * term for scale, terms in scaled for term in terms], axis=1)
    # Without gaps to fill them in, scores near the highest fall on a lattice as coarse as the best pair's lead.
    values = np.unique(matrix)
    lattice = theta * np.ptp(values[-2:]) * np.exp(-gaps) / 2 + 10 / pairs
    # Common scores are many and cheap to sample, so their misfit must not stand for that of rare ones.
    is_rare = depth**2 / (depth**2 + _RARE**2)
    of_gaps = _MISFIT_OF_GAP * gaps * np.sqrt([is_rare, 1 - is_rare])
    misfits = np.column_stack([np.ones(len(table)), *of_gaps, lattice, 2 * divergence * np.sqrt(gaps)])
    cells = table.lengths[table.sides].prod(axis=1)
    draws = np.minimum(_COUNTED * np.exp(-np.clip(log_count, -20, 0)), _TILTED * (1 + gaps / 5))
    return Approximation(log_count, features, misfits, cells * draws + _OVERHEAD)


def guess_tilt(tail: PairTail) -> tuple[Guess, float]:
    """For `RandomPairs.tilt`, with the number of gaps to expect. Any of it may be NaN."""
    whole = tail[0].scoring.whole
    (solution,) = _solve(TailTable.of([tail]), whole.matrix)
    theta = solution[kernels.THETA]
    parameters = np.array([theta, 0.0, _GAP_TILT * np.log(solution[kernels.SLIDING]), _GAP_LETTER_TILT])
    direction = np.array([1, 1 / theta, whole.gap_open, whole.gap_extend])
    direction *= _CENTRING if tail[0].scoring.mode == "local" else [1, 0, 0, 0]
    return Guess(solution[kernels.LOG_COUNT], parameters, direction), solution[kernels.GAPS]


def log_ungapped_floor(
    scoring: Scoring, queries: tuple[np.ndarray, np.ndarray], targets: tuple[np.ndarray, np.ndarray], scores: np.ndarray
) -> np.ndarray:
    """[query, target]: a floor under ln of the expected number of local clumps, at a hundredth of the formula's cost.

    Each side is its lengths and its frequencies. Gaps only add to the count, and so do all tilts but the one tried.
    """
    matrix, background = scoring.whole.matrix, scoring.background
    floor = np.full(scores.shape, -np.inf, np.float32)
    rows, columns, wanted = (np.asarray(part, np.float32) for part in (queries[0][:, None], targets[0], scores))
    for theta in _FLOOR_TILTS * first_inverse_temperature(matrix, np.outer(background, background)):
        odds = np.exp(theta * matrix)
        total, first = ((queries[1] @ (weights @ targets[1].T)).astype(np.float32) for weights in (odds, odds * matrix))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            pairs = np.maximum(wanted * total / first, 1)
            places = np.where(first > 0, np.maximum(rows - pairs, 0) * np.maximum(columns - pairs, 0), 0)
            floor = np.fmax(floor, np.log(places) + pairs * np.log(total) - np.float32(theta) * wanted)
    return floor + _LOG_LEAST_K


def _solve(table: TailTable, matrix: np.ndarray) -> np.ndarray:
    whole, background = table.scoring.whole, table.scoring.background
    values, ranks = np.unique(matrix, return_inverse=True)
    ranks = ranks.reshape(matrix.shape).astype(np.uint32)
    solutions = np.full((len(table), kernels.SOLUTION), np.nan)
    kernels.solve_saddlepoints(
        *(table.frequencies, table.lengths.astype(float), np.ascontiguousarray(table.sides, np.int64)),
        *(table.thresholds.astype(float), values.astype(float), np.stack([ranks, ranks.T])),
        (float(whole.gap_open), float(whole.gap_extend)),
        FREE_ENDS[table.scoring.mode],
        first_inverse_temperature(matrix, np.outer(background, background)),
        solutions,
    )
    return solutions
