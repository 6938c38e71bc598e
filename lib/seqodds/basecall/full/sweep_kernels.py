"""One sweep over a chunk of clusters, and what it leaves behind."""

import numpy as np

from seqodds.basecall.full.effect_kernels import build_design, fit_effects, hold_out, whiten_calls, whitened_residual
from seqodds.basecall.full.equalise_kernels import equalise, expected_light, first_guess, read_calls
from seqodds.basecall.full.layout import (
    ALONE,
    AMPLITUDE,
    BRIGHTNESS,
    DOUBT,
    DRAWN_BASE,
    ENTROPY,
    EXPECTED_ERRORS,
    EXTRA,
    FIRST_OTHER,
    GAIN_DOUBT,
    LEVEL,
    LEVEL_BEFORE,
    LIT,
    MEASURED,
    MIXED,
    OTHERS_DOUBT,
    PAIRED,
    PARTNER_LEVEL,
    RESIDUAL,
    SCALE,
    SIGNAL,
    SKEW,
    SLOPE,
    SWAP_DOUBT,
    TAPS,
    VARIANCE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.full.trellis_kernels import backward, draw_bases, forward
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    choose_largest,
    entropy_bits,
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
from seqodds.jit import kernel
from seqodds.simd import absolute, any_lane, load, maximum, minimum, sqrt, store, swap_neighbours, where


@kernel
def sweep(
    tables: Tables,
    chunk: Chunk,
    scratch: Scratch,
    messages: np.ndarray,
    is_first: bool,
    is_last: bool,
    mode: int,
    rounds: int,
) -> None:
    """Refit each cluster's effects and recall its bases, `rounds` times, given its neighbours' last calls.

    `messages` is (all clusters, T) int32. The last sweep writes stored odds, and the others messages.
    """
    for block in range(len(chunk.raw)):
        read_calls(messages, chunk, scratch, block)
        equalise(tables, chunk, scratch, block)
        if is_first:
            first_guess(tables, chunk, scratch, block, mode)
        build_design(tables, chunk, scratch, block, mode)
        if mode == MIXED:
            _guess_partner(tables, chunk, scratch, block)
        for left in range(rounds, 0, -1):
            have_changed = left < rounds or mode == MIXED
            if mode == PAIRED:
                have_changed |= _follow_mate(chunk, scratch, block)
            elif mode == MIXED:
                _decay_together(chunk, block)
            if have_changed:
                whiten_calls(tables, chunk, scratch, block, 1 if mode == ALONE else 2)
            fit_effects(tables, chunk, scratch, block, mode)
            hold_out(tables, chunk, scratch, block, mode, left == 1)
            forward(tables, chunk, scratch, block, mode, tables.frequencies[int(is_last and left == 1)])
            backward(tables, chunk, scratch, block)
        _write_calls(tables, chunk, scratch, block, is_last)
        if is_last or chunk.gain_evidence.size or chunk.trace.size:
            _diagnose(tables, chunk, scratch, block)
        if chunk.trace.size:
            _write_trace(tables, chunk, scratch, block)


@kernel(inner=True)
def _follow_mate(chunk: Chunk, scratch: Scratch, block: int) -> bool:
    """The light expected from a mate follows its latest brightness. True if any calls were changed."""
    at = block * LANES
    own, lent = load(chunk.effects, (BRIGHTNESS, at), LANES), load(chunk.effects, (FIRST_OTHER, at), LANES)
    # If each takes more light from the other than from itself, they have one another's templates.
    is_crossed = maximum(lent, 0.0) * maximum(swap_neighbours(lent), 0.0) > maximum(own, 0.05) * maximum(
        swap_neighbours(own), 0.05
    )
    if any_lane(is_crossed):
        store(chunk.effects, (BRIGHTNESS, at), where(is_crossed, lent, own))
        store(chunk.effects, (FIRST_OTHER, at), where(is_crossed, own, lent))
        for t in range(len(scratch.words)):
            first, second = load(scratch.calls, (0, t), QUAD), load(scratch.calls, (1, t), QUAD)
            store(scratch.calls, (0, t), where(is_crossed, second, first))
            store(scratch.calls, (1, t), where(is_crossed, first, second))
    light = maximum(swap_neighbours(load(chunk.effects, (BRIGHTNESS, at), LANES)), 0.0)
    store(chunk.prior_mean, (FIRST_OTHER, at), light * load(chunk.mate_share, at, LANES))
    return any_lane(is_crossed)


@kernel(inner=True)
def _decay_together(chunk: Chunk, block: int) -> None:
    at = block * LANES
    store(
        chunk.prior_mean, (SLOPE, at), load(chunk.effects, (BRIGHTNESS, at), LANES) * load(chunk.drift, (0, at), LANES)
    )
    store(chunk.prior_precision, (SLOPE, at), same(1e6))


@kernel(inner=True)
def _guess_partner(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Start a second template at whichever base best explains what the first leaves over."""
    for t in range(len(tables.time)):
        residual = whitened_residual(scratch.design, chunk.effects, block * LANES, FIRST_OTHER + chunk.others[block], t)
        for base in range(4):
            store(scratch.calls, (1, t, base), total(residual * row(tables.response, 4 * t * TAPS + base)))
        store(scratch.cycle, (SWAP_DOUBT, t), same(0.0))
        store(scratch.calls, (1, t), choose_largest(load(scratch.calls, (1, t), QUAD)))


@kernel(inner=True)
def _write_calls(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, is_last: bool) -> None:
    at, words = block * LANES, scratch.words
    entropy = errors = borrowed = same(0.0)
    for source in range(chunk.others[block]):
        borrowed += absolute(load(chunk.effects, (FIRST_OTHER + source, at), LANES))
    # Where neighbours outshine a cluster, three or more can trade bases, which calling them in pairs cannot see.
    outshone = borrowed / maximum(load(chunk.effects, (BRIGHTNESS, at), LANES), 0.05) - 0.7
    caution = minimum(maximum(outshone, 0.0), 1.0) * 0.5 + tables.caution
    # Two clusters that all but coincide may have been taken for each other.
    mistaken = maximum(load(chunk.mate_share, at, LANES) - 0.62, 0.0) * 0.12
    for t in range(len(words)):
        posterior = load(scratch.calls, (0, t), QUAD)
        if is_last and chunk.others[block]:
            posterior += (load(scratch.calls, (1, t), QUAD) - posterior) * mistaken
        posterior = where(load(scratch.cycle, (MEASURED, t), LANES) > 0, posterior, 0.25)
        likeliest = largest(posterior)
        errors += total(where(posterior < 0.5, posterior, 0.0)) - where(likeliest < 0.5, likeliest, 0.0)
        if is_last:
            entropy += entropy_bits(posterior)
            store(words, t, odds_words(posterior, caution))
        else:
            store(words, t, pack(sqrt(posterior) * 255))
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
        data -= times(load(scratch.calls, (1, t), QUAD), response, t * TAPS) * load(cycle, (PARTNER_LEVEL, t), LANES)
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
        weight = measured * lever / (variance + lever * lever * (length * 0.01 + variance * tables.mean_swell[t]))
        if chunk.gain_evidence.size:
            store(
                chunk.gain_evidence,
                (block, t, 0),
                weight * (total(load(along, (0, 0), QUAD) * posterior) - level * length),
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
    draw_bases(chunk, scratch, block)
    for t in range(len(tables.time)):
        is_base, lit = load(scratch.calls, (0, t), QUAD), load(cycle, (LIT, t), LANES)
        base = total(is_base * quad(same(0.0), same(1.0), same(2.0), same(3.0)))
        store(scratch.calls, (0, t), is_base * lit)
        signal = expected_light(tables, chunk, scratch, block, drawn, t)
        store_quad(trace, t, SIGNAL, at, signal)
        store_quad(trace, t, RESIDUAL, at, load(scratch.clean, t, QUAD) - signal)
        level = load(drawn, (BRIGHTNESS, at), LANES) + load(drawn, (SLOPE, at), LANES) * tables.time[t]
        scale = load(chunk.noise, at, LANES)
        store(trace, (t, DRAWN_BASE, at), base)
        store(trace, (t, AMPLITUDE, at), level * lit)
        store(trace, (t, SCALE, at), where(load(cycle, (MEASURED, t), LANES) > 0, scale, np.inf))
        store(trace, (t, OTHERS_DOUBT, at), load(cycle, (EXTRA, t), LANES))
        store(trace, (t, GAIN_DOUBT, at), load(cycle, (DOUBT, t), LANES) * level * level)
