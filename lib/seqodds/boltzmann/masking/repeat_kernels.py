"""Forward and backward through the model of `repeats`, with one period in each vector lane.

Emissions are odds against the background. `padded` has `reach` letters that match nothing before the sequence, so
that the letters one to `reach` places back lie side by side.
"""

import math
from typing import NamedTuple

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, load, splat, store, where, window

LANES = 16
_NO_LETTER = 255
_RESCALE_ABOVE, _RESCALE_BELOW = 1e8, 1e-8


class RepeatModel(NamedTuple):
    """Each group of tandem states has LANES consecutive periods, the longest first."""

    longest_periods: np.ndarray  # (groups,)
    fidelities: np.ndarray  # (groups,) float32: the chance that a letter is copied from one period back
    entries: np.ndarray  # (groups, LANES) float32: from the background, at each letter
    bias_entry: float
    bias_memory: float  # letters over which the biased state's counts decay by a factor of e
    bias_prior: float  # letters of the background that are added to those counts
    leave: float  # from any state to the background


@kernel(fast=True)
def background_posteriors(codes: np.ndarray, frequencies: np.ndarray, model: RepeatModel, out: np.ndarray) -> float:
    """Fill `out` with the probability that each letter is in no repeat, and return ln of the sequence's odds."""
    reach, count = model.longest_periods.max(), len(codes)
    padded = np.empty(reach + count, np.uint8)
    for i in range(len(padded)):
        padded[i] = _NO_LETTER if i < reach else codes[i - reach]
    rarity, bias, scales = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    _biased_odds(codes, frequencies, model, np.zeros(len(frequencies)), rarity, bias)
    tandem, scratch = np.zeros(model.entries.shape, np.float32), np.empty(2, np.float32)
    leave, stay, bias_entry = np.float32(model.leave), np.float32(1 - model.leave), np.float32(model.bias_entry)
    remain = np.float32(1 - model.bias_entry - model.entries.sum())
    zero, one = np.float32(0), np.float32(1)

    plain, biased, inside, scale, log_odds = one, zero, zero, one, 0.0
    for i in range(count):
        summed, entering, staying = splat(0, np.float32, LANES), plain * scale, stay * scale
        for group in range(len(tandem)):
            arriving = load(tandem, group, LANES) * staying + load(model.entries, group, LANES) * entering
            here = arriving * _copy_odds(padded, reach + i, rarity[i], model, group)
            store(tandem, group, here)
            summed = summed + here
        biased = (biased * staying + bias_entry * entering) * bias[i]
        plain, inside = entering * remain + inside * scale * leave, _sum(summed, scratch) + biased
        out[i], scales[i], scale = plain, scale, one
        if not _RESCALE_BELOW < plain + inside < _RESCALE_ABOVE:
            scale = one / (plain + inside)
            log_odds -= math.log(scale)

    log_odds += math.log((plain + inside) * scale)
    plain = biased = one / (plain + inside)
    for group in range(len(tandem)):
        store(tandem, group, splat(plain, np.float32, LANES))
    for i in range(count - 1, -1, -1):
        out[i] *= plain
        summed, leaving, staying = splat(0, np.float32, LANES), leave * plain * scales[i], stay * scales[i]
        for group in range(len(tandem)):
            emitted = load(tandem, group, LANES) * _copy_odds(padded, reach + i, rarity[i], model, group)
            store(tandem, group, emitted * staying + leaving)
            summed = summed + emitted * load(model.entries, group, LANES)
        biased *= bias[i]
        plain, biased = (
            (plain * remain + _sum(summed, scratch) + biased * bias_entry) * scales[i],
            biased * staying + leaving,
        )
    return log_odds


@kernel(inner=True, fast=True)
def _biased_odds(
    codes: np.ndarray,
    frequencies: np.ndarray,
    model: RepeatModel,
    counts: np.ndarray,
    rarity: np.ndarray,
    bias: np.ndarray,
) -> None:
    """Counts decay by giving each new letter a greater `weight`."""
    growth, weight, total = math.exp(1 / model.bias_memory), 1.0, 0.0
    for i in range(len(codes)):
        letter, prior = codes[i], model.bias_prior * weight
        rarity[i] = 1 / frequencies[letter]
        bias[i] = (counts[letter] * rarity[i] + prior) / (total + prior)
        weight *= growth
        counts[letter] += weight
        total += weight
        if weight > _RESCALE_ABOVE:
            for other in range(len(counts)):
                counts[other] /= weight
            total, weight = total / weight, 1.0


@kernel(inline=True)
def _copy_odds(padded: np.ndarray, place: int, rarity: np.float32, model: RepeatModel, group: int) -> Vec:
    fidelity = model.fidelities[group]
    otherwise = splat(np.float32(1) - fidelity, np.float32, LANES)
    is_copy = load(padded, place - model.longest_periods[group], LANES) == padded[place]
    return where(is_copy, otherwise + fidelity * rarity, otherwise)


@kernel(inline=True)
def _sum(x: Vec, scratch: np.ndarray) -> np.float32:
    eight = window(x, 0, 8) + window(x, 8, 8)
    four = window(eight, 0, 4) + window(eight, 4, 4)
    store(scratch, 0, window(four, 0, 2) + window(four, 2, 2))
    return scratch[0] + scratch[1]
