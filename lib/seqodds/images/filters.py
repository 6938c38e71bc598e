"""The band-pass filter that removes background and pixel noise, and what a spot looks like through it."""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.images.pixel_kernels import add_blurred, mark_maxima, remove_hot_pixels

SPLINE_VARIANCE = 1 / 3  # square pixels of blur that sampling a cubic B-spline adds

# The wide blur exceeds the narrow one by this many times a spot's variance. That costs 9% of the signal-to-noise
# ratio on a flat background, and removes structures over about three spots wide.
_BACKGROUND_VARIANCE = 4.0
_REACH = 3.5  # standard deviations of a Gaussian that are kept
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class BandPass:
    """A difference of two Gaussians of unit area, given by their variances in square pixels."""

    narrow: float
    wide: float

    @classmethod
    def matched(cls, spot_variance: float) -> "BandPass":
        return cls(spot_variance, spot_variance * (1 + _BACKGROUND_VARIANCE))

    def blurred(self, variance: float) -> "BandPass":
        """This filter's response to a Gaussian spot. A negative variance sharpens it as far as it can."""
        variance = max(variance, -self.narrow)
        return BandPass(self.narrow + variance, self.wide + variance)

    @property
    def reach(self) -> float:
        return _REACH * math.sqrt(self.wide)

    def at(self, squared_radius: np.ndarray | float, order: int = 0) -> np.ndarray:
        """The value, or a derivative with respect to the squared radius."""
        narrow, wide = (
            (-0.5 / variance) ** order * np.exp(-0.5 * squared_radius / variance) / (2 * math.pi * variance)
            for variance in (self.narrow, self.wide)
        )
        return narrow - wide

    def apply(self, plane: np.ndarray) -> np.ndarray:
        image, filtered = np.array(plane, np.float32, order="C"), np.zeros(plane.shape, np.float32)
        remove_hot_pixels(image, np.empty(image.shape[1], np.float32))
        _add_blurred(image, self.narrow, 1.0, filtered)
        _add_blurred(image, self.wide, -1.0, filtered)
        return filtered


def blurred(image: np.ndarray, variance: float) -> np.ndarray:
    result = np.zeros(image.shape, np.float32)
    _add_blurred(np.ascontiguousarray(image, np.float32), variance, 1.0, result)
    return result


def _add_blurred(image: np.ndarray, variance: float, sign: float, out: np.ndarray) -> None:
    if variance < 0.4:  # a sampled Gaussian would fall short of its variance
        taps = np.array([1 - variance, variance / 2, 0])
    else:
        taps = np.exp(-0.5 * np.arange(3 * math.ceil((_REACH * math.sqrt(variance) + 1) / 3)) ** 2 / variance)
    taps[0] /= 2
    scratch = np.empty(image.shape[1] + 2 * len(taps), np.float32)
    add_blurred(image, (taps / (2 * taps.sum())).astype(np.float32), sign, out, scratch)


def common_share(channels: int) -> float:
    """Of the light that all channels show at a place, the share that is taken for autofluorescence."""
    return 1.0 if channels >= 4 else 0.4  # with fewer, a base may light them all


def robust_deviation(values: np.ndarray) -> float:
    """The standard deviation of noise about zero, or 0 if there is none. Exact zeros were not measured."""
    sizes = np.abs(values[values != 0])
    return _MAD_TO_DEVIATION * float(np.median(sizes)) if len(sizes) else 0.0


def local_maxima(image: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the peaks above `floor`."""
    is_peak = np.zeros(image.shape, bool)
    mark_maxima(image, float(floor), is_peak)
    return np.divmod(np.flatnonzero(is_peak), image.shape[1])
