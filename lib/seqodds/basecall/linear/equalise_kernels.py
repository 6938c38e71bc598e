"""From a block's raw intensities to dye amounts per base position: undo the tile's linear map."""

import numpy as np

from seqodds.basecall.lanes import rows_to_lanes
from seqodds.basecall.linear.layout import (
    BRIGHTNESS,
    FIRST_OTHER,
    GAIN,
    GAIN_VARIANCE,
    LOCAL_GAIN,
    LOCAL_GAIN_VARIANCE,
    MEASURED,
    OBSERVED,
    PAIRED,
    SLOPE,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.optics import BRIGHTEST
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    choose_largest,
    is_measured,
    largest,
    quad,
    row,
    same,
    times,
    total,
    unpack,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, any_lane, load, maximum, minimum, store, swap_neighbours


@kernel(inner=True)
def read_calls(messages: np.ndarray, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Fetch the last sweep's probabilities for the block's clusters and their neighbours."""
    words, calls = scratch.words, scratch.calls
    for source in range(1 + chunk.others[block]):
        rows_to_lanes(messages, chunk.sources[source], block * LANES, words)
        for t in range(len(words)):
            root = unpack(load(words, t, LANES)) * (1 / 255)
            store(calls, (source, t), root * root * (1 / maximum(total(root * root), 0.5)))


@kernel(inner=True)
def expected_light(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, effects: np.ndarray, t: int) -> Vec:
    """Dye amounts at base position t, from the cluster and the other templates."""
    at, time = block * LANES, tables.time[t]
    level = load(effects, (BRIGHTNESS, at), LANES) + load(effects, (SLOPE, at), LANES) * time
    bases = load(scratch.calls, (0, t), QUAD) * level
    for source in range(1, 1 + chunk.others[block]):
        level = load(effects, (FIRST_OTHER - 1 + source, at), LANES) * (
            1 + load(chunk.drift, (source, at), LANES) * time
        )
        bases += load(scratch.calls, (source, t), QUAD) * level
    return times(bases, tables.dyes, 0)


@kernel(inner=True)
def equalise(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Fill `scratch.clean`. Light lost to a dim or missing cycle is first made up from the last calls, so that
    undoing the phasing does not spread the hole; what that adds at the cycle itself is then taken back."""
    cycles, band = tables.unphase.shape
    at, reach, light, cycle = block * LANES, band // 2, scratch.light, scratch.cycle
    zero = quad(same(0.0), same(0.0), same(0.0), same(0.0))
    so_far = previous = zero
    for t in range(cycles):
        raw = load(chunk.raw, (block, t), QUAD)
        gain = measured = is_measured(raw) * tables.has_image[t]
        gain_variance = same(0.0)
        if tables.fault_row[t] >= 0:
            gain = measured * load(chunk.faults, (tables.fault_row[t], LOCAL_GAIN, at), LANES)
            gain_variance = load(chunk.faults, (tables.fault_row[t], LOCAL_GAIN_VARIANCE, at), LANES)
        left_over = row(tables.build_up, t) * so_far + row(tables.carry_over, t) * previous
        seen = minimum(maximum(times(raw - row(tables.offset, t), tables.unmix, t), -BRIGHTEST), BRIGHTEST)
        previous = seen * measured - left_over * gain
        if any_lane(gain != 1):
            for s in range(max(t - 1, 0), min(t + 2, cycles)):
                share = (1 - gain) * tables.phase[t, s - t + 1]
                previous += expected_light(tables, chunk, scratch, block, chunk.effects, s) * share
        so_far += previous
        store(light, t + reach, previous)
        store(cycle, (MEASURED, t), measured)
        store(cycle, (GAIN, t), gain)
        store(cycle, (GAIN_VARIANCE, t), gain_variance)
    brightness, slope = load(chunk.effects, (BRIGHTNESS, at), LANES), load(chunk.effects, (SLOPE, at), LANES)
    for t in range(cycles):
        clean = zero
        for k in range(band):
            clean += load(light, t + k, QUAD) * tables.unphase[t, k]
        made_up = minimum((1 - load(cycle, (GAIN, t), LANES)) * (tables.unphase[t, reach] * tables.phase[t, 1]), 1.0)
        own = times(load(scratch.calls, (0, t), QUAD), tables.dyes, 0) * (brightness + slope * tables.time[t])
        store(scratch.clean, t, clean - own * made_up)
        store(cycle, (OBSERVED, t), 1 - made_up)


@kernel(inner=True)
def first_guess(tables: Tables, chunk: Chunk, scratch: Scratch, block: int, mode: int) -> None:
    """A brightness, and the nearest base in each cycle, from no calls of the cluster's own.

    Mates are first unmixed from each other, or both would follow the brighter one's template.
    """
    at = block * LANES
    share = load(chunk.mate_share, at, LANES) * (mode == PAIRED)
    sums, squares = same(1e-20), same(0.0)
    store(chunk.effects, (BRIGHTNESS, at), same(0.0))
    store(chunk.effects, (SLOPE, at), same(0.0))
    store(chunk.effects, (FIRST_OTHER, at), same(0.0))
    for t in range(len(tables.time)):
        alone = load(scratch.clean, t, QUAD) - expected_light(tables, chunk, scratch, block, chunk.effects, t)
        alone = (alone - swap_neighbours(alone) * share) / (1 - share * share)
        store(scratch.held_out, t, alone)
        peak = maximum(largest(alone), 0.0)
        sums, squares = sums + peak, squares + peak * peak
    brightness = squares / sums
    store(chunk.effects, (BRIGHTNESS, at), brightness)
    store(chunk.effects, (FIRST_OTHER, at), swap_neighbours(brightness) * share)
    for t in range(len(tables.time)):
        clean = load(scratch.held_out, t, QUAD)
        for base in range(4):
            gap = clean - row(tables.dyes, base) * brightness
            store(scratch.calls, (0, t, base), 0 - total(gap * gap))
        store(scratch.calls, (0, t), choose_largest(load(scratch.calls, (0, t), QUAD)))
        store(scratch.calls, (1, t), swap_neighbours(load(scratch.calls, (0, t), QUAD)))
