"""Exact forward-backward over a block's cycles, with Student-t noise that depends on the previous base."""

import numpy as np

from seqodds.basecall.linear.layout import (
    ALONE,
    EVIDENCE,
    INTERFERENCE,
    LEVEL,
    LEVEL_BEFORE,
    LEVEL_VARIANCE,
    MEASURED,
    MIXED,
    NOISE_COUNT,
    NOISE_RATIO,
    OBSERVED,
    PAIRED,
    PARTNER_COVARIANCE,
    PARTNER_LEVEL,
    STRENGTH,
    TAPS,
    TYPICAL,
    VARIANCE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    column,
    largest,
    log,
    parts,
    power,
    quad,
    row,
    same,
    times,
    total,
    uncertainty,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, convert, load, maximum, minimum, sqrt, store, swap_neighbours, where

_TINY = 1e-12  # far below any quality reported, and its square is still a normal float32
_DEEPEST_FALL, _HIGHEST_RISE = -0.65, 1.0  # relative changes of light over which its variance is linear in it
_LEAST_NET_SHARE, _MOST_NET_SHARE = 0.1, 1.5  # the ratio is noise where every call is sure


@kernel(inner=True)
def _branch_distances(tables: Tables, scratch: Scratch, t: int, noise: Vec, partners: int, has_survivors: bool) -> Vec:
    """Fill `branches` with ν + squared distance, and `forward[t]` with each base's constant. Return the least."""
    cycle, past, axes = scratch.cycle, scratch.past_signal, tables.axes
    level, before = load(cycle, (LEVEL, t), LANES), load(cycle, (LEVEL_BEFORE, t), LANES)
    variance, data = load(cycle, (VARIANCE, t), LANES), load(scratch.held_out, t, QUAD)
    level_variance = load(cycle, (LEVEL_VARIANCE, t), LANES)
    gamma_scale = level * level * noise
    least = same(1e30)
    for base in range(4):
        matrix = 3 * (4 * t + base)
        now, last = 4 * (matrix + 1), 4 * (matrix + 2)
        own = row(axes, now + base)
        gap = times(data, axes, matrix) - own * level
        skew = own * 0 + 1
        if tables.skew > 0:  # the variance along the base's own signal follows the light that was seen
            length = total(own * own) + 1e-6
            rise = minimum(maximum(total(gap * own) / (length * level + 1e-6), _DEEPEST_FALL), _HIGHEST_RISE)
            skew += own * own * (rise * tables.skew / length)
        precision = 1 / (row(tables.gamma, 4 * t + base) * gamma_scale * skew + own * own * level_variance + variance)
        p0, p1, p2, p3 = parts(precision)
        store(scratch.forward, (t, base), sqrt((p0 * variance) * (p1 * variance) * (p2 * variance) * (p3 * variance)))
        for axis in range(4):  # from here on a quad runs over the previous base
            signal = column(axes, last, axis) * before
            for k in range(4 if has_survivors else 0):
                signal += load(scratch.far_signal, k, QUAD) * axes[4 * matrix + k, axis]
            store(past, axis, signal)
        for partner in range(partners):
            u0, u1, u2, u3 = parts(gap - row(axes, now + partner) * load(cycle, (PARTNER_LEVEL, t), LANES))
            e0, e1 = u0 - load(past, 0, QUAD), u1 - load(past, 1, QUAD)
            e2, e3 = u2 - load(past, 2, QUAD), u3 - load(past, 3, QUAD)
            distance = (
                e0 * e0 * p0 + e1 * e1 * p1 + e2 * e2 * p2 + e3 * e3 * p3 + (2 * tables.student_power - tables.channels)
            )
            store(scratch.branches, (partner, base), distance)
            least = minimum(least, 0 - largest(0 - distance))
    return least


@kernel(inner=True)
def _apply_survivors(tables: Tables, scratch: Scratch, t: int) -> None:
    """Late in a long read, bases beyond the trellis's memory still count. Each state has its own idea of them, which
    replaces their last calls: those had seen this cycle, and would vouch for whatever was made of it."""
    cycle, level, far = scratch.cycle, load(scratch.cycle, (LEVEL, t), LANES), scratch.far_signal
    alpha = load(scratch.forward, t - 1, QUAD)
    collision = same(0.0)
    for axis in range(4):
        store(far, axis, alpha * 0)
    for lag in range(2, min(TAPS, t + 1)):
        for base in range(4):
            survivor = load(scratch.survivors, (lag - 2, base), QUAD)
            collision += total(survivor * survivor * alpha) * (lag == 2)
            change = (survivor - load(scratch.calls, (0, t - lag, base), LANES)) * (
                level * load(cycle, (OBSERVED, t - lag), LANES)
            )
            for axis in range(4):
                store(
                    far,
                    axis,
                    load(far, axis, QUAD) + change * tables.response[4 * (t * TAPS + lag) + base, axis],
                )
    far_variance = level * level * maximum(1 - collision, 0.0) * (tables.far_contrast[t] / tables.channels)
    store(cycle, (VARIANCE, t), load(cycle, (VARIANCE, t), LANES) + far_variance)


@kernel(inner=True)
def _update_survivors(scratch: Scratch, t: int, alpha: Vec) -> None:
    """`alpha` is the last cycle's."""
    for base in range(4):
        before = load(scratch.emission, (t, base), QUAD) * alpha + 1e-30
        before *= 1 / total(before)
        store(scratch.transition, 0, before)
        for earlier in range(4):
            store(scratch.next_survivors, (0, earlier, base), load(scratch.transition, earlier, LANES))
            store(
                scratch.next_survivors, (1, earlier, base), total(before * load(scratch.survivors, (0, earlier), QUAD))
            )
    for lag in range(2):
        for earlier in range(4):
            store(scratch.survivors, (lag, earlier), load(scratch.next_survivors, (lag, earlier), QUAD))


@kernel(inner=True)
def forward(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int, frequencies: np.ndarray) -> None:
    """Also updates each cluster's noise variance, and its partner's probabilities."""
    at, cycle, emission, alphas = block * LANES, scratch.cycle, scratch.emission, scratch.forward
    exponent, partners = tables.student_power, 1 if mode == ALONE else 4
    freedom, floor = 2 * exponent - tables.channels, _TINY ** (1 / exponent)
    branches, masses = scratch.branches, scratch.branch_mass
    noise = load(chunk.noise, at, LANES)
    alpha = row(frequencies, 0)
    evidence = squares = count = same(0.0)
    for t in range(len(alphas)):
        has_survivors = t >= tables.first_survivor_cycle
        if has_survivors:
            _apply_survivors(tables, scratch, t)
        least, measured = (
            _branch_distances(tables, scratch, t, noise, partners, has_survivors),
            load(cycle, (MEASURED, t), LANES),
        )
        for base in range(4):
            constant = where(measured > 0, load(alphas, (t, base), LANES), 1.0) * frequencies[t, base]
            if chunk.known.size:
                constant *= load(chunk.known, (t, base, at), LANES)
            for partner in range(partners):
                ratio = where(measured > 0, maximum(least / load(branches, (partner, base), QUAD), floor), 1.0)
                joint = power(ratio, exponent) * constant
                store(branches, (partner, base), joint)
                store(masses, (partner, base), total(joint * alpha))
                store(scratch.branch_precision, (partner, base), total(joint * alpha * ratio))
            store(emission, (t, base), alpha * 0)
        mass = closeness = apart = same(0.0)
        for partner in range(partners):
            partner_mass = same(0.0)
            for base in range(4):
                prior = same(frequencies[t, partner]) if mode == MIXED else same(1.0)
                if mode == PAIRED:  # the mate's own base is our partner, and its partner is our base
                    prior = swap_neighbours(load(masses, (base, partner), LANES)) * (1 / _TINY) + 1e-3
                joint = load(branches, (partner, base), QUAD) * prior
                store(emission, (t, base), load(emission, (t, base), QUAD) + joint)
                partner_mass += load(masses, (partner, base), LANES) * prior
                apart += load(masses, (partner, base), LANES) * prior * tables.separation[4 * t + base, partner]
                closeness += load(scratch.branch_precision, (partner, base), LANES) * prior
            mass += partner_mass
            if mode != ALONE:
                store(scratch.calls, (1, t, partner), partner_mass)
        for base in range(4):
            store(alphas, (t, base), maximum(total(load(emission, (t, base), QUAD) * alpha) / mass, _TINY))
        if t >= tables.first_survivor_cycle - 2:
            _update_survivors(scratch, t, alpha)
        alpha = load(alphas, t, QUAD)
        if mode != ALONE:
            others = load(scratch.calls, (1, t), QUAD) / mass
            store(scratch.calls, (1, t), others)
            store(cycle, (PARTNER_COVARIANCE, t), apart / mass - total(times(alpha, tables.separation, t) * others))
        variance = load(cycle, (VARIANCE, t), LANES)
        evidence += measured * (log(mass) - log(least) * exponent - log(variance) * (tables.channels / 2))
        weight = (2 * exponent) * closeness / (mass * least)  # the t distribution's latent precision
        level = load(cycle, (LEVEL, t), LANES)
        own = noise * (1 + level * level * tables.mean_gamma[t])
        share = measured * own / (own + load(cycle, (INTERFERENCE, t), LANES))
        squares += share * (2 * exponent - weight * freedom)
        count += share * weight * tables.channels
    typical, strength = load(chunk.noise_prior, (TYPICAL, at), LANES), load(chunk.noise_prior, (STRENGTH, at), LANES)
    store(chunk.noise, at, (noise * squares + typical * strength) / (count + strength))
    store(chunk.summary, (NOISE_RATIO, at), noise * squares / (maximum(count, 1e-6) * typical))
    store(chunk.summary, (NOISE_COUNT, at), count)
    store(chunk.summary, (EVIDENCE, at), evidence - (log(noise / typical) + typical / noise) * strength * 0.5)


@kernel(inner=True)
def backward(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Replace the block's own calls by the posterior."""
    emission, calls = scratch.emission, scratch.calls
    beta = quad(same(1.0), same(1.0), same(1.0), same(1.0))
    rough = exact = same(1e-6)
    for t in range(len(emission) - 1, -1, -1):
        posterior = load(scratch.forward, t, QUAD) * beta
        posterior = maximum(posterior * (1 / total(posterior)), _TINY)
        store(calls, (0, t), posterior)
        rough += uncertainty(posterior) * tables.contrast[t]
        exact += total(times(posterior, tables.separation, t) * posterior)
        store(scratch.beta, 0, beta)
        beta = overlap = beta * 0
        for base in range(4):
            onward = load(emission, (t, base), QUAD) * load(scratch.beta, base, LANES)
            beta, overlap = beta + onward, overlap + onward * row(tables.overlap, 4 * t + base)
        if t:  # the covariance of this base's signal with the last one's
            before = load(scratch.forward, t - 1, QUAD)
            before *= 1 / total(before * beta)
            exact += 2 * total(before * (overlap - beta * times(posterior, tables.overlap, t)))
        beta = maximum(beta * (1 / largest(beta)), _TINY)
    store(chunk.net_variance_share, block * LANES, minimum(maximum(exact / rough, _LEAST_NET_SHARE), _MOST_NET_SHARE))


@kernel(inner=True)
def draw_bases(chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Replace the block's own calls by one sequence drawn from the posterior, one-hot."""
    onward = quad(same(1.0), same(1.0), same(1.0), same(1.0))
    for t in range(len(scratch.emission) - 1, -1, -1):
        a, c, g, u = parts(load(scratch.forward, t, QUAD) * onward)
        point = load(chunk.random, (len(chunk.effects) + t, block * LANES), LANES) * (a + c + g + u)
        below, above = quad(same(-1.0), a, a + c, a + c + g), quad(a, a + c, a + c + g, same(np.inf))
        store(scratch.calls, (0, t), convert((below <= point) & (point < above), np.float32))
        onward *= 0
        for base in range(4):
            onward += load(scratch.emission, (t, base), QUAD) * load(scratch.calls, (0, t, base), LANES)
