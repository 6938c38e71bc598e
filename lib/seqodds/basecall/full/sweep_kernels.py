"""One sweep over a chunk of clusters, and what it leaves behind."""

import numpy as np

from seqodds.basecall.full.effect_kernels import build_design, fit_effects, hold_out
from seqodds.basecall.full.equalise_kernels import equalise, expected_light, first_guess, read_calls
from seqodds.basecall.full.layout import (
    AMPLITUDE,
    BRIGHTNESS,
    DOUBT,
    DRAWN_BASE,
    ENTROPY,
    EXPECTED_ERRORS,
    EXTRA,
    GAIN_DOUBT,
    LEVEL,
    LEVEL_BEFORE,
    LIT,
    MEASURED,
    RESIDUAL,
    SCALE,
    SIGNAL,
    SKEW,
    SLOPE,
    TAPS,
    VARIANCE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.full.trellis_kernels import backward, forward
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    entropy_bits,
    largest,
    odds_words,
    pack,
    parts,
    quad,
    row,
    same,
    times,
    total,
)
from seqodds.jit import kernel
from seqodds.simd import convert, load, maximum, sqrt, store, where


@kernel
def sweep(
    tables: Tables,
    chunk: Chunk,
    scratch: Scratch,
    messages: np.ndarray,
    is_first: bool,
    is_last: bool,
    is_mixed: bool,
    rounds: int,
) -> None:
    """Refit each cluster's effects and recall its bases, `rounds` times, given its neighbours' last calls.

    `messages` is (all clusters, T) int32. The last sweep writes stored odds, and the others messages.
    """
    for block in range(len(chunk.raw)):
        read_calls(messages, chunk, scratch, block)
        equalise(tables, chunk, scratch, block)
        if is_first:
            first_guess(tables, chunk, scratch, block)
        if is_mixed:
            _runner_up(tables, scratch)
        for _ in range(rounds):
            build_design(tables, chunk, scratch, block, is_mixed)
            fit_effects(tables, chunk, scratch, block, is_mixed)
            hold_out(tables, chunk, scratch, block, is_mixed)
            forward(tables, chunk, scratch, block, is_mixed)
            backward(scratch)
        _write_calls(chunk, scratch, block, is_last)
        _diagnose(tables, chunk, scratch, block)
        if chunk.trace.size:
            _write_trace(tables, chunk, scratch, block)


@kernel(inner=True)
def _runner_up(tables: Tables, scratch: Scratch) -> None:
    """A first guess at a partner's bases: the brightest but one, unless it is far behind."""
    for t in range(len(tables.time)):
        clean, own = load(scratch.clean, t, QUAD), load(scratch.calls, (0, t), QUAD)
        for base in range(4):
            store(scratch.calls, (1, t, base), total(clean * row(tables.dyes, base)))
        fit = load(scratch.calls, (1, t), QUAD)
        store(scratch.held_out, t, where(own >= largest(own), -1e30, fit))
    for t in range(len(tables.time)):
        rivals, own = load(scratch.held_out, t, QUAD), load(scratch.calls, (0, t), QUAD)
        second = convert(rivals >= largest(rivals), np.float32)
        store(scratch.calls, (1, t), second / total(second))


@kernel(inner=True)
def _write_calls(chunk: Chunk, scratch: Scratch, block: int, is_last: bool) -> None:
    at, words = block * LANES, scratch.words
    entropy = errors = same(0.0)
    for t in range(len(words)):
        posterior = load(scratch.calls, (0, t), QUAD)
        if is_last:
            posterior = where(load(scratch.cycle, (MEASURED, t), LANES) > 0, posterior, 0.25)
            entropy += entropy_bits(posterior)
            errors += total(where(posterior < 0.5, posterior, 0.0)) - where(
                largest(posterior) < 0.5, largest(posterior), 0.0
            )
            store(words, t, odds_words(posterior))
        else:
            store(words, t, pack(posterior * 255))
    for lane in range(LANES):
        for t in range(len(words)):
            chunk.words[at + lane, t] = words[t, lane]
    store(chunk.summary, (ENTROPY, at), entropy)
    store(chunk.summary, (EXPECTED_ERRORS, at), errors)


