"""Loops over the spots of a filtered, registered and whitened stack of (height, width, planes) float32.

The model is stack = sum over spots of amplitudes[spot] * profile(squared distance). `profile` is a table of
(entries, 3): the value and its first two derivatives, at even steps of the squared distance up to `reach` squared.
`splines`, of (2, 3, 4), and `terms`, of (3, planes), are scratch.
"""

import numpy as np

from seqodds.images.pixel_kernels import spline_weights
from seqodds.kernels.jit import kernel

VALUE, SLOPE_X, SLOPE_Y, STRETCH, SHEAR = range(5)  # r, dr/dx, dr/dy, d2r/dx2 - d2r/dy2, 2 d2r/dxdy

_SETTLED = 0.15  # standard deviations of the noise by which a spot may change and be left alone
_SETTLED_SHARE = 0.003  # or this share of its own brightness
_MAX_STEP = 0.3  # of the profile's width


@kernel(fast=True)
def contrasts(values: np.ndarray, channels: int, common: float, out: np.ndarray, scratch: np.ndarray) -> None:
    """(rows, planes) -> (rows,): the brightest channel's lead over the mean, summed over all cycles but the best.

    Debris lights all channels or one cycle, so it does not count. `common` is the share of the mean to subtract.
    `out` starts at zero, and `scratch` is (3, a batch of rows over which loops are vectorised).
    """
    top, added, best = scratch[0], scratch[1], scratch[2]
    share = np.float32(common / channels)
    for start in range(0, len(values), len(top)):
        batch, total = values[start : start + len(top)], out[start : start + len(top)]
        for row in range(len(batch)):
            best[row] = 0
        for first in range(0, values.shape[1], channels):
            for row in range(len(batch)):
                top[row] = added[row] = batch[row, np.uint64(first)]
            for plane in range(first + 1, first + channels):
                for row in range(len(batch)):
                    value = batch[row, np.uint64(plane)]
                    top[row], added[row] = max(top[row], value), added[row] + value
            for row in range(len(batch)):
                lead = top[row] - share * added[row]
                total[row], best[row] = total[row] + lead, max(best[row], lead)
        for row in range(len(batch)):
            total[row] -= best[row]


@kernel(inline=True, fast=True)
def _look_up(profile: np.ndarray, reach: float, squared: float, order: int) -> np.float32:
    place = squared * (len(profile) - 2) / reach**2
    entry = int(place)
    return np.float32(profile[entry, order] + (place - entry) * (profile[entry + 1, order] - profile[entry, order]))


@kernel(inline=True, fast=True)
def _add(out: np.ndarray, weight: np.float32, values: np.ndarray) -> None:
    for plane in range(len(out)):
        out[plane] += weight * values[plane]


@kernel(fast=True)
def subtract_spots(
    rows: np.ndarray, top: int, positions: np.ndarray, amplitudes: np.ndarray, profile: np.ndarray, reach: float
) -> None:
    """Take the spots out of `rows`, a copy of the stack from row `top` on."""
    height, width, _ = rows.shape
    for spot in range(len(positions)):
        x, y = positions[spot, 0], positions[spot, 1] - top
        for row in range(max(0, int(y - reach)), min(height, int(y + reach) + 1)):
            for column in range(max(0, int(x - reach)), min(width, int(x + reach) + 1)):
                squared = (column - x) ** 2 + (row - y) ** 2
                if squared < reach**2:
                    _add(rows[row, column], -_look_up(profile, reach, squared, 0), amplitudes[spot])


@kernel(inline=True, fast=True)
def _spline(t: float, table: np.ndarray) -> None:
    """Fill (3, 4) with the B-spline's weights and their first and second derivatives."""
    table[0, 0], table[0, 1], table[0, 2], table[0, 3] = spline_weights(np.float32(t))
    s = 1 - t
    table[1, 0], table[1, 1], table[1, 2], table[1, 3] = -s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2
    table[2, 0], table[2, 1], table[2, 2], table[2, 3] = s, 3 * t - 2, 3 * s - 2, t


