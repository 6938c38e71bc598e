"""The arrays of the strand model's kernels. T is cycles, and n the clusters of a chunk, a multiple of LANES.

Light is in dye amounts, a typical cluster's being 1. Stacks of 4 × 4 matrices are flattened to (rows, 4).
"""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from seqodds.basecall.quads import LANES
from seqodds.kernels.memory import aligned

# A cluster's effects: λ, then b along four axes. Each cycle holds a Gaussian site for each, and one for the noise.
BRIGHTNESS, BACKGROUND, EFFECTS = 0, 1, 5
NOISE = EFFECTS
PRECISION, SHIFT = range(2)  # of a site; for the noise, degrees of freedom and the sum of squares
LAG, LEAD = range(2)  # rows of Chunk.rates
STEADY, FLARE, DIM, DROPOUT = range(4)  # rows of Tables.amplitudes
WEIGHT, MEAN, VARIANCE = range(3)  # and its columns
# Rows of Chunk.trace, the first two a row per dye.
SIGNAL, RESIDUAL, RATIO, RATIO_VARIANCE, ROBUST_WEIGHT, TRACE_ROWS = 0, 4, 8, 9, 10, 11
# Rows of Chunk.summary, after the effects.
EVIDENCE, NOISE_SCALE, WORST_SCALE, SUMMARY_ROWS = range(EFFECTS, EFFECTS + 4)


class Tables(NamedTuple):
    dyes: np.ndarray  # D, one matrix: bases -> dyes
    unknown_base: np.ndarray  # one matrix: the covariance of an unknown base's light
    sigma: np.ndarray  # Σ, T matrices
    gamma: np.ndarray  # Γ, T matrices
    background_axes: np.ndarray  # T matrices: effects -> dyes
    saturation: np.ndarray  # T matrices: one SD of what each saturated channel hides -> dyes
    amplitudes: np.ndarray  # (T, 4, 3): the normal mixture that multiplies a cluster's light in each cycle
    jitter: np.ndarray  # (T,) that mixture's variance
    newest: np.ndarray  # (T,) the last base position that each cycle's branches name
    trusted: int  # the first cycles, which alone count in the evidence
    memory: int  # bases in a state
    behind: int  # the furthest that strands are followed behind the cycle
    ahead: int  # and ahead of it
    student_power: int  # (ν + channels) / 2
    channels: int
    background_jitter: float  # relative variance of b between cycles
    noise_strength: float  # observations that the prior of a cluster's noise scale is worth


class Chunk(NamedTuple):
    light: np.ndarray  # (T, 4, n)
    state: np.ndarray  # (T, n) int32: a bit for each saturated channel, or negative where the cycle is missing
    rates: np.ndarray  # (T, 2, n) share of the strands that lag or lead in each cycle
    prior: np.ndarray  # (T + 1, 4, n) of each base; the last serves all positions past the read
    guess: np.ndarray  # (n,) a rough λ
    effect_variance: np.ndarray  # (EFFECTS, n) of the priors, which centre on `guess` and zero
    random: np.ndarray  # (EFFECTS + 2 T + ahead + 1, n), normal then uniform; or empty for no trace
    # Results.
    summary: np.ndarray  # (SUMMARY_ROWS, n)
    posterior: np.ndarray  # (T, 4, n), or empty if only the evidence is wanted
    drawn_bases: np.ndarray  # (steps, n)
    trace: np.ndarray  # (T, TRACE_ROWS, n): one draw from the posterior, to learn from


class Scratch(NamedTuple):
    """Working space for one block. A branch is a state and one more base, the newest in its lowest two bits."""

    taps: np.ndarray  # (T + 1, behind + ahead + 3, LANES): P, from before the first cycle, with a zero at each end
    expected: np.ndarray  # (positions, 4, LANES): what is known of the bases outside the branches
    sites: np.ndarray  # (T, EFFECTS + 1, 2, LANES)
    totals: np.ndarray  # (EFFECTS + 1, 2, LANES): the priors and all sites
    cavity: np.ndarray  # the same without one cycle's sites
    later_noise: np.ndarray  # (T, 2, LANES): the noise sites of the following cycles, fading
    covariance: np.ndarray  # (4, 4, LANES)
    whiten: np.ndarray  # (4, 4, LANES)
    signals: np.ndarray  # (branches, 4, LANES), whitened
    emission: np.ndarray  # (branches, LANES)
    weights: np.ndarray  # (steps, branches, LANES)
    alpha: np.ndarray  # (steps + 1, states, LANES)
    beta: np.ndarray  # (2, states, LANES)
    by_base: np.ndarray  # (4, LANES)


def steps_of(tables: Tables) -> int:
    return max(len(tables.newest), int(tables.newest[-1]) + 1)


def new_scratch(tables: Tables) -> Scratch:
    cycles, states, steps = len(tables.newest), 4**tables.memory, steps_of(tables)

    shapes = {
        "taps": (cycles + 1, tables.behind + tables.ahead + 3),
        "expected": (cycles + tables.ahead, 4),
        "sites": (cycles, EFFECTS + 1, 2),
        "totals": (EFFECTS + 1, 2),
        "cavity": (EFFECTS + 1, 2),
        "later_noise": (cycles, 2),
        "covariance": (4, 4),
        "whiten": (4, 4),
        "signals": (4 * states, 4),
        "emission": (4 * states,),
        "weights": (steps, 4 * states),
        "alpha": (steps + 1, states),
        "beta": (2, states),
        "by_base": (4,),
    }
    ends = list(accumulate(map(math.prod, shapes.values()), initial=0))
    space = aligned((ends[-1], LANES), np.float32)
    space.fill(0)
    pieces = zip(shapes.items(), pairwise(ends), strict=True)
    return Scratch(**{name: space[start:stop].reshape(*shape, LANES) for (name, shape), (start, stop) in pieces})
