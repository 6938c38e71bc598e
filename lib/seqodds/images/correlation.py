"""Coarse registration: the rotation and shift at which the thumbnails of two cycles correlate best."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from seqodds.images.filters import blurred
from seqodds.images.pixel_kernels import resample

MAX_ROTATION = 5.0  # degrees

_THUMBNAIL_SIDE = 256
_ANGLE_STEP = 0.5  # degrees: half of it moves a thumbnail's edge by about half a pixel
_SHADING_VARIANCE = 4.0  # square pixels of a thumbnail; anything smoother is left out
_SURE_PEAK = 9.0  # standard deviations of the correlation; unrelated thumbnails reach about 6


def binning(shape: tuple[int, ...]) -> int:
    return max(1, round(math.sqrt(shape[0] * shape[1]) / _THUMBNAIL_SIDE))


def thumbnail(image: np.ndarray, factor: int) -> np.ndarray:
    """Binned, with bright objects compressed, shading removed, and unit variance."""
    height, width = (size // factor for size in image.shape)
    rows = image[: height * factor, : width * factor].reshape(height, factor, -1).sum(axis=1, dtype=np.float32)
    small = sum(rows[:, offset::factor] for offset in range(factor))
    small = np.sqrt(small - np.min(small))
    small -= blurred(small, _SHADING_VARIANCE)
    return small / (small.std() or 1)


def coarse_transforms(thumbnails: Sequence[np.ndarray], reference: int, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """(cycles, 3, 3) matrices from the reference's pixels to each cycle's, and whether each peak is beyond doubt."""
    shape = tuple(int(size + -size % 32) for size in np.max([t.shape for t in thumbnails], axis=0))
    centre = (np.array(thumbnails[reference].shape[::-1]) - 1) / 2
    angles = np.arange(-MAX_ROTATION, MAX_ROTATION + _ANGLE_STEP / 2, _ANGLE_STEP)

    @cache
    def turned_spectrum(step: int) -> np.ndarray:
        turned = np.empty((len(thumbnails[reference]), 1, thumbnails[reference].shape[1]), np.float32)
        resample(thumbnails[reference], _rigid(-angles[step], centre, np.zeros(2)), turned, 0)
        image = np.nan_to_num(turned[:, 0])
        return np.fft.rfft2(image / (image.std() or 1), shape).conj()

    to_pixels = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    transforms, is_sure = np.tile(np.eye(3), (len(thumbnails), 1, 1)), np.ones(len(thumbnails), bool)
    for cycle, image in enumerate(thumbnails):
        if cycle == reference:
            continue
        spectrum = np.fft.rfft2(image, shape)
        heights, surfaces = np.full(len(angles), -1.0), {}
        for step in np.argsort(np.abs(angles), kind="stable").tolist():
            surfaces[step] = np.fft.irfft2(spectrum * turned_spectrum(step), shape)
            heights[step] = surfaces[step].max()
            best = int(heights.argmax())
            is_sure[cycle] = heights[best] > _SURE_PEAK * surfaces[best].std()
            if is_sure[cycle] and {best - 1, best + 1} <= surfaces.keys():
                break
        surface = surfaces[best]
        row, column = np.unravel_index(surface.argmax(), shape)
        peak, size = np.array([_vertex(surface[row], column), _vertex(surface[:, column], row)]), np.array(shape[::-1])
        angle = np.interp(_vertex(heights, best), np.arange(len(angles)), angles)
        rigid = _rigid(angle, centre, (peak + size / 2) % size - size / 2)
        transforms[cycle] = to_pixels @ rigid @ np.linalg.inv(to_pixels)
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
