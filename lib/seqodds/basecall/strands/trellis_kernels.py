"""Forward-backward over base positions, with the last few bases as the state.

A cluster's effects are updated cycle by cycle, and each cycle is judged by the other cycles' alone. In the first round
those are the earlier ones, so that its evidence is a true likelihood, with which models and slips are compared.
"""

import numpy as np

from seqodds.basecall.quads import LANES, QUAD, load_quad, row, same, store_quad, times, total
from seqodds.basecall.strands.cycle_kernels import (
    advance_strands,
    factor_covariance,
    moments,
    observe,
    start_covariance,
    tap,
    whitened,
)
from seqodds.basecall.strands.layout import (
    BACKGROUND,
    BRIGHTNESS,
    EFFECTS,
    EVIDENCE,
    NOISE,
    NOISE_SCALE,
    PRECISION,
    RATIO,
    RATIO_VARIANCE,
    RESIDUAL,
    ROBUST_WEIGHT,
    SHIFT,
    SIGNAL,
    WORST_SCALE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.tempering import LOCAL_FADING, LOCAL_SHARE, LOCAL_STRENGTH
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, convert, load, maximum, sqrt, store

_TINY = 1e-9  # of a state; far below any quality reported
_DIMMEST = 0.01  # of a typical cluster


@kernel
def decode(tables: Tables, chunk: Chunk, scratch: Scratch, rounds: int, presence: float) -> None:
    """Fill the chunk's results. With a `presence` of 0 the spots are taken to hold no template."""
    for at in range(0, len(chunk.guess), LANES):
        if presence:
            advance_strands(tables, chunk, scratch, at)
        _start_effects(tables, chunk, scratch, at)
        for done in range(rounds):
            evidence = _forward(tables, chunk, scratch, at, presence)
            if not done:
                store(chunk.summary, (EVIDENCE, at), evidence)
        for effect in range(EFFECTS):
            store(chunk.summary, (effect, at), moments(scratch.totals, effect)[0])
        store(chunk.summary, (NOISE_SCALE, at), moments(scratch.totals, NOISE)[0])
        if chunk.posterior.size:
            _backward(chunk, scratch, at)
        if chunk.random.size:
            _draw_bases(chunk, scratch, at)
            _write_trace(tables, chunk, scratch, at, presence)


@kernel(inner=True)
def _start_effects(tables: Tables, chunk: Chunk, scratch: Scratch, at: int) -> None:
    for effect in range(EFFECTS + 1):
        if effect == NOISE:
            precision = shift = same(tables.noise_strength)
        else:
            precision = 1 / load(chunk.effect_variance, (effect, at), LANES)
            shift = precision * load(chunk.guess, at, LANES) * (effect == BRIGHTNESS)
        store(scratch.totals, (effect, PRECISION), precision)
        store(scratch.totals, (effect, SHIFT), shift)
        for t in range(len(scratch.sites)):
            store(scratch.sites, (t, effect, PRECISION), same(0.0))
            store(scratch.sites, (t, effect, SHIFT), same(0.0))


@kernel(inner=True)
def _hold_out(scratch: Scratch, t: int) -> None:
    for effect in range(EFFECTS + 1):
        precision = load(scratch.totals, (effect, PRECISION), LANES)
        left = maximum(precision - load(scratch.sites, (t, effect, PRECISION), LANES), precision * 1e-5)
        store(scratch.cavity, (effect, PRECISION), left)
        shift = load(scratch.totals, (effect, SHIFT), LANES) - load(scratch.sites, (t, effect, SHIFT), LANES)
        store(scratch.cavity, (effect, SHIFT), shift)


@kernel(inner=True)
def _forward(tables: Tables, chunk: Chunk, scratch: Scratch, at: int, presence: float) -> Vec:
    cycles, states = len(scratch.sites), scratch.alpha.shape[1]
    count = squares = same(0.0)
    for t in range(cycles - 1, -1, -1):
        store(scratch.later_noise, (t, PRECISION), count)
        store(scratch.later_noise, (t, SHIFT), squares)
        count = count * LOCAL_FADING + load(scratch.sites, (t, NOISE, PRECISION), LANES)
        squares = squares * LOCAL_FADING + load(scratch.sites, (t, NOISE, SHIFT), LANES)
    for position in range(len(scratch.expected)):
        store(scratch.expected, position, load_quad(chunk.prior, min(position, cycles), 0, at))
    for state in range(states):
        store(scratch.alpha, (0, state), same(1 / states))
    evidence = count = squares = worst = same(0.0)
    t = 0
    for step in range(len(scratch.weights)):
        for state in range(states):
            store(scratch.weights, (step, 4 * state), load(scratch.expected, step, QUAD))
        while t < cycles and tables.newest[t] == step:
            _hold_out(scratch, t)
            # Where the cycles around this one fit worse than the rest of the read, its noise is raised to match.
            usual = moments(scratch.cavity, NOISE)[0]
            local = usual * LOCAL_STRENGTH + squares + load(scratch.later_noise, (t, SHIFT), LANES)
            local /= count + load(scratch.later_noise, (t, PRECISION), LANES) + LOCAL_STRENGTH
            scale = maximum(usual, local * LOCAL_SHARE)
            evidence += observe(tables, chunk, scratch, at, t, scale, presence) * (t < tables.trusted)
            worst = maximum(worst, scale)
            count = count * LOCAL_FADING + load(scratch.sites, (t, NOISE, PRECISION), LANES)
            squares = squares * LOCAL_FADING + load(scratch.sites, (t, NOISE, SHIFT), LANES)
            t += 1
        _next_states(tables, scratch, step)
    store(chunk.summary, (WORST_SCALE, at), worst)
    return evidence


@kernel(inner=True)
def _next_states(tables: Tables, scratch: Scratch, step: int) -> None:
    """Sum out the oldest base, and keep its probabilities for the strands that are still there."""
    states = scratch.alpha.shape[1]
    for state in range(states):
        store(scratch.alpha, (step + 1, state), same(_TINY))
    for oldest in range(4):
        mass = same(1e-20)
        for state in range(states):
            branch = oldest * states + state
            joint = load(scratch.alpha, (step, branch >> 2), LANES) * load(scratch.weights, (step, branch), LANES)
            store(scratch.alpha, (step + 1, state), load(scratch.alpha, (step + 1, state), LANES) + joint)
            mass += joint
        store(scratch.by_base, oldest, mass)
    if step >= tables.memory:
        masses = load(scratch.by_base, 0, QUAD)
        store(scratch.expected, step - tables.memory, masses * (1 / total(masses)))


@kernel(inner=True)
def _backward(chunk: Chunk, scratch: Scratch, at: int) -> None:
    beta, states = scratch.beta, scratch.alpha.shape[1]
    for state in range(states):
        store(beta, (len(scratch.weights) & 1, state), same(1.0))
    for step in range(len(scratch.weights) - 1, -1, -1):
        now, later = step & 1, 1 - (step & 1)
        posterior = load(scratch.by_base, 0, QUAD) * 0
        for state in range(states):
            onward = load(scratch.weights, (step, 4 * state), QUAD)
            if states > 1:
                onward *= load(beta, (later, 4 * state & states - 1), QUAD)
            store(beta, (now, state), total(onward))
            posterior += onward * load(scratch.alpha, (step, state), LANES)
        inverse = 1 / total(posterior)
        for state in range(states):
            store(beta, (now, state), maximum(load(beta, (now, state), LANES) * inverse, _TINY))
        if step < len(chunk.posterior):
            store_quad(chunk.posterior, step, 0, at, posterior * inverse)


@kernel(inner=True)
def _draw_bases(chunk: Chunk, scratch: Scratch, at: int) -> None:
    steps, states = len(scratch.weights), scratch.alpha.shape[1]
    first_uniform = len(chunk.random) - steps - 1
    for lane in range(LANES):
        point, state = chunk.random[first_uniform + steps, at + lane], 0
        while state < states - 1 and point > scratch.alpha[steps, state, lane]:
            point -= scratch.alpha[steps, state, lane]
            state += 1
        for step in range(steps - 1, -1, -1):
            point, branch = chunk.random[first_uniform + step, at + lane] * scratch.alpha[step + 1, state, lane], state
            for oldest in range(4):
                branch = oldest * states + state
                point -= scratch.alpha[step, branch >> 2, lane] * scratch.weights[step, branch, lane]
                if point <= 0:
                    break
            chunk.drawn_bases[step, at + lane], state = branch & 3, branch >> 2


@kernel(inner=True)
def _write_trace(tables: Tables, chunk: Chunk, scratch: Scratch, at: int, presence: float) -> None:
    """Draw the background, and then each cycle's amplitude, and write what they leave. The summary gets the draw."""
    for position in range(len(scratch.weights)):
        for base in range(4):
            is_base = convert(load(chunk.drawn_bases, (position, at), LANES) == base, np.float32)
            store(scratch.expected, (position, base), is_base)
    for effect in range(BACKGROUND, EFFECTS):
        mean, variance = moments(scratch.totals, effect)
        store(chunk.summary, (effect, at), mean + sqrt(variance) * load(chunk.random, (effect, at), LANES))
    level, level_variance = moments(scratch.totals, BRIGHTNESS)
    level, scale = maximum(level, _DIMMEST), moments(scratch.totals, NOISE)[0]
    freedom = 2 * tables.student_power - tables.channels
    for t in range(len(scratch.sites)):
        bases = load(scratch.expected, 0, QUAD) * 0
        for position in range(max(t - tables.behind, 0), t + tables.ahead + 1):
            bases += load(scratch.expected, position, QUAD) * tap(tables, scratch, t, position)
        signal, data = times(bases, tables.dyes, 0) * presence, load_quad(chunk.light, t, 0, at)
        for k in range(4):
            data -= row(tables.background_axes, 4 * t + k) * load(chunk.summary, (BACKGROUND + k, at), LANES)
        start_covariance(tables, scratch, t, scale, level * level * presence, same(0.0))
        factor_covariance(scratch)
        white_signal, white = whitened(scratch, signal), whitened(scratch, data - signal * level)
        length, excess = total(white_signal * white_signal) + 1e-9, total(white_signal * white)
        variance = 1 / (1 / (level * level * tables.jitter[t] + level_variance) + length)
        distance = maximum(total(white * white) - variance * excess * excess, 0.0)
        weight = (2 * tables.student_power) / (distance + freedom)
        amplitude = level + variance * excess + sqrt(variance / weight) * load(chunk.random, (EFFECTS + t, at), LANES)
        store_quad(chunk.trace, t, SIGNAL, at, signal)
        store_quad(chunk.trace, t, RESIDUAL, at, data - signal * amplitude)
        store(chunk.trace, (t, RATIO, at), 1 + excess / (length * level))
        store(chunk.trace, (t, RATIO_VARIANCE, at), 1 / (length * level * level))
        store(chunk.trace, (t, ROBUST_WEIGHT, at), weight)
