"""The arrays that the kernels share. T is cycles, and n the clusters of a chunk, a multiple of LANES."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqodds.basecall.quads import LANES
from seqodds.kernels.memory import aligned

MEMORY = 3  # earlier cycles that predict a cycle's noise
TAPS = MEMORY + 1
NEIGHBOURS = 6
DIMMEST = 0.05  # of a typical cluster: a smaller brightness is raised to this before dividing by it
SAME_TEMPLATE = 0.6  # agreement above which a neighbour's light cannot be told from the cluster's own

# A cluster's effects: λ, its slope, b and a. From FIRST_OTHER on, each is the light of another template: a partner
# in the same cluster if one is being tried, then the neighbours, nearest first.
BRIGHTNESS, SLOPE, BACKGROUND, FIRST_OTHER = 0, 1, 2, 6
EFFECTS = FIRST_OTHER + NEIGHBOURS

# Whose base the trellis sums over beside a cluster's own: nobody's; that of a second template in the cluster; or
# that of the cluster in the adjacent lane, whose intensities then count too. Either is the first of the others.
ALONE, MIXED, PAIRED = range(3)

SCORE, INFORMATION = range(2)  # rows of Chunk.gain_evidence
LOCAL_GAIN, LOCAL_GAIN_VARIANCE = range(2)  # of Chunk.faults
TYPICAL, STRENGTH = range(2)  # of Chunk.noise_prior
# Rows of Chunk.summary.
NOISE_RATIO, NOISE_COUNT, EVIDENCE, SKEW, EXPECTED_ERRORS, SUMMARY_ROWS = range(6)
# Rows of Chunk.trace, the first two a row per channel.
SIGNAL, RESIDUAL, DRAWN_BASE, AMPLITUDE, SCALE, OTHERS_VARIANCE, LOCAL_VARIANCE, TRACE_ROWS = 0, 4, 8, 9, 10, 11, 12, 13
PINNED = 1e6  # a prior precision that holds an effect at its mean
LEAST_BRIGHTNESS = 0.05  # of the typical, so that nothing is divided by the light of a dark cycle or cell


class Tables(NamedTuple):
    """A tile's parameters. Stacks of 4 × 4 matrices are flattened to (rows, 4), and multiply from the right."""

    has_image: np.ndarray  # (T,) 0 where every cluster has the same values, as in a saturated image; else 1
    offset: np.ndarray  # (T, 4)
    unmix: np.ndarray  # T matrices: channels -> dyes
    build_up: np.ndarray  # (T, 4)
    carry_over: np.ndarray  # (T, 4)
    phase: np.ndarray  # (T, 3): share of strands at the previous, this and the next base
    unphase: np.ndarray  # (T, odd): the band of the phasing matrix's inverse
    dyes: np.ndarray  # one matrix: bases -> dyes
    whiten: np.ndarray  # T × TAPS matrices: dyes at this and earlier cycles -> independent unit noise
    response: np.ndarray  # the same, from bases
    background: np.ndarray  # T matrices: the same, from background effects
    separation: np.ndarray  # T matrices: half the squared distance between two bases' whitened signals
    overlap: np.ndarray  # T matrices: whitened signal of this cycle's base · that of the last cycle's
    contrast: np.ndarray  # (T,) half the mean squared distance between two bases, whitened
    axes: np.ndarray  # T × 4 bases × 3 matrices, onto the axes of that base's signal-dependent noise: from
    # whitened space, from this cycle's bases, and from the last cycle's
    gamma: np.ndarray  # (T × 4 bases, 4) Γ: variance on those axes, per squared brightness
    mean_gamma: np.ndarray  # (T,) over bases and axes
    distant: np.ndarray  # T × T matrices, or none: the whitened noise of each other cycle -> this one's
    far_contrast: np.ndarray  # (T,) the contrast of bases two and more cycles back
    frequencies: np.ndarray  # (2, T, 4) prior of each base: while fitting, and for the odds that are stored
    time: np.ndarray  # (T,) τ, from -1/2 to 1/2
    fault_row: np.ndarray  # (T,) the cycle's row in Chunk.faults, or -1
    first_survivor_cycle: int  # the cycle from which those are worth following
    skew: float  # see SignalNoise.skew
    tempering: float  # c: the share by which the surest calls are marked down
    student_power: int  # Student's (ν + channels) / 2
    channels: int


class Known(NamedTuple):
    members: np.ndarray  # rising
    ratios: np.ndarray  # (T, 4, members): each one's own prior over the tile's


@dataclass(frozen=True)
class Sweep:
    """How clusters are to be swept."""

    tables: Tables
    mode: int = ALONE
    is_first: bool = False  # start from the intensities, not from the last calls
    is_last: bool = False  # write stored odds, not messages
    rounds: int = 1
    finds_faults: bool = False
    wants_white: bool = False
    seed: int | None = None  # to draw a trace with
    known: Known | None = None


