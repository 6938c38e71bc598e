"""Crosstalk with no calls to go by: the method of Li and Speed (1999), then a polish."""

from itertools import permutations

import numpy as np

from seqodds.intensities.tile import is_missing

_POINTS = 6000
_EARLY_CYCLES = 48  # enough to hold every base after a fixed linker; phasing blurs the later ones
_FEWEST_POINTS = 40
_SETTLED_SLOPE = 0.01
_WORST_CONDITION = 50
_STEEPEST_STEP = 0.9  # of a slope in one round, which keeps the update invertible
_LEAST_OWN_LIGHT = 0.05  # that a dye must keep in its own channel
_BRIGHT = (0.6, 0.99)  # quantiles between which a channel is lit, and no outlier
_FLOOR_AND_TOP = (0.05, 0.25, 0.45, 0.95)  # quantiles: three among a channel's dark points, and one among its lit
_LEAST_SKEW = 1.5  # of a channel's values, for it to hold more than noise
_LEAST_WINS = 0.04  # of the points, for a dye's median to mean anything


def estimate_crosstalk(intensities: np.ndarray, dyes: np.ndarray | None = None) -> np.ndarray:
    """(cycles, channels, clusters) -> M, whose columns are each dye's typical light: observed = M @ dye amounts."""
    crosstalk = lower_edge_crosstalk(intensities, dyes)
    return crosstalk if dyes is not None else _polish(crosstalk, _points(intensities))


def _points(intensities: np.ndarray) -> np.ndarray:
    early = intensities[:_EARLY_CYCLES]
    early = early[:, :, :: max(1, early.shape[0] * early.shape[2] // _POINTS)].astype(np.float64)
    return early.transpose(1, 0, 2)[:, ~is_missing(early)]


def lower_edge_crosstalk(intensities: np.ndarray, dyes: np.ndarray | None = None) -> np.ndarray:
    """The same before its polish, which cycles that mix two dyes would mislead."""
    points = _points(intensities)
    if points.shape[1] < 2:
        return np.eye(len(points))
    if dyes is not None:
        # Dyes that light together look like crosstalk, so the model has to learn it from its calls.
        return np.diag(_dye_brightness(points))
    crosstalk = li_speed(points)
    return crosstalk * _dye_brightness(np.linalg.solve(crosstalk, points))


def li_speed(points: np.ndarray) -> np.ndarray:
    """(channels, points) -> M with a unit diagonal.

    Where channel i is bright, the least of channel j is what dye i alone leaks into it. Unmixing by those slopes
    is repeated until none is left.
    """
    channels = len(points)
    crosstalk = np.eye(channels)
    if points.shape[1] < _FEWEST_POINTS:
        return crosstalk
    scale = _dye_brightness(points)[:, None]  # bounds on slopes make sense only between like channels
    points = points / scale
    for _ in range(8):
        unmixed = np.linalg.solve(crosstalk, points)
        bins = [_bright_bins(channel) for channel in unmixed]
        dye, other = np.array(list(permutations(range(channels), 2))).T
        chosen = np.array(bins)[dye]
        slopes = np.zeros((channels, channels))
        slopes[other, dye] = _lower_edge_slopes(
            unmixed[dye[:, None, None], chosen], unmixed[other[:, None, None], chosen]
        )
        # No dye takes light away: a falling edge comes from clusters that mix two templates.
        updated = np.maximum(crosstalk @ (np.eye(channels) + np.clip(slopes, -_STEEPEST_STEP, _STEEPEST_STEP)), 0)
        if np.diag(updated).min() <= _LEAST_OWN_LIGHT or np.linalg.cond(updated) > _WORST_CONDITION:
            break  # the channels cannot be told apart, as in a failed tile
        previous, crosstalk = crosstalk, updated / np.diag(updated)
        if np.abs(crosstalk - previous).max() < _SETTLED_SLOPE:
            break
    return crosstalk * scale / scale.T


def _bright_bins(channel: np.ndarray) -> np.ndarray:
    """Indices of the points between the 60th and 99th centiles, as (bins, points per bin)."""
    bright = np.argsort(channel)[slice(*(int(share * len(channel)) for share in _BRIGHT))]
    size = max(4, min(24, len(bright) // 30))
    return bright[len(bright) % size :].reshape(-1, size)


def _lower_edge_slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(pairs, bins, points) -> least absolute deviations through each bin's lowest point, by reweighting."""
    lowest = y.argmin(axis=2, keepdims=True)
    x, y = (np.take_along_axis(values, lowest, 2)[..., 0] for values in (x, y))
    weights = np.ones_like(x)
    for _ in range(8):
        weights /= weights.sum(axis=1, keepdims=True)
        dx, dy = (values - (weights * values).sum(axis=1, keepdims=True) for values in (x, y))
        slopes = (weights * dx * dy).sum(axis=1) / ((weights * dx * dx).sum(axis=1) + 1e-30)
        weights = 1 / (np.abs(dy - slopes[:, None] * dx) + 1e-3)
    return slopes


def _dye_brightness(points: np.ndarray) -> np.ndarray:
    """How far each channel rises above its floor. One that holds only noise gets the others' brightness."""
    low, floor, middle, high = np.quantile(points, _FLOOR_AND_TOP, axis=1)
    is_lit = high - middle > _LEAST_SKEW * (middle - low)
    rise = np.maximum(high - floor, 1e-6 * np.abs(points).max())
    return np.where(is_lit, rise, np.maximum(rise, np.median(rise[is_lit]))) if is_lit.any() else rise


def _polish(crosstalk: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move each column to the median of the points that it wins. Lower edges alone rest on too few points."""
    rows = np.abs(crosstalk).max(axis=1, keepdims=True)
    for _ in range(3):
        winner = np.linalg.solve(crosstalk, points).argmax(axis=0)
        is_seen = np.bincount(winner, minlength=len(points)) >= max(3, _LEAST_WINS * len(winner))
        if not is_seen.any():
            break
        medians = np.stack([np.median(points[:, winner == dye], axis=1) for dye in np.flatnonzero(is_seen)], axis=1)
        updated = crosstalk * (np.abs(medians).sum() / np.abs(crosstalk[:, is_seen]).sum())
        updated[:, is_seen] = medians
        if np.diag(updated).min() <= 0 or np.linalg.cond(updated / rows) > _WORST_CONDITION:
            break
        crosstalk = updated
    return crosstalk
