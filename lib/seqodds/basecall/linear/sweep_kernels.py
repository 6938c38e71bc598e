"""One sweep over a chunk of clusters."""

import numpy as np

from seqodds.basecall.linear.effect_kernels import build_design, fit_effects, hold_out, whiten_calls
from seqodds.basecall.linear.equalise_kernels import equalise, first_guess, read_calls
from seqodds.basecall.linear.layout import (
    ALONE,
    MIXED,
    PAIRED,
    Chunk,
    Scratch,
    Tables,
)
from seqodds.basecall.linear.partner_kernels import decay_together, follow_mate, guess_partner
from seqodds.basecall.linear.result_kernels import diagnose, write_calls, write_trace
from seqodds.basecall.linear.trellis_kernels import backward, forward
from seqodds.kernels.jit import kernel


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
            guess_partner(tables, chunk, scratch, block)
        for left in range(rounds, 0, -1):
            have_changed = left < rounds or mode == MIXED
            if mode == PAIRED:
                have_changed |= follow_mate(chunk, scratch, block)
            elif mode == MIXED:
                decay_together(chunk, block)
            if have_changed:
                whiten_calls(tables, chunk, scratch, block, 1 if mode == ALONE else 2)
            fit_effects(tables, chunk, scratch, block, mode)
            hold_out(tables, chunk, scratch, block, mode, left == 1)
            forward(tables, chunk, scratch, block, mode, tables.frequencies[int(is_last and left == 1)])
            backward(tables, chunk, scratch, block)
        write_calls(tables, chunk, scratch, block, is_last)
        diagnose(tables, chunk, scratch, block)
        if chunk.trace.size:
            write_trace(tables, chunk, scratch, block)
