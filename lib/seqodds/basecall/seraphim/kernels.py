"""EM for the published model, in the notation of its appendix.

`u` is (blocks, cycles, 4, LANES), `measured` (blocks, cycles, LANES), and `lines` (blocks, 6, LANES): for the
signal and then the background, the intercept, the slope and the variance.
"""

import numpy as np

from seqodds.basecall.quads import (
    LANES,
    QUAD,
    entropy_bits,
    exp,
    is_measured,
    largest,
    log,
    odds_words,
    row,
    same,
    times,
    total,
)
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import Vec, load, maximum, store

LEAST_VARIANCE = 1e-4  # a line through two cycles fits exactly


@kernel
def started_log(raw: np.ndarray, unmix: np.ndarray, start: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """h(y) = log2(y + c), taken after unmixing: the printed order doubles the errors."""
    u = np.empty_like(raw)
    measured = np.empty((raw.shape[0], raw.shape[1], LANES), np.float32)
    for block in range(raw.shape[0]):
        for j in range(raw.shape[1]):
            y = load(raw, (block, j), QUAD)
            store(u, (block, j), log(maximum(times(y, unmix, 0) + start, floor)) * (1 / np.log(2.0)))
            store(measured, (block, j), is_measured(y))
    return u, measured


@kernel(inline=True)
def _line(lines: np.ndarray, block: int, first: int, j: int) -> Vec:
    return load(lines, (block, first), LANES) + load(lines, (block, first + 1), LANES) * j


@kernel
def e_step(
    u: np.ndarray, lines: np.ndarray, mu_alpha: np.ndarray, mu_beta: np.ndarray, pi: np.ndarray, z: np.ndarray
) -> None:
    """Equation 2. `mu_alpha` and `mu_beta` are (cycles, 4), `pi` is (1, 4), and `z` is filled like `u`."""
    for block in range(u.shape[0]):
        signal_weight = 0.5 / load(lines, (block, 2), LANES)
        background_weight = 0.5 / load(lines, (block, 5), LANES)
        for j in range(u.shape[1]):
            here = load(u, (block, j), QUAD)
            as_signal = here - row(mu_alpha, j) - _line(lines, block, 0, j)
            as_background = here - row(mu_beta, j) - _line(lines, block, 3, j)
            log_ratio = as_background * as_background * background_weight - as_signal * as_signal * signal_weight
            joint = exp(log_ratio - largest(log_ratio)) * row(pi, 0)
            store(z, (block, j), joint * (1 / total(joint)))


@kernel
def fit_lines(
    u: np.ndarray, measured: np.ndarray, z: np.ndarray, mu: np.ndarray, is_signal: bool, lines: np.ndarray
) -> None:
    """Equation 3 and the variance, for the signal (weights z) or the background (weights 1 - z)."""
    first, base, sign = (0, 0.0, 1.0) if is_signal else (3, 1.0, -1.0)
    for block in range(u.shape[0]):
        n, sum_j, sum_jj, sum_u, sum_ju = same(1e-6), same(0.0), same(1e-3), same(0.0), same(0.0)
        for j in range(u.shape[1]):
            weights = (base + sign * load(z, (block, j), QUAD)) * load(measured, (block, j), LANES)
            weight, value = total(weights), total(weights * (load(u, (block, j), QUAD) - row(mu, j)))
            n, sum_j, sum_jj = n + weight, sum_j + weight * j, sum_jj + weight * (j * j)
            sum_u, sum_ju = sum_u + value, sum_ju + value * j
        slope = (sum_ju - sum_j * sum_u / n) / maximum(sum_jj - sum_j * sum_j / n, 0.25)
        intercept = (sum_u - slope * sum_j) / n
        squares = same(0.0)
        for j in range(u.shape[1]):
            weights = (base + sign * load(z, (block, j), QUAD)) * load(measured, (block, j), LANES)
            residual = load(u, (block, j), QUAD) - row(mu, j) - (intercept + slope * j)
            squares += total(weights * residual * residual)
        store(lines, (block, first), intercept)
        store(lines, (block, first + 1), slope)
        store(lines, (block, first + 2), maximum(squares / n, LEAST_VARIANCE))


@kernel(fast=True)
def weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each row of (rows, n), by bisection. Zero for a row with no weight."""
    medians = np.zeros(len(values), np.float32)
    for k in range(len(values)):
        half = np.float32(0)
        for i in range(values.shape[1]):
            half += weights[k, i] * np.float32(0.5)
        low, high = np.float32(-32), np.float32(32)  # residuals are in doublings
        for _ in range(18 if half > 1e-3 else 0):
            middle, below = (low + high) * np.float32(0.5), np.float32(0)
            for i in range(values.shape[1]):
                below += weights[k, i] * np.float32(values[k, i] <= middle)
            low, high = (middle, high) if below < half else (low, middle)
        medians[k] = (low + high) / 2
    return medians


@kernel
def summarise(z: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coded posteriors (blocks, cycles, LANES), and each read's entropy (blocks, LANES)."""
    words = np.empty(measured.shape, np.int32)
    entropies = np.empty((z.shape[0], LANES), np.float32)
    for block in range(z.shape[0]):
        entropy = same(0.0)
        for j in range(z.shape[1]):
            posterior = (load(z, (block, j), QUAD) - 0.25) * (1 - load(measured, (block, j), LANES))
            posterior = load(z, (block, j), QUAD) - posterior
            store(words, (block, j), odds_words(posterior, same(0.0)))
            entropy += entropy_bits(posterior)
        store(entropies, block, entropy)
    return words, entropies
