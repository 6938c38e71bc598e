"""Exact forward-backward over a block's cycles, with Student-t noise that depends on the previous base."""

import numpy as np

from seqodds.basecall.full.layout import (
    DOUBT,
    EVIDENCE,
    EXTRA,
    LEVEL,
    LEVEL_BEFORE,
    LIT,
    MEASURED,
    NOISE_COUNT,
    NOISE_RATIO,
    PARTNER_LEVEL,
    TAPS,
    VARIANCE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.quads import LANES, QUAD, column, largest, log, parts, quad, row, same, total
from seqodds.jit import kernel
from seqodds.simd import Vec, load, maximum, minimum, sqrt, store, where

_TINY = 1e-12  # far below any quality reported, and its square is still a normal float32


@kernel(inline=True)
def _power(x: Vec, exponent: int) -> Vec:
    result = x
    bit = 1
    while 2 * bit <= exponent:
        bit *= 2
    while bit > 1:
        bit //= 2
        result = result * result
        if exponent & bit:
            result *= x
    return result


@kernel(inner=True)
def _branch_distances(tables: Tables, scratch: Scratch, t: int, partners: int) -> Vec:
    """Fill `branches` with ν + squared distance, and `emission[t]` with each base's constant. Return the least."""
    cycle, response, now = scratch.cycle, tables.response, 4 * t * TAPS
    level, before = load(cycle, (LEVEL, t), LANES), load(cycle, (LEVEL_BEFORE, t), LANES)
    precision = 1 / load(cycle, (VARIANCE, t), LANES)
    full = level / maximum(load(cycle, (LIT, t), LANES), 0.05)
    jitter = (level * level * tables.jitter[t] + full * full * load(cycle, (DOUBT, t), LANES)) * precision
    freedom = 2 * tables.tail_power - tables.channels
    least = same(1e30)
    for partner in range(partners):
        data = load(scratch.held_out, t, QUAD)
        if partners > 1:
            data -= row(response, now + partner) * load(cycle, (PARTNER_LEVEL, t), LANES)
        u0, u1, u2, u3 = parts(data)
        # From here on a quad runs over the previous base.
        a0, a1 = u0 - column(response, now + 4, 0) * before, u1 - column(response, now + 4, 1) * before
        a2, a3 = u2 - column(response, now + 4, 2) * before, u3 - column(response, now + 4, 3) * before
        for base in range(4):
            d0, d1, d2, d3 = (
                response[now + base, 0],
                response[now + base, 1],
                response[now + base, 2],
                response[now + base, 3],
            )
            e0, e1, e2, e3 = a0 - level * d0, a1 - level * d1, a2 - level * d2, a3 - level * d3
            along = e0 * d0 + e1 * d1 + e2 * d2 + e3 * d3
            narrowing = 1 / (1 + jitter * (d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3))
            distance = e0 * e0 + e1 * e1 + e2 * e2 + e3 * e3 - along * along * (jitter * narrowing)
            distance = maximum(distance, 0.0) * precision + freedom
            store(scratch.branches, (partner, base), distance)
            store(scratch.forward, (t, base), sqrt(narrowing))
            least = minimum(least, 0 - largest(0 - distance))
    return least


@kernel(inner=True)
def forward(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, is_mixed: bool) -> None:
    """Also updates each cluster's noise variance, and its partner's probabilities."""
    at, cycle, emission, alphas = block * LANES, scratch.cycle, scratch.emission, scratch.forward
    power, partners = tables.tail_power, 4 if is_mixed else 1
    freedom, floor = 2 * power - tables.channels, _TINY ** (1 / power)
    noise = load(chunk.noise, at, LANES)
    alpha = row(tables.frequencies, 0)
    evidence = squares = count = same(0.0)
    for t in range(len(alphas)):
        least, measured = _branch_distances(tables, scratch, t, partners), load(cycle, (MEASURED, t), LANES)
        mass = closeness = same(0.0)
        for base in range(4):
            store(emission, (t, base), alpha * 0)
        for partner in range(partners):
            partner_mass = same(0.0)
            for base in range(4):
                ratio = where(measured > 0, maximum(least / load(scratch.branches, (partner, base), QUAD), floor), 1.0)
                prior = tables.frequencies[t, base] * (tables.frequencies[t, partner] if is_mixed else np.float32(1))
                joint = _power(ratio, power) * (where(measured > 0, load(alphas, (t, base), LANES), 1.0) * prior)
                store(emission, (t, base), load(emission, (t, base), QUAD) + joint)
                partner_mass += total(joint * alpha)
                closeness += total(joint * alpha * ratio)
            mass += partner_mass
            if is_mixed:
                store(scratch.calls, (1, t, partner), partner_mass)
        for base in range(4):
            store(alphas, (t, base), maximum(total(load(emission, (t, base), QUAD) * alpha) / mass, _TINY))
        alpha = load(alphas, t, QUAD)
        if is_mixed:
            store(scratch.calls, (1, t), load(scratch.calls, (1, t), QUAD) / mass)
        variance = load(cycle, (VARIANCE, t), LANES)
        evidence += measured * (log(mass) - log(least) * power - log(variance) * (tables.channels / 2))
        weight = (2 * power) * closeness / (mass * least)  # the t distribution's hidden precision
        share = measured * noise / (noise + load(cycle, (EXTRA, t), LANES))
        squares += share * (2 * power - weight * freedom)
        count += share * weight * tables.channels
    typical, strength = load(chunk.noise_prior, (0, at), LANES), load(chunk.noise_prior, (1, at), LANES)
    store(chunk.noise, at, (noise * squares + typical * strength) / (count + strength))
    store(chunk.summary, (NOISE_RATIO, at), noise * squares / (maximum(count, 1e-6) * typical))
    store(chunk.summary, (NOISE_COUNT, at), count)
    store(chunk.summary, (EVIDENCE, at), evidence - (log(noise / typical) + typical / noise) * strength * 0.5)


@kernel(inner=True)
def backward(scratch: Scratch) -> None:
    """Replace the block's own calls by the posterior."""
    emission = scratch.emission
    beta = quad(same(1.0), same(1.0), same(1.0), same(1.0))
    for t in range(len(emission) - 1, -1, -1):
        posterior = load(scratch.forward, t, QUAD) * beta
        store(scratch.calls, (0, t), posterior * (1 / total(posterior)))
        a, c, g, u = parts(beta)
        beta = load(emission, (t, 0), QUAD) * a + load(emission, (t, 1), QUAD) * c
        beta += load(emission, (t, 2), QUAD) * g + load(emission, (t, 3), QUAD) * u
        beta = maximum(beta * (1 / largest(beta)), _TINY)
