"""Loops over every pixel of a plane, which scipy.ndimage takes several times as long over.

The last argument of some is a scratch row. A kernel that allocates makes numba load a tenth of a second more.
"""

import numpy as np

from seqodds.kernels.jit import kernel

# Of a Gaussian spot with a standard deviation of 0.55 pixels or more, the centre stands above its brightest
# neighbour by less than this many times the range of the eight.
_HOT_PIXEL_RATIO = 6.0


@kernel(fast=True)
def remove_hot_pixels(image: np.ndarray, clean: np.ndarray) -> None:
    """(height, width) float32. A pixel sharper than any lens allows takes the value of its brightest neighbour."""
    height, width = image.shape
    for y in range(height):
        above, row, below = image[abs(y - 1)], image[y], image[_mirrored(y + 1, height)]
        for x in range(width - 2):
            a, b, c, d = above[x], above[x + 1], above[x + 2], row[x]
            e, f, g, h = row[x + 2], below[x], below[x + 1], below[x + 2]
            high, low = max(a, b, c, d, e, f, g, h), min(a, b, c, d, e, f, g, h)
            clean[x] = high if row[x + 1] - high > np.float32(_HOT_PIXEL_RATIO) * (high - low) else row[x + 1]
        for x in range(width - 2):
            row[x + 1] = clean[x]


@kernel(fast=True)
def add_blurred(image: np.ndarray, taps: np.ndarray, sign: float, out: np.ndarray, padded: np.ndarray) -> None:
    """Add `sign` times the blurred image, (height, width) float32 and mirrored at its edges, to `out`.

    Tap i weighs the two pixels i before and i after, so the first is halved. They come in threes, to save loads.
    """
    height, width = image.shape
    reach = len(taps)
    middle = padded[reach : reach + width]
    for y in range(height):
        for x in range(width):
            middle[x] = 0
        for i in range(0, reach, 3):
            a, b = image[_mirrored(y - i, height)], image[_mirrored(y + i, height)]
            c, d = image[_mirrored(y - i - 1, height)], image[_mirrored(y + i + 1, height)]
            e, f = image[_mirrored(y - i - 2, height)], image[_mirrored(y + i + 2, height)]
            t0, t1, t2 = taps[i], taps[i + 1], taps[i + 2]
            for x in range(width):
                middle[x] += t0 * (a[x] + b[x]) + t1 * (c[x] + d[x]) + t2 * (e[x] + f[x])
        for i in range(1, reach):
            padded[reach - i] = middle[_mirrored(-i, width)]
            padded[reach + width - 1 + i] = middle[_mirrored(width - 1 + i, width)]
        row = out[y]
        for i in range(0, reach, 3):
            a, b = padded[reach - i - 2 :], padded[reach + i :]
            t0, t1, t2 = np.float32(sign * taps[i]), np.float32(sign * taps[i + 1]), np.float32(sign * taps[i + 2])
            for x in range(width):
                row[x] += t0 * (a[x + 2] + b[x]) + t1 * (a[x + 1] + b[x + 1]) + t2 * (a[x] + b[x + 2])


@kernel(fast=True)
def mark_maxima(image: np.ndarray, floor: float, is_peak: np.ndarray) -> None:
    """Mark the pixels above `floor` that top their eight neighbours. Of equal ones, the first counts."""
    for y in range(1, len(image) - 1):
        above, row, below, marks = image[y - 1], image[y], image[y + 1], is_peak[y]
        for x in range(len(row) - 2):
            earlier = max(above[x], above[x + 1], above[x + 2], row[x], np.float32(floor))
            later = max(row[x + 2], below[x], below[x + 1], below[x + 2])
            marks[x + 1] = (row[x + 1] > earlier) & (row[x + 1] >= later)


@kernel(inner=True)
def _mirrored(index: int, size: int) -> int:
    if 0 <= index < size:
        return index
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

    Places too near the image's edge get NaN. A row is cut into runs over which the source moves by
    whole pixels, so that the inner loop reads consecutive memory.
    """
    height, _, width = out.shape
    drift_x, drift_y = transform[0, 0] - 1, transform[1, 0]
    for y in range(height):
        for x in range(width):
            out[y, plane, x] = np.nan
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
