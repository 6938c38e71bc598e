"""The second template of the trellis: a mate in the next lane, or a partner in the same cluster."""

from seqodds.basecall.linear.effect_kernels import whitened_residual
from seqodds.basecall.linear.layout import (
    BRIGHTNESS,
    DIMMEST,
    FIRST_OTHER,
    PARTNER_COVARIANCE,
    PINNED,
    SLOPE,
    TAPS,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.quads import (
    LANES,
    QUAD,
    choose_largest,
    row,
    same,
    total,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import any_lane, load, maximum, store, swap_neighbours, where


@kernel(inner=True)
def follow_mate(chunk: Chunk, scratch: Scratch, block: int) -> bool:
    """The light expected from a mate follows its latest brightness. True if any calls were changed."""
    at = block * LANES
    own, lent = load(chunk.effects, (BRIGHTNESS, at), LANES), load(chunk.effects, (FIRST_OTHER, at), LANES)
    # If each takes more light from the other than from itself, they have one another's templates.
    is_crossed = maximum(lent, 0.0) * maximum(swap_neighbours(lent), 0.0) > maximum(own, DIMMEST) * maximum(
        swap_neighbours(own), DIMMEST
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
def decay_together(chunk: Chunk, block: int) -> None:
    at = block * LANES
    store(
        chunk.prior_mean, (SLOPE, at), load(chunk.effects, (BRIGHTNESS, at), LANES) * load(chunk.drift, (0, at), LANES)
    )
    store(chunk.prior_precision, (SLOPE, at), same(PINNED))


@kernel(inner=True)
def guess_partner(tables: Tables, chunk: Chunk, scratch: Scratch, block: int) -> None:
    """Start a second template at whichever base best explains what the first leaves over."""
    for t in range(len(tables.time)):
        residual = whitened_residual(scratch.design, chunk.effects, block * LANES, FIRST_OTHER + chunk.others[block], t)
        for base in range(4):
            store(scratch.calls, (1, t, base), total(residual * row(tables.response, 4 * t * TAPS + base)))
        store(scratch.cycle, (PARTNER_COVARIANCE, t), same(0.0))
        store(scratch.calls, (1, t), choose_largest(load(scratch.calls, (1, t), QUAD)))
