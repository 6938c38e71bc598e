"""What a sweep leaves behind: calls, evidence of faults, and a draw to learn from."""

import numpy as np

from seqodds.basecall.linear.equalise_kernels import expected_light
from seqodds.basecall.linear.layout import (
    AMPLITUDE,
    BRIGHTNESS,
    DIMMEST,
    DRAWN_BASE,
    EXPECTED_ERRORS,
    FIRST_OTHER,
    GAIN_VARIANCE,
    INFORMATION,
    INTERFERENCE,
    LEVEL,
    LEVEL_BEFORE,
    LOCAL_VARIANCE,
    MEASURED,
    OBSERVED,
    OTHERS_VARIANCE,
    PARTNER_LEVEL,
    RESIDUAL,
    SCALE,
    SCORE,
    SIGNAL,
    SKEW,
    SLOPE,
    TAPS,
    VARIANCE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.linear.trellis_kernels import draw_bases
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    largest,
    odds_words,
    pack,
    quad,
    row,
    same,
    store_quad,
    times,
    total,
)
from seqodds.basecall.tempering import COINCIDENT_FROM, COINCIDENT_SLOPE, OUTSHONE_FROM, OUTSHONE_TEMPERING
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import absolute, load, maximum, minimum, sqrt, store, where

_DATA, _LENGTH, _RESIDUAL = range(3)  # rows of Scratch.projections
_GAIN_JITTER = 0.01  # relative variance of any cluster's light, however little noise it has
_CUBE_DAMPING = 0.1  # bounds one cycle's part in the skew, so that a single outlier is no second template


@kernel(inner=True)
def write_calls(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, is_last: bool) -> None:
    at, words = block * LANES, scratch.words
    errors = borrowed = same(0.0)
    for source in range(chunk.others[block]):
        borrowed += absolute(load(chunk.effects, (FIRST_OTHER + source, at), LANES))
    outshone = borrowed / maximum(load(chunk.effects, (BRIGHTNESS, at), LANES), DIMMEST) - OUTSHONE_FROM
    tempering = minimum(maximum(outshone, 0.0), 1.0) * OUTSHONE_TEMPERING + tables.tempering
    mistaken = maximum(load(chunk.mate_share, at, LANES) - COINCIDENT_FROM, 0.0) * COINCIDENT_SLOPE
    for t in range(len(words)):
        posterior = load(scratch.calls, (0, t), QUAD)
        if is_last and chunk.others[block]:
            posterior += (load(scratch.calls, (1, t), QUAD) - posterior) * mistaken
        posterior = where(load(scratch.cycle, (MEASURED, t), LANES) > 0, posterior, 0.25)
        errors += 1 - largest(posterior)
        if is_last:
            store(words, t, odds_words(posterior, tempering))
        else:
            store(words, t, pack(sqrt(posterior) * 255))
    for lane in range(LANES):
        for t in range(len(words)):
            chunk.words[at + lane, t] = words[t, lane]
    store(chunk.summary, (EXPECTED_ERRORS, at), errors)


@kernel(inner=True)
def diagnose(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Evidence that a cycle is dim here, and that a second template lights one rival base at a time."""
    cycle, response, along = scratch.cycle, tables.response, scratch.projections
    reach = tables.unphase.shape[1] // 2
    skew, skew_squared = same(0.0), same(1e-20)
    for t in range(len(tables.time)):
        posterior, level = load(scratch.calls, (0, t), QUAD), load(cycle, (LEVEL, t), LANES)
        before = load(scratch.calls, (0, max(t - 1, 0)), QUAD) * load(cycle, (LEVEL_BEFORE, t), LANES)
        data = load(scratch.held_out, t, QUAD) - times(before, response, t * TAPS + 1)
        data -= times(load(scratch.calls, (1, t), QUAD), response, t * TAPS) * load(cycle, (PARTNER_LEVEL, t), LANES)
        residual = data - times(posterior, response, t * TAPS) * level
        for base in range(4):
            direction = row(response, 4 * t * TAPS + base)
            store(along, (_DATA, base), total(data * direction))
            store(along, (_LENGTH, base), total(direction * direction))
            store(along, (_RESIDUAL, base), total(residual * direction))
        length = total(load(along, _LENGTH, QUAD) * posterior)
        variance, measured = load(cycle, (VARIANCE, t), LANES), load(cycle, (MEASURED, t), LANES)
        # How far the cluster's level moves per unit of local gain. Bright clusters must not outvote the rest.
        sensitivity = (
            level
            / maximum(load(cycle, (OBSERVED, t), LANES), DIMMEST)
            * (tables.unphase[t, reach] * tables.phase[t, 1])
        )
        weight = (
            measured
            * sensitivity
            / (variance + sensitivity * sensitivity * (length * _GAIN_JITTER + variance * tables.mean_gamma[t]))
        )
        if chunk.gain_evidence.size:
            store(
                chunk.gain_evidence,
                (block, t, SCORE),
                weight * (total(load(along, _DATA, QUAD) * posterior) - level * length),
            )
            store(chunk.gain_evidence, (block, t, INFORMATION), weight * sensitivity * length)
        rivals = (1 - posterior) * measured
        excess = load(along, _RESIDUAL, QUAD) / sqrt(variance * tables.contrast[t])
        excess -= total(excess * rivals) * (1 / 3)
        cube = total(excess * excess * excess * rivals)
        cube /= 1 + sqrt(cube * cube) * _CUBE_DAMPING
        skew, skew_squared = skew + cube, skew_squared + cube * cube
    store(chunk.summary, (SKEW, block * LANES), skew / sqrt(skew_squared))


@kernel(inner=True)
def write_trace(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    at, cycle, trace, drawn = block * LANES, scratch.cycle, chunk.trace, chunk.drawn_effects
    draw_bases(chunk, scratch, block)
    for t in range(len(tables.time)):
        is_base, observed = load(scratch.calls, (0, t), QUAD), load(cycle, (OBSERVED, t), LANES)
        base = total(is_base * quad(same(0.0), same(1.0), same(2.0), same(3.0)))
        store(scratch.calls, (0, t), is_base * observed)
        signal = expected_light(tables, chunk, scratch, block, drawn, t)
        store_quad(trace, t, SIGNAL, at, signal)
        store_quad(trace, t, RESIDUAL, at, load(scratch.clean, t, QUAD) - signal)
        level = load(drawn, (BRIGHTNESS, at), LANES) + load(drawn, (SLOPE, at), LANES) * tables.time[t]
        scale = load(chunk.noise, at, LANES)
        store(trace, (t, DRAWN_BASE, at), base)
        store(trace, (t, AMPLITUDE, at), level * observed)
        store(trace, (t, SCALE, at), where(load(cycle, (MEASURED, t), LANES) > 0, scale, np.inf))
        store(trace, (t, OTHERS_VARIANCE, at), load(cycle, (INTERFERENCE, t), LANES))
        store(trace, (t, LOCAL_VARIANCE, at), load(cycle, (GAIN_VARIANCE, t), LANES) * level * level)
