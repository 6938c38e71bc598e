"""Loops over every pixel of a plane. scipy.ndimage gives the same results, in over ten times the time."""

import numpy as np

from seqodds.kernels.jit import kernel

# Of a Gaussian spot with a standard deviation of 0.55 pixels or more, the centre stands above its brightest
# neighbour by less than this many times the range of the eight.
_HOT_PIXEL_RATIO = 6.0


@kernel(fast=True)
def without_hot_pixels(image: np.ndarray) -> np.ndarray:
    """(height, width) float32. A pixel sharper than any lens allows takes the value of its brightest neighbour."""
    height, width = image.shape
    clean = np.empty((height, width), np.float32)
    for y in range(height):
        above, row, below, out = image[abs(y - 1)], image[y], image[_mirrored(y + 1, height)], clean[y]
        out[0], out[width - 1] = row[0], row[width - 1]
        for x in range(width - 2):
            a, b, c, d = above[x], above[x + 1], above[x + 2], row[x]
            e, f, g, h = row[x + 2], below[x], below[x + 1], below[x + 2]
            high, low = max(a, b, c, d, e, f, g, h), min(a, b, c, d, e, f, g, h)
            out[x + 1] = high if row[x + 1] - high > np.float32(_HOT_PIXEL_RATIO) * (high - low) else row[x + 1]
    return clean


@kernel(fast=True)
def difference_of_blurs(image: np.ndarray, narrow: np.ndarray, wide: np.ndarray) -> np.ndarray:
    """(height, width) float32, mirrored at its edges. Each blur is given by its taps from the centre outwards."""
    height, width = image.shape
    result = np.zeros((height, width), np.float32)
    padded = np.empty(width + 2 * max(len(narrow), len(wide)), np.float32)
    for y in range(height):
        _add_blurred_row(image, y, narrow, np.float32(1), padded, result[y])
        _add_blurred_row(image, y, wide, np.float32(-1), padded, result[y])
    return result


@kernel(inner=True, fast=True)
def _add_blurred_row(
    image: np.ndarray, y: int, taps: np.ndarray, sign: np.float32, padded: np.ndarray, out: np.ndarray
) -> None:
    height, width = image.shape
    reach = len(taps)
    middle = padded[reach : reach + width]
    for x in range(width):
        middle[x] = 0
    for step in range(reach):
        tap = taps[step] * np.float32(1 if step else 0.5)
        _add_pair(middle, tap, image[_mirrored(y - step, height)], image[_mirrored(y + step, height)])
    for step in range(1, reach):
        padded[reach - step] = middle[_mirrored(-step, width)]
        padded[reach + width - 1 + step] = middle[_mirrored(width - 1 + step, width)]
    for step in range(reach):
        tap = sign * taps[step] * np.float32(1 if step else 0.5)
        _add_pair(out, tap, padded[reach - step :], padded[reach + step :])


@kernel(inner=True, fast=True)
def _add_pair(out: np.ndarray, weight: np.float32, first: np.ndarray, second: np.ndarray) -> None:
    for x in range(len(out)):
        out[x] += weight * (first[x] + second[x])


@kernel(inner=True)
def _mirrored(index: int, size: int) -> int:
    index = abs(index) % (2 * size - 2)
    return index if index < size else 2 * size - 2 - index


@kernel(inline=True, fast=True)
def spline_weights(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The cubic B-spline's weights of the pixels at -1, 0, 1 and 2, for a place `t` from 0 to 1."""
    one, half, sixth = np.float32(1), np.float32(0.5), np.float32(1 / 6)
    s = one - t
    first, last = sixth * s * s * s, sixth * t * t * t
    second = np.float32(2 / 3) - t * t * (one - half * t)
    return first, second, one - first - second - last, last


@kernel(fast=True)
def resample(image: np.ndarray, transform: np.ndarray, out: np.ndarray, plane: int) -> None:
    """Fill `out[:, plane]`, of (height, planes, width), with the B-spline of `image` at `transform @ (x, y, 1)`.

    Places too near the image's edge are left as they are. A row is cut into runs over which the source moves by
    whole pixels, so that the inner loop reads consecutive memory.
    """
    height, _, width = out.shape
    drift_x, drift_y = transform[0, 0] - 1, transform[1, 0]
    for y in range(height):
        start = 0
        while start < width:
            source_x = transform[0, 0] * start + transform[0, 1] * y + transform[0, 2]
            source_y = transform[1, 0] * start + transform[1, 1] * y + transform[1, 2]
            left, top = int(np.floor(source_x)), int(np.floor(source_y))
            tx, ty = source_x - left, source_y - top
            length = min(width - start, _steps_within_pixel(tx, drift_x), _steps_within_pixel(ty, drift_y))
            if left < 1:
                length = min(length, 1 - left)
            elif left < image.shape[1] - 2 and 1 <= top < image.shape[0] - 2:
                length = min(length, image.shape[1] - 2 - left)
                run = out[y, plane, start : start + length]
                _resample_run(image, left, top, tx, ty, drift_x, drift_y, run)
            start += length


@kernel(inner=True)
def _steps_within_pixel(fraction: float, drift: float) -> int:
    room = 1 - fraction if drift > 0 else fraction
    return 1 + int(room / max(abs(drift), 1e-9))


@kernel(inner=True, fast=True)
def _resample_run(
    image: np.ndarray, left: int, top: int, tx: float, ty: float, drift_x: float, drift_y: float, out: np.ndarray
) -> None:
    r0, r1 = image[top - 1, left - 1 :], image[top, left - 1 :]
    r2, r3 = image[top + 1, left - 1 :], image[top + 2, left - 1 :]
    for x in range(len(out)):
        step = np.float32(np.int32(x))
        a, b, c, d = spline_weights(np.float32(tx) + np.float32(drift_x) * step)
        e, f, g, h = spline_weights(np.float32(ty) + np.float32(drift_y) * step)
        out[x] = (
            e * (a * r0[x] + b * r0[x + 1] + c * r0[x + 2] + d * r0[x + 3])
            + f * (a * r1[x] + b * r1[x + 1] + c * r1[x + 2] + d * r1[x + 3])
            + g * (a * r2[x] + b * r2[x + 1] + c * r2[x + 2] + d * r2[x + 3])
            + h * (a * r3[x] + b * r3[x + 1] + c * r3[x + 2] + d * r3[x + 3])
        )
