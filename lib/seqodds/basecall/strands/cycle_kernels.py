"""One cycle of one block: where its strands stand, how likely each branch is, and what it says of the effects."""

import numpy as np

from seqodds.basecall.quads import LANES, QUAD, load_quad, log, power, quad, row, same, times, total, uncertainty
from seqodds.basecall.strands.layout import (
    BACKGROUND,
    BRIGHTNESS,
    LAG,
    LEAD,
    MEAN,
    NOISE,
    PRECISION,
    SHIFT,
    VARIANCE,
    WEIGHT,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, absolute, any_lane, convert, load, maximum, minimum, sqrt, store, where

_LEAST_DENSITY = 1e-18  # relative to the peak; so wild a value favours no base
_NEGLIGIBLE_SHARE = 1e-7  # of the strands; zeroed before it can become a slow subnormal number
_OUTLIER_FREEDOM = 3  # of the Student-t that keeps a dropout from dragging λ down


@kernel(inner=True)
def advance_strands(tables: Tables, chunk: Chunk, scratch: Scratch, at: int) -> None:
    """Fill P. In cycle t, `taps[t + 1, tap_of(position)]` is the share of strands at a position."""
    taps = scratch.taps
    store(taps, (0, tables.behind + 1), same(1.0))
    for t in range(len(taps) - 1):
        lag, lead = load(chunk.rates, (t, LAG, at), LANES), load(chunk.rates, (t, LEAD, at), LANES)
        for k in range(1, taps.shape[1] - 1):
            share = load(taps, (t, k + 1), LANES) * lag + load(taps, (t, k - 1), LANES) * lead
            share += load(taps, (t, k), LANES) * (1 - lag - lead)
            store(taps, (t + 1, k), where(absolute(share) > _NEGLIGIBLE_SHARE, share, 0.0))


@kernel(inline=True)
def tap(tables: Tables, scratch: Scratch, t: int, position: int) -> Vec:
    """P[t, position]."""
    k = position - t + tables.behind + 1 if position >= 0 else 0
    return load(scratch.taps, (t + 1, min(max(k, 0), scratch.taps.shape[1] - 1)), LANES)


@kernel(inline=True)
def moments(sites: np.ndarray, effect: int) -> tuple[Vec, Vec]:
    variance = 1 / load(sites, (effect, PRECISION), LANES)
    return load(sites, (effect, SHIFT), LANES) * variance, variance


@kernel(inner=True)
def whitened(scratch: Scratch, x: Vec) -> Vec:
    rows = scratch.whiten
    a, c = total(load(rows, 0, QUAD) * x), total(load(rows, 1, QUAD) * x)
    return quad(a, c, total(load(rows, 2, QUAD) * x), total(load(rows, 3, QUAD) * x))


@kernel(inner=True)
def start_covariance(tables: Tables, scratch: Scratch, t: int, scale: Vec, square: Vec, unknown: Vec) -> None:
    """s (Σ + λ² Γ), with the light of `unknown` bases. A dye that the tile lacks has a variance of 1."""
    for k in range(4):
        noise = (row(tables.sigma, 4 * t + k) + row(tables.gamma, 4 * t + k) * square) * scale
        store(scratch.covariance, k, noise + row(tables.unknown_base, k) * (unknown * square))
        if k >= tables.channels:
            store(scratch.covariance, (k, k), same(1.0))


@kernel(inner=True)
def add_variance(scratch: Scratch, axis: Vec, variance: Vec) -> None:
    store(scratch.by_base, 0, axis * variance)
    for i in range(4):
        store(scratch.covariance, i, load(scratch.covariance, i, QUAD) + axis * load(scratch.by_base, i, LANES))


@kernel(inner=True)
def factor_covariance(scratch: Scratch) -> Vec:
    """Fill `whiten` with the inverse of the Cholesky factor, and return the logarithm of its determinant."""
    covariance, whiten = scratch.covariance, scratch.whiten
    for k in range(4):
        store(whiten, k, quad(same(k == 0), same(k == 1), same(k == 2), same(k == 3)))
    determinant = same(1.0)
    for k in range(4):
        inverse = 1 / maximum(load(covariance, (k, k), LANES), 1e-9)
        for i in range(k + 1, 4):
            factor = load(covariance, (i, k), LANES) * inverse
            store(covariance, i, load(covariance, i, QUAD) - load(covariance, k, QUAD) * factor)
            store(whiten, i, load(whiten, i, QUAD) - load(whiten, k, QUAD) * factor)
        store(whiten, k, load(whiten, k, QUAD) * sqrt(inverse))
        determinant *= sqrt(inverse)
    return log(determinant)


@kernel(inner=True)
def _branch_signals(tables: Tables, scratch: Scratch, t: int, outside: Vec) -> None:
    """Each branch's whitened light, built up a base at a time from the oldest."""
    signals, count = scratch.signals, 1
    store(signals, 0, whitened(scratch, times(outside, tables.dyes, 0)))
    a, c = whitened(scratch, row(tables.dyes, 0)), whitened(scratch, row(tables.dyes, 1))
    g, u = whitened(scratch, row(tables.dyes, 2)), whitened(scratch, row(tables.dyes, 3))
    for position in range(tables.newest[t] - tables.memory, tables.newest[t] + 1):
        share = tap(tables, scratch, t, position)
        for older in range(count - 1, -1, -1):
            before = load(signals, older, QUAD)
            store(signals, 4 * older, before + a * share)
            store(signals, 4 * older + 1, before + c * share)
            store(signals, 4 * older + 2, before + g * share)
            store(signals, 4 * older + 3, before + u * share)
        count *= 4


@kernel(inner=True)
def _emissions(
    tables: Tables, scratch: Scratch, t: int, data: Vec, level: Vec, level_variance: Vec, measured: Vec
) -> None:
    """A mixture of Student-t densities, each with the cycle's amplitude integrated out along the branch's signal."""
    freedom, floor = 2 * tables.student_power - tables.channels, _LEAST_DENSITY ** (1 / tables.student_power)
    square, data_square = level * level + level_variance, total(data * data)
    for branch in range(len(scratch.signals)):
        signal = load(scratch.signals, branch, QUAD)
        length, overlap, density = total(signal * signal), total(signal * data), same(0.0)
        for kind in range(tables.amplitudes.shape[1]):
            relative = tables.amplitudes[t, kind, MEAN]
            mean = level * relative
            variance = square * tables.amplitudes[t, kind, VARIANCE] + level_variance * (relative * relative)
            excess, shrink = overlap - mean * length, 1 / (1 + variance * length)
            distance = data_square - mean * (overlap + excess) - variance * shrink * excess * excess
            closeness = maximum(freedom / (maximum(distance, 0.0) + freedom), floor)
            density += power(closeness, tables.student_power) * sqrt(shrink) * tables.amplitudes[t, kind, WEIGHT]
        store(scratch.emission, branch, where(measured > 0, density, 1.0))


@kernel(inline=True)
def _set_site(scratch: Scratch, t: int, effect: int, precision: Vec, shift: Vec) -> None:
    store(scratch.sites, (t, effect, PRECISION), precision)
    store(scratch.sites, (t, effect, SHIFT), shift)
    store(scratch.totals, (effect, PRECISION), load(scratch.cavity, (effect, PRECISION), LANES) + precision)
    store(scratch.totals, (effect, SHIFT), load(scratch.cavity, (effect, SHIFT), LANES) + shift)


@kernel(inner=True)
def _update_sites(
    tables: Tables, scratch: Scratch, t: int, data: Vec, signal: Vec, length: Vec, scale: Vec, measured: Vec
) -> None:
    """From the expected whitened `signal`, and its expected squared `length`."""
    level, level_variance = moments(scratch.cavity, BRIGHTNESS)
    jitter = (level * level + level_variance) * tables.jitter[t]
    overlap, freedom = total(signal * data), 2 * tables.student_power - tables.channels
    excess, shrink = overlap - level * length, 1 / (1 + (jitter + level_variance) * length)
    along = (jitter + level_variance) * shrink
    across = maximum(total(data * data) - overlap * overlap / (length + 1), 0.0)
    dimensions = tables.channels - length / (length + 1)
    weight = measured * (dimensions + freedom) / (across + freedom)
    _set_site(scratch, t, NOISE, measured * dimensions, weight * across * scale)

    weight = minimum(weight, 1.0)
    surprise = excess * excess * shrink / (length + 1e-9)
    robust = minimum((_OUTLIER_FREEDOM + 1) / (surprise + _OUTLIER_FREEDOM), 1.0) / (
        1 / (weight + 1e-9) + jitter * length
    )
    _set_site(scratch, t, BRIGHTNESS, robust * length, robust * overlap)

    residual = data - signal * (level + along * excess)
    for k in range(4):
        axis = whitened(scratch, row(tables.background_axes, 4 * t + k))
        mean, variance = moments(scratch.cavity, BACKGROUND + k)
        shared = total(axis * signal)
        information = maximum(total(axis * axis) - along * shared * shared, 0.0) * weight
        # The covariance held this effect's own variance, which a site must not.
        without_own = 1 / maximum(1 - variance * information, 1e-3)
        score = total(axis * residual) * weight
        _set_site(scratch, t, BACKGROUND + k, information * without_own, (information * mean + score) * without_own)


@kernel(inner=True)
def observe(tables: Tables, chunk: Chunk, scratch: Scratch, at: int, t: int, scale: Vec, presence: float) -> Vec:
    """Weigh the branches by cycle t, given the effects in `cavity`. Returns the log of its predictive density."""
    step = tables.newest[t]
    outside, unknown = load(scratch.expected, 0, QUAD) * 0, same(0.0)
    for position in range(max(t - tables.behind, 0), t + tables.ahead + 1):
        if not step - tables.memory <= position <= step:
            share, bases = tap(tables, scratch, t, position), load(scratch.expected, position, QUAD)
            outside, unknown = outside + bases * share, unknown + share * share * uncertainty(bases)
    level, level_variance = moments(scratch.cavity, BRIGHTNESS)
    square = maximum(level, load(chunk.guess, at, LANES) * 0.5)
    square *= square
    start_covariance(tables, scratch, t, scale, square, unknown * (presence / 0.75))
    state, data = load(chunk.state, (t, at), LANES), load_quad(chunk.light, t, 0, at)
    background = data * 0
    for k in range(4):
        mean, variance = moments(scratch.cavity, BACKGROUND + k)
        background += row(tables.background_axes, 4 * t + k) * mean
        add_variance(scratch, row(tables.background_axes, 4 * t + k), variance)
    add_variance(scratch, background, same(tables.background_jitter))
    data -= background
    if any_lane(state > 0):
        for k in range(4):
            add_variance(scratch, row(tables.saturation, 4 * t + k), convert(state >> k & 1, np.float32))
    log_determinant, measured = factor_covariance(scratch), convert(state >= 0, np.float32)
    data = whitened(scratch, data) * measured
    if presence:
        _branch_signals(tables, scratch, t, outside)
    _emissions(tables, scratch, t, data, level, level_variance, measured)

    mass, length, signal = same(1e-36), same(0.0), data * 0
    for branch in range(len(scratch.signals)):
        joint = load(scratch.weights, (step, branch), LANES) * load(scratch.emission, branch, LANES)
        store(scratch.weights, (step, branch), joint)
        joint *= load(scratch.alpha, (step, branch >> 2), LANES)
        light = load(scratch.signals, branch, QUAD)
        mass, length, signal = mass + joint, length + joint * total(light * light), signal + light * joint
    inverse = 1 / mass
    for branch in range(len(scratch.signals)):
        store(scratch.weights, (step, branch), maximum(load(scratch.weights, (step, branch), LANES) * inverse, 1e-9))
    _update_sites(tables, scratch, t, data, signal * inverse, length * inverse, scale, measured)
    return (log(mass) + log_determinant) * measured
