"""The brightest peaks of single planes, from which the blur and the registration are learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from seqodds.images.filters import BandPass, common_share, local_maxima, robust_deviation

MIN_BLUR, MAX_BLUR = 0.6, 8.0  # a spot's standard deviation, in pixels

_PEAKS = 250  # in a plane: enough to place it within a few hundredths of a pixel
_MIN_Z = 4.0  # noise alone reaches this about thirty times in a million pixels
_CLEAR_Z = 7.0  # and never this
_NOISE_SAMPLE = 20_000  # pixels
_FIRST_BLURS = (1.3, 2.6, 5.2)  # tried in turn until spots show
_BLUR_TOLERANCE = 1.25  # a filter that is off by this factor loses 3% of the signal-to-noise ratio
_COMMON_WEIGHT = 0.4  # of a sharp peak that all channels show
_SHARP = 1.5  # times the variance of a spot
_ENOUGH_PEAKS = 10


@dataclass(frozen=True)
class Peaks:
    positions: np.ndarray  # (peaks, 2): x and y
    z: np.ndarray  # lead over the other channels, in units of the noise
    variances: np.ndarray  # of the Gaussian spot that would give a peak so sharp


def cycle_peaks(planes: Sequence[np.ndarray], band: BandPass) -> tuple[list[Peaks], np.ndarray]:
    """The peaks of each channel of a cycle, and an image of the brightest channel in units of the noise."""
    scores = [_z_scores(plane, band) for plane in planes]
    peaks = [_find_peaks(z, scores, band) for z in scores]
    for z in scores[1:]:
        np.maximum(scores[0], z, out=scores[0])
    return peaks, scores[0]


def _z_scores(plane: np.ndarray, band: BandPass) -> np.ndarray:
    filtered = band.apply(plane)
    # In an image without noise, rounding errors must not pass for it.
    floor = 1e-5 * float(np.abs(_sample(plane)).max())
    deviation = max(robust_deviation(_sample(filtered)), floor)
    filtered *= 1 / deviation if deviation else 0
    return filtered


def _sample(image: np.ndarray) -> np.ndarray:
    step = max(1, int((image.size / _NOISE_SAMPLE) ** 0.5))
    return image[::step, ::step]


def _find_peaks(z: np.ndarray, channels: Sequence[np.ndarray], band: BandPass) -> Peaks:
    """Peaks are ranked by their lead over the other channels, which autofluorescence lacks.

    A sharp peak counts even without a lead: crosstalk may be all that ties two channels together.
    """
    rows, columns = local_maxima(z, _MIN_Z)
    # A parabola through the logarithms gives the centre and the sharpness of a Gaussian peak.
    steps = np.array([[0, 1], [1, 0]])[:, :, None]
    centre = z[rows, columns].astype(float)
    before, after = (
        np.log(np.maximum(z[rows + sign * steps[:, 0], columns + sign * steps[:, 1]] / centre, 0.01))
        for sign in (-1, 1)
    )
    curvature = np.maximum(-before - after, 1e-6)
    positions = np.array([columns, rows]) + (after - before) / (2 * curvature)
    seen = np.interp(curvature.mean(axis=0), *_curvatures(band))
    others = (sum(channel[rows, columns] for channel in channels) - centre) / (len(channels) - 1)
    leads = centre - common_share(len(channels)) * np.maximum(others, 0)
    rank = np.maximum(leads, _COMMON_WEIGHT * centre * (seen < _SHARP * band.narrow))
    best = np.argsort(-rank, kind="stable")[: min(_PEAKS, np.count_nonzero(rank > _MIN_Z))]
    return Peaks(positions.T[best], leads[best], seen[best])


@lru_cache(4)
def _curvatures(band: BandPass) -> tuple[np.ndarray, np.ndarray]:
    """The rising curvature of the logarithm of a filtered spot, and the spot's variance at each."""
    variances = np.geomspace(MAX_BLUR, MIN_BLUR, 40) ** 2
    return np.array([2 * np.log(band.blurred(v).at(0.0) / band.blurred(v).at(1.0)) for v in variances]), variances


def typical_variance(peaks: Sequence[Peaks]) -> float | None:
    """The median variance of the clear peaks, weighted by their height; None if there are too few."""
    z, variances = np.concatenate([each.z for each in peaks]), np.concatenate([each.variances for each in peaks])
    if (clear := z > _CLEAR_Z).sum() < _ENOUGH_PEAKS:
        return None
    return float(np.quantile(variances[clear], 0.5, weights=z[clear], method="inverted_cdf"))


def rough_variance(cycles: Sequence[Sequence[np.ndarray]]) -> float:
    """The variance of a spot, found by matching the filter to the peaks that it shows in the first cycle with any."""

    def seen_through(variance: float) -> float | None:
        band = BandPass.matched(variance)
        return next(filter(None, (typical_variance(cycle_peaks(planes, band)[0]) for planes in cycles)), None)

    for blur in _FIRST_BLURS:
        if seen := seen_through(blur**2):
            is_matched = abs(np.log(seen / blur**2)) < 2 * np.log(_BLUR_TOLERANCE)
            return seen if is_matched else seen_through(seen) or seen
    return _FIRST_BLURS[0] ** 2
