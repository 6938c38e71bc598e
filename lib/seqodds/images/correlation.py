"""Coarse registration: the rotation and shift at which the thumbnails of two cycles correlate best."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

MAX_ROTATION = 5.0  # degrees

_THUMBNAIL_SIDE = 256
_ANGLE_STEP = 0.5  # degrees: half of it moves a thumbnail's edge by about half a pixel
_SURE_PEAK = 9.0  # standard deviations of the correlation; unrelated thumbnails reach about 6


def binning(shape: tuple[int, ...]) -> int:
    return max(1, round(math.sqrt(shape[0] * shape[1]) / _THUMBNAIL_SIDE))


def thumbnail(image: np.ndarray, factor: int) -> np.ndarray:
    """Binned, with bright objects compressed, shading removed, and unit variance."""
    height, width = (size // factor for size in image.shape)
    rows = image[: height * factor, : width * factor].reshape(height, factor, -1).sum(axis=1, dtype=np.float32)
    small = sum(rows[:, offset::factor] for offset in range(factor))
    small = np.sqrt(small - np.min(small))
    small -= ndimage.uniform_filter(small, 7)
    return small / (small.std() or 1)


def coarse_transforms(thumbnails: Sequence[np.ndarray], reference: int, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """(cycles, 3, 3) matrices from the reference's pixels to each cycle's, and whether each peak is beyond doubt."""
    shape = tuple(fft.next_fast_len(int(size), real=True) for size in np.max([t.shape for t in thumbnails], axis=0))
    centre = (np.array(thumbnails[reference].shape[::-1]) - 1) / 2
    angles = np.arange(-MAX_ROTATION, MAX_ROTATION + _ANGLE_STEP / 2, _ANGLE_STEP)
    spectra: dict[int, np.ndarray] = {}

    def correlation(spectrum: np.ndarray, step: int) -> np.ndarray:
        if step not in spectra:
            inverse = _rigid(-angles[step], centre, np.zeros(2))[np.ix_([1, 0, 2], [1, 0, 2])]  # rows come first
            turned = ndimage.affine_transform(thumbnails[reference], inverse, order=1)
            spectra[step] = fft.rfft2(turned / (turned.std() or 1), shape).conj()
        return fft.irfft2(spectrum * spectra[step], shape)

    to_pixels = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    transforms, is_sure = np.tile(np.eye(3), (len(thumbnails), 1, 1)), np.ones(len(thumbnails), bool)
    for cycle, image in enumerate(thumbnails):
        if cycle == reference:
            continue
        spectrum = fft.rfft2(image, shape)
        heights = np.array([correlation(spectrum, step).max() for step in range(len(angles))])
        best = int(heights.argmax())
        surface = correlation(spectrum, best)
        row, column = np.unravel_index(surface.argmax(), shape)
        peak, size = np.array([_vertex(surface[row], column), _vertex(surface[:, column], row)]), np.array(shape[::-1])
        angle = np.interp(_vertex(heights, best), np.arange(len(angles)), angles)
        rigid = _rigid(angle, centre, (peak + size / 2) % size - size / 2)
        transforms[cycle] = to_pixels @ rigid @ np.linalg.inv(to_pixels)
        is_sure[cycle] = heights[best] > _SURE_PEAK * surface.std()
    return transforms, is_sure


def _rigid(degrees: float, centre: np.ndarray, shift: np.ndarray) -> np.ndarray:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    matrix[:2, 2] = centre + shift - matrix[:2, :2] @ centre
    return matrix


def _vertex(values: np.ndarray, index: int | np.integer) -> float:
    """Of the parabola through a maximum and its two neighbours."""
    before, top, after = values.take(np.arange(-1, 2) + index, mode="wrap").astype(float)
    return float(index + (after - before) / (2 * (2 * top - before - after) or 1))