@kernel(inner=True, fast=True)
def _residual(
    stack: np.ndarray,
    x: float,
    y: float,
    neighbours: np.ndarray,
    positions: np.ndarray,
    amplitudes: np.ndarray,
    profile: np.ndarray,
    reach: float,
    splines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, of (1, 3 or 5, planes), with the stack less the neighbours at one place, and its derivatives."""
    height, width, planes = stack.shape
    for term in range(len(out)):
        for plane in range(planes):
            out[term, plane] = 0
    left, top = int(np.floor(x)), int(np.floor(y))
    across, down = splines[0], splines[1]
    _spline(x - left, across)
    _spline(y - top, down)
    for i in range(4):
        for j in range(4):
            pixel = stack[min(max(top + i - 1, 0), height - 1), min(max(left + j - 1, 0), width - 1)]
            _add(out[VALUE], down[0, i] * across[0, j], pixel)
            if len(out) > SLOPE_Y:
                _add(out[SLOPE_X], down[0, i] * across[1, j], pixel)
                _add(out[SLOPE_Y], down[1, i] * across[0, j], pixel)
            if len(out) > SHEAR:
                _add(out[STRETCH], down[0, i] * across[2, j] - down[2, i] * across[0, j], pixel)
                _add(out[SHEAR], np.float32(2) * down[1, i] * across[1, j], pixel)
    for spot in neighbours:
        dx, dy = x - positions[spot, 0], y - positions[spot, 1]
        squared = dx * dx + dy * dy
        if squared < reach**2:
            _add(out[VALUE], -_look_up(profile, reach, squared, 0), amplitudes[spot])
            if len(out) > SLOPE_Y:
                slope = -2 * _look_up(profile, reach, squared, 1)
                _add(out[SLOPE_X], np.float32(slope * dx), amplitudes[spot])
                _add(out[SLOPE_Y], np.float32(slope * dy), amplitudes[spot])
            if len(out) > SHEAR:
                bend = -4 * _look_up(profile, reach, squared, 2)
                _add(out[STRETCH], np.float32(bend * (dx * dx - dy * dy)), amplitudes[spot])
                _add(out[SHEAR], np.float32(bend * 2 * dx * dy), amplitudes[spot])


@kernel(fast=True)
def residuals(
    stack: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    neighbours: np.ndarray,
    positions: np.ndarray,
    amplitudes: np.ndarray,
    profile: np.ndarray,
    reach: float,
    splines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`, of (places, terms, planes). The spots near place i are `neighbours[bounds[i] : bounds[i + 1]]`."""
    for i in range(len(places)):
        near = neighbours[bounds[i] : bounds[i + 1]]
        _residual(stack, places[i, 0], places[i, 1], near, positions, amplitudes, profile, reach, splines, out[i])


@kernel(fast=True)
def fit_spots(
    stack: np.ndarray,
    is_active: np.ndarray,
    bounds: np.ndarray,
    neighbours: np.ndarray,
    positions: np.ndarray,
    amplitudes: np.ndarray,
    profile: np.ndarray,
    reach: float,
    sweeps: int,
    splines: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Gauss-Seidel sweeps over amplitudes and positions, in place. A spot that changes wakes its neighbours."""
    planes = stack.shape[2]
    curvature = -2 * profile[0, 1]
    longest = _MAX_STEP / np.sqrt(curvature)
    for _ in range(sweeps):
        for spot in range(len(positions)):
            if not is_active[spot]:
                continue
            near, own = neighbours[bounds[spot] : bounds[spot + 1]], amplitudes[spot]
            x, y = positions[spot, 0], positions[spot, 1]
            _residual(stack, x, y, near, positions, amplitudes, profile, reach, splines, terms)
            _add(own, np.float32(1), terms[VALUE])
            energy, pull_x, pull_y, change = np.float32(1), np.float32(0), np.float32(0), np.float32(0)
            for plane in range(planes):
                energy += own[plane] * own[plane]
                pull_x += own[plane] * terms[SLOPE_X, plane]
                pull_y += own[plane] * terms[SLOPE_Y, plane]
                change += terms[VALUE, plane] * terms[VALUE, plane]
            step_x = min(max(pull_x / (energy * curvature), -longest), longest)
            step_y = min(max(pull_y / (energy * curvature), -longest), longest)
            positions[spot, 0], positions[spot, 1] = x + step_x, y + step_y
            moved = change + energy * curvature * (step_x**2 + step_y**2)
            is_active[spot] = False
            if moved > _SETTLED**2 * planes + _SETTLED_SHARE**2 * energy:
                for other in near:
                    is_active[other] = True