@kernel(inner=True)
def _diagnose(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Evidence that a cycle is dim here, and that a second template lights one rival base at a time."""
    cycle, response, along = scratch.cycle, tables.response, scratch.branches
    reach = tables.unphase.shape[1] // 2
    skew, skew_squared = same(0.0), same(1e-20)
    for t in range(len(tables.time)):
        posterior, level = load(scratch.calls, (0, t), QUAD), load(cycle, (LEVEL, t), LANES)
        before = load(scratch.calls, (0, max(t - 1, 0)), QUAD) * load(cycle, (LEVEL_BEFORE, t), LANES)
        data = load(scratch.held_out, t, QUAD) - times(before, response, t * TAPS + 1)
        residual = data - times(posterior, response, t * TAPS) * level
        for base in range(4):
            direction = row(response, 4 * t * TAPS + base)
            store(along, (0, 0, base), total(data * direction))
            store(along, (0, 1, base), total(direction * direction))
            store(along, (0, 2, base), total(residual * direction))
        length = total(load(along, (0, 1), QUAD) * posterior)
        variance, measured = load(cycle, (VARIANCE, t), LANES), load(cycle, (MEASURED, t), LANES)
        # How far the cluster's level moves per unit of local gain. Bright clusters must not outvote the rest.
        lever = level / maximum(load(cycle, (LIT, t), LANES), 0.05) * (tables.unphase[t, reach] * tables.phase[t, 1])
        weight = measured * lever / (variance + lever * lever * length * (0.01 + tables.jitter[t]))
        store(
            chunk.gain_evidence, (block, t, 0), weight * (total(load(along, (0, 0), QUAD) * posterior) - level * length)
        )
        store(chunk.gain_evidence, (block, t, 1), weight * lever * length)
        rivals = (1 - posterior) * measured
        excess = load(along, (0, 2), QUAD) / sqrt(variance * tables.contrast[t])
        excess -= total(excess * rivals) * (1 / 3)
        cube = total(excess * excess * excess * rivals)
        cube /= 1 + sqrt(cube * cube) * 0.1
        skew, skew_squared = skew + cube, skew_squared + cube * cube
    store(chunk.summary, (SKEW, block * LANES), skew / sqrt(skew_squared))


@kernel(inner=True)
def _write_trace(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    at, cycle, trace, drawn = block * LANES, scratch.cycle, chunk.trace, chunk.drawn_effects
    for t in range(len(tables.time)):
        a, c, g, _ = parts(load(scratch.calls, (0, t), QUAD))
        uniform = load(chunk.random, (len(drawn) + t, at), LANES)
        base = total(convert(quad(a, a + c, a + c + g, same(2.0)) < uniform, np.float32))
        lit = load(cycle, (LIT, t), LANES)
        store(
            scratch.calls, (0, t), convert(quad(same(0.0), same(1.0), same(2.0), same(3.0)) == base, np.float32) * lit
        )
        signal = expected_light(tables, chunk, scratch, block, drawn, t)
        store(scratch.held_out, t, signal)
        for k in range(4):
            store(trace, (t, SIGNAL + k, at), load(scratch.held_out, (t, k), LANES))
            store(
                trace, (t, RESIDUAL + k, at), load(scratch.clean, (t, k), LANES) - load(scratch.held_out, (t, k), LANES)
            )
        level = load(drawn, (BRIGHTNESS, at), LANES) + load(drawn, (SLOPE, at), LANES) * tables.time[t]
        scale = load(chunk.noise, at, LANES) + load(cycle, (EXTRA, t), LANES)
        store(trace, (t, DRAWN_BASE, at), base)
        store(trace, (t, AMPLITUDE, at), level * lit)
        store(trace, (t, SCALE, at), where(load(cycle, (MEASURED, t), LANES) > 0, scale, np.inf))
        store(trace, (t, GAIN_DOUBT, at), load(cycle, (DOUBT, t), LANES) * level * level)