class Chunk(NamedTuple):
    raw: np.ndarray  # (blocks, T, 4, LANES)
    sources: np.ndarray  # (1 + others, n): whose calls light each cluster; row 0 is the cluster itself
    drift: np.ndarray  # (1 + others, n): their slopes, relative to their brightness
    others: np.ndarray  # (blocks,) how many other templates matter
    faults: np.ndarray  # (faulty cycles, 2, n): local gain, and its variance
    prior_mean: np.ndarray  # (effects, n)
    prior_precision: np.ndarray  # (effects, n)
    mate_share: np.ndarray  # (n,) expected share of the first neighbour's light
    noise_prior: np.ndarray  # (2, n): typical variance, and its weight in observations
    known: np.ndarray  # (T, 4, n) from `Known`, or empty
    random: np.ndarray  # (effects + T, n) normal, then uniform; read only for a trace
    effects: np.ndarray  # (effects, n), updated
    noise: np.ndarray  # (n,) variance, updated
    net_variance_share: np.ndarray  # (n,) of the calls' variance, once adjacent errors have cancelled; updated
    # Results.
    effect_variance: np.ndarray  # (effects, n)
    agreement: np.ndarray  # (1 + others, n): share of bases that each other template has in common with the cluster
    drawn_effects: np.ndarray  # (effects, n)
    summary: np.ndarray  # (SUMMARY_ROWS, n)
    words: np.ndarray  # (n, T) int32: four bytes of probability, linear or as stored odds
    gain_evidence: np.ndarray  # (blocks, T, 2, LANES), or empty: score and information for a change in local gain
    white: np.ndarray  # (T, 4, n), or empty: whitened residuals of unit scale
    trace: np.ndarray  # (T, TRACE_ROWS, n), or empty: one draw from the posterior, to learn the tile from


class Scratch(NamedTuple):
    """Working space for one block."""

    words: np.ndarray  # (T, LANES)
    calls: np.ndarray  # (1 + others, T, 4, LANES) probabilities
    light: np.ndarray  # (T + band, 4, LANES)
    clean: np.ndarray  # (T, 4, LANES): phasing undone
    design: np.ndarray  # (T, effects + 1, 4, LANES), whitened; the last used row is the data
    residual: np.ndarray  # (T, 4, LANES), whitened
    damped: np.ndarray  # the same, with outliers drawn in
    held_out: np.ndarray  # (T, 4, LANES): whitened data less all but this cycle's and the last one's own base
    gram: np.ndarray  # (effects + 1, effects + 1, LANES)
    score: np.ndarray  # (effects, LANES): a vector to be multiplied by the covariance of the effects
    held_out_effects: np.ndarray  # (effects, LANES)
    projections: np.ndarray  # (3, 4, LANES): onto each base's whitened signal
    beta: np.ndarray  # (4, LANES) of the backward pass
    transition: np.ndarray  # (4, LANES): the last base, given this one
    next_survivors: np.ndarray  # as `survivors`
    cycle: np.ndarray  # (CYCLE_ROWS, T, LANES)
    branches: np.ndarray  # (4, 4, 4, LANES): partner, base, previous base
    survivors: np.ndarray  # (2, 4, 4, LANES): the second and third last bases, given the last
    far_signal: np.ndarray  # (4, 4, LANES): axis, last base; the survivors' whitened signal
    past_signal: np.ndarray  # the same with the last base's own, on one base's axes
    branch_mass: np.ndarray  # (4, 4, LANES): partner, base
    branch_precision: np.ndarray  # the same, weighted by the t distribution's latent precision
    emission: np.ndarray  # (T, 4, 4, LANES): base, previous base
    forward: np.ndarray  # (T, 4, LANES)


# Rows of Scratch.cycle.
(
    MEASURED,
    GAIN,
    OBSERVED,
    GAIN_VARIANCE,
    INTERFERENCE,
    WEIGHT,
    LEVEL,
    LEVEL_BEFORE,
    LEVEL_VARIANCE,
    PARTNER_LEVEL,
    PARTNER_COVARIANCE,
    VARIANCE,
    CYCLE_ROWS,
) = range(13)


def new_scratch(tables: Tables, effects: int) -> Scratch:
    cycles, band = tables.unphase.shape

    def lanes(*shape: int, dtype: type = np.float32) -> np.ndarray:
        space = aligned((*shape, LANES), dtype)
        space.fill(0)
        return space

    return Scratch(
        words=lanes(cycles, dtype=np.int32),
        calls=lanes(1 + effects - FIRST_OTHER, cycles, 4),
        light=lanes(cycles + band, 4),
        clean=lanes(cycles, 4),
        design=lanes(cycles, effects + 1, 4),
        residual=lanes(cycles, 4),
        damped=lanes(cycles, 4),
        held_out=lanes(cycles, 4),
        gram=lanes(effects + 1, effects + 1),
        score=lanes(effects),
        held_out_effects=lanes(effects),
        projections=lanes(3, 4),
        beta=lanes(4),
        transition=lanes(4),
        next_survivors=lanes(2, 4, 4),
        cycle=lanes(CYCLE_ROWS, cycles),
        branches=lanes(4, 4, 4),
        survivors=lanes(2, 4, 4),
        far_signal=lanes(4, 4),
        past_signal=lanes(4, 4),
        branch_mass=lanes(4, 4),
        branch_precision=lanes(4, 4),
        emission=lanes(cycles, 4, 4),
        forward=lanes(cycles, 4),
    )
