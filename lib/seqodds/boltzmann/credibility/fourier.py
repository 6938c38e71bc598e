"""The Fourier transform approach, on a window no wider than the distribution needs.

The characteristic function at the `size`-th roots of unity gives the distribution of D modulo `size`. Its values at
a few lower angles say where the window lies, and bound what was folded into it from outside. The window doubles,
keeping the values it has, until that bound is small. docs/credibility-method.md has the proof.
"""

import math
from collections.abc import Iterable

import numpy as np

from seqodds.boltzmann.credibility.distribution import Distribution, check_level
from seqodds.boltzmann.credibility.protocol import Differences
from seqodds.errors import InputError
from seqodds.threads import ordered_map, spans

TOLERANCE = 2e-7  # with twice as much left out by a model, the error stays below one in a million
MOST_WORK = 4e12  # cells × angles
_SMALL_WORK = 500_000  # below this, choosing a window costs more than it saves
_FIRST_WIDTH = 12  # standard deviations
_NOISE = 1e-13  # the rounding error of a transformed probability
_TAIL_SHARE = 1000  # the error is at most one part in this many of the tail that a level cuts off


def tolerance_for(levels: Iterable[float]) -> float:
    """An error that is small beside the smallest tail that a level cuts off."""
    levels = list(levels)
    for level in levels:
        check_level(level)
    return min([TOLERANCE, *(min(level, 1 - level) / _TAIL_SHARE for level in levels)])


def difference_distribution(
    model: Differences, tolerance: float = TOLERANCE, threads: int | None = None
) -> Distribution:
    """The exact distribution, but for what the model left out and at most `tolerance` of aliasing."""
    support = model.largest + 1
    size, slowest, slow_value = support, math.pi / support, 0j
    if model.cells * support > 2 * _SMALL_WORK:
        total, slow_value = _evaluate(model, np.array([0, slowest]), threads)
        slow_value /= total.real
        deviation = math.sqrt(max(-2 * math.log(max(abs(slow_value), _NOISE)), 0)) / slowest
        size = _first_size(deviation, support)

    if size >= support:
        values = _evaluate(model, np.arange(size // 2 + 1) * (2 * np.pi / size), threads)
        return _tidy(0, np.fft.irfft(values.conj() / values[0].real, size), abs(1 - values[0].real))

    values = np.empty(0, complex)
    while True:
        # The upper half of the roots mirrors the lower, and after a doubling every other value is known.
        known, values = values, np.empty(size // 2 + 1, complex)
        new = np.arange(1, len(values), 2) if len(known) else np.arange(len(values))
        periods = size * 2 ** np.arange(1, math.ceil(math.log2(support / size)) + 1)
        found = _evaluate(model, 2 * np.pi * np.concatenate([new / size, 1 / periods]), threads)
        values[: 2 * len(known) : 2][: len(known)] = known
        values[new] = found[: len(new)]
        total = values[0].real
        folded = np.fft.irfft(values.conj() / total, size)
        if size >= support:
            return _tidy(0, folded[:support], abs(1 - total))
        first = _place_window(folded, support, slowest, slow_value)
        window = np.roll(folded, -first)
        aliased = _aliasing_bound(window, first, periods, found[len(new) :] / total)
        if aliased <= tolerance:
            return _tidy(first, window, abs(1 - total) + aliased)
        size *= 2


def _evaluate(model: Differences, angles: np.ndarray, threads: int | None) -> np.ndarray:
    work = model.cells * len(angles)
    if work > MOST_WORK:
        raise InputError(
            f"the ensemble is too diffuse: its distribution needs {work:.1e} steps, past the limit of {MOST_WORK:.0e}; "
            "use shorter sequences or a lower temperature"
        )
    if len(angles) <= model.batch:
        return np.asarray(model.characteristic(angles))
    batches = [angles[span] for span in spans(len(angles), model.batch)]
    threads = threads if work > _SMALL_WORK else 1
    return np.concatenate(list(ordered_map(model.characteristic, batches, threads)))


def _first_size(deviation: float, support: int) -> int:
    size = 16 * math.ceil(_FIRST_WIDTH * deviation / 16 + 1)
    return support if size >= support else min(size, (support + 1) // 2)


def _place_window(folded: np.ndarray, support: int, angle: float, value: complex) -> int:
    """The start of the window that best reproduces `value`, at an angle too low to be aliased."""
    size = len(folded)
    terms = np.resize(folded, support) * np.exp(1j * angle * np.arange(support))
    sums = np.concatenate([[0], np.cumsum(terms)])
    return int(np.argmin(np.abs(sums[size:] - sums[:-size] - value)))


def _aliasing_bound(window: np.ndarray, first: int, periods: np.ndarray, values: np.ndarray) -> float:
    """At most this much probability lies outside the window. `values` are at 2π / `periods`: 2, 4, ... windows.

    Folding moves probability toward the window's centre, so it can only raise the mean of a cosine that peaks there.
    Each period reveals what was moved by an odd multiple of half of it.
    """
    size = len(window)
    angles = 2 * np.pi / periods
    half = (size - 1) / 2
    true_cosines = (values * np.exp(-1j * angles * (first + half))).real
    rise = np.maximum(np.cos(np.outer(angles, np.arange(size) - half)) @ window - true_cosines, 0)
    far = np.sum(rise[1:] / (2 * np.cos(angles[1:] * half)))
    # The first cosine is near zero at the window's edges, so what landed there is counted as it stands.
    margins = np.arange(size // 2)
    at_edges = np.concatenate([[0], np.cumsum(np.abs(window + window[::-1]))])[margins]
    return float(far + np.min(at_edges + rise[0] / (2 * np.cos(angles[0] * (half - margins)))))


def _tidy(first: int, probabilities: np.ndarray, error: float) -> Distribution:
    """Clear the rounding noise, which is of either sign, and trim the empty ends."""
    floor = max(_NOISE, -4 * probabilities.min())
    kept = np.where(probabilities > floor, probabilities, 0)
    cleared, places = np.abs(probabilities - kept).sum(), kept.nonzero()[0]
    start, last = places[0], places[-1]
    return Distribution(first + int(start), kept[start : last + 1] / kept.sum(), float(error + cleared))
