"""Each cluster's own effects, by Bayesian linear regression of its whitened intensities on the calls."""

import numpy as np

from seqodds.basecall.linear.layout import (
    ALONE,
    BACKGROUND,
    BRIGHTNESS,
    FIRST_OTHER,
    GAIN,
    GAIN_VARIANCE,
    INTERFERENCE,
    LEVEL,
    LEVEL_BEFORE,
    LEVEL_VARIANCE,
    MEASURED,
    MIXED,
    OBSERVED,
    PARTNER_COVARIANCE,
    PARTNER_LEVEL,
    PINNED,
    SAME_TEMPLATE,
    SLOPE,
    TAPS,
    VARIANCE,
    WEIGHT,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.quads import LANES, QUAD, inflated_uncertainty, row, same, store_quad, times, total, uncertainty
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, any_lane, load, maximum, minimum, sqrt, store, where

_CHANCE_GAP = 3.0  # about a standard error of the squared gap, in whitened units, times √cycles
_LEAST_GAP = 0.06  # of the squared gap between two templates, however much of it chance explains
_MOST_LEVERAGE = 0.7  # share of the observations that the effects use up; keeps 1 / (1 - h) finite
_MOST_CORRELATION = 0.99  # keeps the normal equations positive definite
_RIDGE = 1.00002  # keeps float32 safe where neighbours read the same bases


@kernel(inner=True)
def _whiten(series: np.ndarray, table: np.ndarray, design: np.ndarray, column: int) -> None:
    for t in range(len(series)):
        value = times(load(series, t, QUAD), table, t * TAPS)
        for lag in range(1, min(TAPS, t + 1)):
            value += times(load(series, t - lag, QUAD), table, t * TAPS + lag)
        store(design, (t, column), value)


@kernel(inner=True)
def build_design(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int) -> None:
    """One whitened column per effect, then the data; and the noise that uncertainty about the others' bases adds."""
    at, cycles, sources = block * LANES, len(tables.time), 1 + chunk.others[block]
    design, cycle, calls = scratch.design, scratch.cycle, scratch.calls
    _whiten(scratch.clean, tables.whiten, design, FIRST_OTHER - 1 + sources)
    brightness, reach = load(chunk.effects, (BRIGHTNESS, at), LANES), tables.unphase.shape[1] // 2
    for t in range(cycles):
        interference = same(0.0)
        for s in range(max(t - 1, 0), min(t + 2, cycles)):
            lost = 1 - load(cycle, (GAIN, s), LANES)
            if s != t and any_lane(lost != 0):  # made-up light leaks into the cycles beside it
                leak = brightness * lost * (tables.unphase[t, reach + s - t] * tables.phase[s, 1])
                interference += leak * leak * uncertainty(load(calls, (0, s), QUAD)) * (tables.contrast[t] / 2)
        store(cycle, (INTERFERENCE, t), interference)
        for k in range(4):
            store(design, (t, BACKGROUND + k), row(tables.background, 4 * t + k))
    for source in range(1, sources):
        column = FIRST_OTHER - 1 + source
        level, agreement = load(chunk.effects, (column, at), LANES), same(0.0)
        is_summed_over = source == 1 and mode != ALONE
        for t in range(cycles):
            probabilities = load(calls, (source, t), QUAD)
            agreement += total(probabilities * load(calls, (0, t), QUAD)) * (1 / cycles)
            if not is_summed_over:
                call_variance = (
                    level * level * inflated_uncertainty(probabilities) * (tables.contrast[t] / tables.channels)
                )
                store(cycle, (INTERFERENCE, t), load(cycle, (INTERFERENCE, t), LANES) + call_variance)
        store(chunk.agreement, (source, at), agreement)
        if source > (mode == MIXED):
            # Only the cluster's own miscalls would set this effect, and it would then confirm them.
            precision = load(chunk.prior_precision, (column, at), LANES)
            store(
                chunk.prior_precision,
                (column, at),
                where(agreement > SAME_TEMPLATE, maximum(precision, PINNED), precision),
            )
    whiten_calls(tables, chunk, scratch, block, sources)


@kernel(inner=True)
def whiten_calls(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, sources: int) -> None:
    """Fill the design's columns for the first `sources` templates, the cluster's own first."""
    design, shaped = scratch.design, scratch.held_out
    for source in range(sources):
        drift = load(chunk.drift, (source, block * LANES), LANES)
        for t in range(len(shaped)):
            level = 1 + drift * tables.time[t] if source else load(scratch.cycle, (OBSERVED, t), LANES)
            store(shaped, t, load(scratch.calls, (source, t), QUAD) * level)
        _whiten(shaped, tables.response, design, FIRST_OTHER - 1 + source if source else BRIGHTNESS)
    for t in range(len(shaped)):
        store(design, (t, SLOPE), load(design, (t, BRIGHTNESS), QUAD) * tables.time[t])


@kernel(inline=True)
def whitened_residual(design: np.ndarray, effects: np.ndarray, at: int, count: int, t: int) -> Vec:
    residual = load(design, (t, count), QUAD)
    for k in range(count):
        residual -= load(design, (t, k), QUAD) * load(effects, (k, at), LANES)
    return residual


@kernel(inner=True)
def _normal_equations(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int) -> None:
    """Fill `gram` with the posterior precision, and its last row with the gradient at the present effects."""
    at, count = block * LANES, FIRST_OTHER + chunk.others[block]
    design, gram, cycle, effects = scratch.design, scratch.gram, scratch.cycle, chunk.effects
    for i in range(count + 1):
        for j in range(count):
            store(gram, (i, j), same(0.0))
    noise, brightness = load(chunk.noise, at, LANES), load(effects, (BRIGHTNESS, at), LANES)
    net_variance_share = load(chunk.net_variance_share, at, LANES)
    own_variance = slope_variance = partner_variance = covariance = same(0.0)
    for t in range(len(design)):
        residual, own = whitened_residual(design, effects, at, count, t), load(design, (t, BRIGHTNESS), QUAD)
        gamma = (
            load(cycle, (GAIN_VARIANCE, t), LANES) * total(own * own) * (1 / tables.channels)
            + noise * tables.mean_gamma[t]
        )
        scale = noise + load(cycle, (INTERFERENCE, t), LANES) + gamma * brightness * brightness
        weight = (2 * tables.student_power) * load(cycle, (MEASURED, t), LANES)
        weight /= (2 * tables.student_power - tables.channels) * scale + total(residual * residual)
        store(cycle, (WEIGHT, t), weight)
        for i in range(count):
            weighted = load(design, (t, i), QUAD) * weight
            store(gram, (count, i), load(gram, (count, i), LANES) + total(weighted * residual))
            for j in range(i + 1):
                store(gram, (i, j), load(gram, (i, j), LANES) + total(weighted * load(design, (t, j), QUAD)))
        # A cluster's own calls were drawn toward its own noise: EM counts their variance too.
        observed = load(cycle, (OBSERVED, t), LANES)
        call_variance = (
            weight
            * observed
            * observed
            * uncertainty(load(scratch.calls, (0, t), QUAD))
            * net_variance_share
            * tables.contrast[t]
        )
        own_variance, slope_variance = (
            own_variance + call_variance,
            slope_variance + call_variance * (tables.time[t] * tables.time[t]),
        )
        if mode == MIXED:
            others = load(scratch.calls, (1, t), QUAD)
            partner_variance += weight * total(times(others, tables.separation, t) * others)
            covariance += weight * load(cycle, (PARTNER_COVARIANCE, t), LANES)
    if mode == MIXED:
        # Not knowing which of two bases is whose says little of the templates' sum, and much of their difference.
        covariance = minimum(covariance, _MOST_CORRELATION * sqrt(own_variance * partner_variance))
        store(gram, (FIRST_OTHER, BRIGHTNESS), load(gram, (FIRST_OTHER, BRIGHTNESS), LANES) - covariance)
        store(
            gram,
            (count, BRIGHTNESS),
            load(gram, (count, BRIGHTNESS), LANES) + covariance * load(effects, (FIRST_OTHER, at), LANES),
        )
        store(gram, (count, FIRST_OTHER), load(gram, (count, FIRST_OTHER), LANES) + covariance * brightness)
    for k in range(count):
        call_variance = (
            own_variance if k == BRIGHTNESS else slope_variance if k == SLOPE else partner_variance * (k == FIRST_OTHER)
        )
        effect, precision = load(effects, (k, at), LANES), load(chunk.prior_precision, (k, at), LANES)
        score = precision * (load(chunk.prior_mean, (k, at), LANES) - effect) - call_variance * effect
        store(gram, (count, k), load(gram, (count, k), LANES) + score)
        store(gram, (k, k), load(gram, (k, k), LANES) * _RIDGE + precision + call_variance)
        for j in range(k):
            store(gram, (j, k), load(gram, (k, j), LANES))


@kernel(inline=True)
def _row_times(matrix: np.ndarray, i: int, vector: np.ndarray, count: int) -> Vec:
    product = same(0.0)
    for j in range(count):
        product += load(matrix, (i, j), LANES) * load(vector, j, LANES)
    return product


@kernel(inner=True)
def fit_effects(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int) -> None:
    """Update the effects, draw them from their posterior, and leave its covariance in `gram`."""
    at, count, gram, score = block * LANES, FIRST_OTHER + chunk.others[block], scratch.gram, scratch.score
    _normal_equations(tables, chunk, scratch, block, mode)
    for k in range(count):
        store(score, k, same(0.0))
    for k in range(count):
        # Gauss-Jordan. Its pivot rows are also a square root of the precision, which the draw needs.
        inverse = 1 / maximum(load(gram, (k, k), LANES), load(chunk.prior_precision, (k, at), LANES))
        innovation = load(chunk.random, (k, at), LANES) * sqrt(inverse)
        for j in range(k, count):
            store(score, j, load(score, j, LANES) + load(gram, (k, j), LANES) * innovation)
        store(gram, (k, k), same(1.0))
        for j in range(count):
            store(gram, (k, j), load(gram, (k, j), LANES) * inverse)
        for i in range(count):
            if i != k:
                factor = load(gram, (i, k), LANES)
                store(gram, (i, k), same(0.0))
                for j in range(count):
                    store(gram, (i, j), load(gram, (i, j), LANES) - factor * load(gram, (k, j), LANES))
    for k in range(count):
        effect = load(chunk.effects, (k, at), LANES) + _row_times(gram, k, gram[count], count)
        store(chunk.effects, (k, at), effect)
        store(chunk.effect_variance, (k, at), load(gram, (k, k), LANES))
        store(chunk.drawn_effects, (k, at), effect + _row_times(gram, k, score, count))


@kernel(inner=True)
def _distant_noise(tables: Tables, scratch: Scratch, t: int) -> Vec:
    cycles = len(tables.time)
    noise = load(scratch.residual, t, QUAD) * 0
    for other in range(cycles):
        noise += times(load(scratch.damped, other, QUAD), tables.distant, t * cycles + other)
    return noise


@kernel(inner=True)
def hold_out(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int, with_distant: bool) -> None:
    """What the trellis needs for each cycle, with effects fitted to the other cycles alone.

    Effects that had seen the cycle would lean toward its last call, and make it look surer than it is.
    """
    at, count = block * LANES, FIRST_OTHER + chunk.others[block]
    design, gram, score, cycle, effects = scratch.design, scratch.gram, scratch.score, scratch.cycle, chunk.effects
    used, observations = same(0.0), same(0.0)
    for k in range(count):
        used += 1 - load(gram, (k, k), LANES) * load(chunk.prior_precision, (k, at), LANES)
    for t in range(len(design)):
        observations += load(cycle, (MEASURED, t), LANES) * tables.channels
    inflation = 1 / (1 - minimum(maximum(used, 0.0) / maximum(observations, 1.0), _MOST_LEVERAGE))
    noise, brightness_variance = load(chunk.noise, at, LANES), load(gram, (BRIGHTNESS, BRIGHTNESS), LANES)
    cycles = len(design)
    for t in range(cycles):
        residual = whitened_residual(design, effects, at, count, t)
        store(scratch.residual, t, residual)
        store(scratch.damped, t, residual * minimum(load(cycle, (WEIGHT, t), LANES) * noise, 1.0))
        if chunk.white.size:
            drawn = whitened_residual(design, chunk.drawn_effects, at, count, t)
            store_quad(chunk.white, t, 0, at, drawn * sqrt(load(cycle, (WEIGHT, t), LANES)))
    for t in range(cycles):
        residual = load(scratch.residual, t, QUAD)
        if with_distant and len(tables.distant):
            residual -= _distant_noise(tables, scratch, t)
        weighted = residual * (load(cycle, (WEIGHT, t), LANES) * inflation)
        for k in range(count):
            store(score, k, total(load(design, (t, k), QUAD) * weighted))
        for k in range(count):
            change = _row_times(gram, k, score, count)
            residual += load(design, (t, k), QUAD) * change
            store(scratch.held_out_effects, k, load(effects, (k, at), LANES) - change)
        fitted = (
            load(scratch.held_out_effects, BRIGHTNESS, LANES)
            + load(scratch.held_out_effects, SLOPE, LANES) * tables.time[t]
        )
        level = (fitted + sqrt(fitted * fitted + brightness_variance)) * 0.5  # light cannot be negative
        before = max(t - 1, 0)
        observed, observed_before = load(cycle, (OBSERVED, t), LANES), load(cycle, (OBSERVED, before), LANES)
        own = times(load(scratch.calls, (0, t), QUAD) * observed, tables.response, t * TAPS)
        own += times(load(scratch.calls, (0, before), QUAD) * observed_before, tables.response, t * TAPS + 1)
        residual += own * fitted
        variance = noise + load(cycle, (INTERFERENCE, t), LANES)
        if mode != ALONE:
            partner = load(scratch.held_out_effects, FIRST_OTHER, LANES) * (
                1 + load(chunk.drift, (1, at), LANES) * tables.time[t]
            )
            residual += times(load(scratch.calls, (1, t), QUAD), tables.response, t * TAPS) * partner
            if mode == MIXED:
                # The cluster's own template is the brighter, but noise alone makes equal ones seem this far apart.
                partner = minimum(maximum(partner, 0.0), level)
                chance = variance * (_CHANCE_GAP / (tables.contrast[t] * np.sqrt(cycles)))
                gap = level - partner
                closer = (gap - sqrt(maximum(gap * gap - chance, gap * gap * _LEAST_GAP))) * 0.5
                level, partner = level - closer, partner + closer
                variance += noise * partner * partner * (2 * tables.mean_gamma[t])  # its own noise, mostly on one axis
            store(cycle, (PARTNER_LEVEL, t), partner * observed)
        store(scratch.held_out, t, residual)
        store(cycle, (LEVEL, t), level * observed)
        store(
            cycle,
            (LEVEL_VARIANCE, t),
            load(cycle, (GAIN_VARIANCE, t), LANES) * level * level
            + brightness_variance * observed * observed * inflation,
        )
        store(cycle, (LEVEL_BEFORE, t), level * observed_before)
        store(cycle, (VARIANCE, t), variance * inflation)
