"""Which base positions a cycle's branches should name."""

from typing import NamedTuple

import numpy as np

from seqodds.basecall.lanes import spread_sample

_PAST_COST = 0.15  # a base behind the branches is mostly known; one ahead of them is all noise
_TOLERANCE = 0.08  # of the noise variance: what bases outside the branches may add, before the state is widened
_SPAN = 64  # positions around the cycle, half of them on each side
_NEGLIGIBLE = 1e-3  # share of the strands
_SAMPLE = 8


class Window(NamedTuple):
    newest: np.ndarray
    memory: int
    behind: int
    ahead: int
    purity: np.ndarray  # (T,) the chance that two strands stand at one position


def choose_window(rates: np.ndarray, noise: np.ndarray, longest_memory: int) -> Window:
    """From the clusters' (T, 2, n) rates, and each cycle's noise variance."""
    cycles, half = len(rates), _SPAN // 2
    if rates.shape[2] > _SAMPLE:
        rates = rates[:, :, [*spread_sample(rates.shape[2], _SAMPLE), *rates.sum(axis=0).argmax(axis=1)]]
    lag, lead = rates[..., None].astype(float).transpose(1, 0, 2, 3)
    turn = np.exp(-2j * np.pi * np.arange(half + 1) / _SPAN)
    shares = np.roll(np.fft.irfft(np.cumprod(1 - lag - lead + lag / turn + lead * turn, axis=0), _SPAN), half, axis=2)
    offset = np.arange(_SPAN) - half
    shares *= (offset + np.arange(cycles)[:, None] >= 0)[:, None]
    reached = offset[np.abs(shares).max(axis=(0, 1)) > _NEGLIGIBLE]
    behind, ahead = max(1, -reached.min(initial=0)), max(1, reached.max(initial=0))
    up_to = np.cumsum((shares**2).mean(axis=1), axis=1)
    for memory in range(longest_memory + 1):
        cost = up_to[:, -1:] - up_to
        cost[:, memory + 1 :] += _PAST_COST * up_to[:, : -memory - 1]
        cost = cost[:, half - behind : half + ahead + 1]
        if np.mean(np.minimum(cost.min(axis=1) / noise, 1)) < _TOLERANCE:
            break
    newest = np.maximum.accumulate((np.arange(cycles) - behind + cost.argmin(axis=1)).clip(0))
    return Window(newest, memory, int(behind), int(ahead), up_to[:, -1])
