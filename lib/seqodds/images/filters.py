"""The band-pass filter that removes background and pixel noise, and what a spot looks like through it."""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.images.pixel_kernels import difference_of_blurs, without_hot_pixels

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
        image = without_hot_pixels(np.array(plane, np.float32, order="C"))
        return difference_of_blurs(image, _taps(self.narrow), _taps(self.wide))


def _taps(variance: float) -> np.ndarray:
    if variance < 0.4:  # a sampled Gaussian would fall short of its variance
        return np.array([1 - variance, variance / 2], np.float32)
    taps = np.exp(-0.5 * np.arange(int(_REACH * math.sqrt(variance)) + 2) ** 2 / variance)
    return (taps / (2 * taps.sum() - 1)).astype(np.float32)


def common_share(channels: int) -> float:
    """Of the light that all channels show at a place, the share that is taken for autofluorescence."""
    return 1.0 if channels >= 4 else 0.4  # with fewer, a base may light them all


def robust_deviation(values: np.ndarray) -> float:
    """The standard deviation of noise about zero, or 0 if there is none. Exact zeros were not measured."""
    sizes = np.abs(values[values != 0])
    return _MAD_TO_DEVIATION * float(np.median(sizes)) if len(sizes) else 0.0


def local_maxima(image: np.ndarray, is_high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the high pixels that top their eight neighbours."""
    height, width = image.shape
    places, flat = np.flatnonzero(is_high), image.ravel()
    places = places[(places > width) & (places < (height - 1) * width - 1)]
    for step in (1, width, width - 1, width + 1):
        values = flat[places]
        places = places[(values > flat[places - step]) & (values >= flat[places + step])]
    rows, columns = np.divmod(places, width)
    inside = (columns > 0) & (columns < width - 1)
    return rows[inside], columns[inside]
