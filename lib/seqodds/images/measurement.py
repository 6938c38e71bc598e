"""One field, from its images to the intensities of its spots."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.images import correlation
from seqodds.images.detection import find_spots
from seqodds.images.filters import SPLINE_VARIANCE, BandPass
from seqodds.images.model import COMPASS, SpotModel
from seqodds.images.peaks import Peaks, cycle_peaks, rough_variance, typical_variance
from seqodds.images.pixel_kernels import resample
from seqodds.images.registration import Registration, register
from seqodds.threads import ordered_map

_EDGE_MARGIN = 1.5  # blurs, beyond the pixel that the spline needs. Nearer an image's edge, a spot's light is cut off
_PADDING_MARGIN = 5.0  # blurs, over which the filter spreads the step down to zero
_SATURATED_PIXELS = 8  # at a plane's highest value, which then is the camera's limit whatever it is


@dataclass(frozen=True)
class Cycle:
    planes: Sequence[np.ndarray]  # (height, width) for each channel that is measured
    nuclei: np.ndarray | None = None


@dataclass(frozen=True)
class Measurement:
    positions: np.ndarray  # (spots, 2): x and y
    intensities: np.ndarray  # (cycles, channels, spots) float32, NaN where a cycle is missing
    is_saturated: np.ndarray  # (cycles, channels, spots)
    blur: float  # a spot's standard deviation, in pixels
    transforms: np.ndarray  # (cycles, channels, 3, 3): from (x, y, 1) to each plane's pixels; NaN if it is missing
    frame: int  # the cycle, from 0, in whose frame the positions are

    @property
    def missing(self) -> tuple[int, ...]:
        """The cycles, from 1, that are absent or did not register."""
        return tuple((np.flatnonzero(np.isnan(self.transforms[:, 0, 0, 0])) + 1).tolist())


def measure(all_cycles: Sequence[Cycle | None], channels: int, threads: int | None) -> Measurement:
    present = np.flatnonzero([cycle is not None for cycle in all_cycles])
    cycles = list(filter(None, all_cycles))
    transforms = np.full((len(all_cycles), channels, 3, 3), np.nan)
    none = np.empty((len(all_cycles), channels, 0), np.float32)
    if len(cycles) < 2:
        return Measurement(np.empty((0, 2)), none, none > 0, 1.0, transforms, 0)
    # Once it has freed a large block, glibc keeps the memory of each filtered plane for the next: a sixth faster.
    np.empty(30 << 20, np.uint8)
    variance = rough_variance([cycles[len(cycles) // 2].planes, cycles[0].planes])
    registration = _register(cycles, variance, threads)
    variance = typical_variance(registration.matched) or variance
    blur, registered = math.sqrt(variance), present[registration.is_registered]
    if not len(registered):
        return Measurement(np.empty((0, 2)), none, none > 0, blur, transforms, 0)
    transforms[registered] = registration.transforms[registration.is_registered]

    positions, heights = find_spots(_empty_model(cycles, registration, variance, threads))
    intensities = np.full((len(all_cycles), channels, len(positions)), np.nan, np.float32)
    intensities[registered] = heights.T.reshape(len(registered), channels, len(positions))
    is_saturated = np.zeros(intensities.shape, bool)
    for number, cycle in zip(present, cycles, strict=True):
        if number in registered:
            places = positions @ transforms[number, :, :2, :2].swapaxes(1, 2) + transforms[number, :, None, :2, 2]
            is_seen = _is_imaged(cycle, places, blur)
            intensities[number][:, ~is_seen] = np.nan
            is_saturated[number] = is_seen & list(map(_is_saturated, cycle.planes, places))
    kept = 2 * np.isfinite(intensities[:, 0]).sum(axis=0) > len(registered)
    frame = int(present[registration.frame])
    return Measurement(positions[kept], intensities[..., kept], is_saturated[..., kept], blur, transforms, frame)


def _register(cycles: Sequence[Cycle], variance: float, threads: int | None) -> Registration:
    band, shape = BandPass.matched(variance), cycles[0].planes[0].shape
    factor = correlation.binning(shape)
    has_nuclei = all(cycle.nuclei is not None for cycle in cycles)

    def landmarks(cycle: Cycle) -> tuple[list[Peaks], np.ndarray]:
        peaks, brightest = cycle_peaks(cycle.planes, band)
        thumbnail = correlation.thumbnail(brightest, factor)
        if has_nuclei and cycle.nuclei is not None:
            thumbnail += correlation.thumbnail(cycle.nuclei, factor)
        return peaks, thumbnail

    peaks, thumbnails = zip(*ordered_map(landmarks, cycles, threads), strict=True)
    return register([each for cycle in peaks for each in cycle], thumbnails, factor, shape, math.sqrt(variance))


def _empty_model(
    cycles: Sequence[Cycle], registration: Registration, variance: float, threads: int | None
) -> SpotModel:
    """Filter each plane so that its spots come out as wide as all others, and move it into the common frame."""
    height, width = cycles[registration.frame].planes[0].shape
    channels = len(cycles[0].planes)
    registered = np.flatnonzero(registration.is_registered)
    planes = len(registered) * channels
    splines = 2 * SPLINE_VARIANCE  # one moves the plane, and one samples the stack
    response = BandPass.matched(variance).blurred(max(variance, splines))
    stack = np.empty((height, planes, width), np.float32)

    def fill(plane: int) -> None:
        cycle, channel = registered[plane // channels], plane % channels
        own = typical_variance([registration.matched[cycle * channels + channel]]) or variance
        filtered = response.blurred(-own - splines).apply(cycles[cycle].planes[channel])
        resample(filtered, registration.transforms[cycle, channel], stack, plane)

    deque(ordered_map(fill, range(planes), threads), maxlen=0)
    return SpotModel(stack, channels, response, variance, threads)


def _is_imaged(cycle: Cycle, places: np.ndarray, blur: float) -> np.ndarray:
    """Whether each spot of (channels, spots, 2) is clear of the edges, and of the zeros that pad an aligned image."""
    last, margin = np.array(cycle.planes[0].shape[::-1]) - 1, 1 + _EDGE_MARGIN * blur
    is_imaged = ((places >= margin) & (places <= last - margin)).all(axis=(0, 2))
    middle = [plane[last[1] // 3 : -last[1] // 3 : 4, last[0] // 3 : -last[0] // 3 : 4] for plane in cycle.planes]
    if np.any(middle, axis=0).all():  # or else zeros are a background that was subtracted
        x, y = np.clip(places[0] + _PADDING_MARGIN * blur * COMPASS[:, None], 0, last).astype(int).T
        is_imaged &= np.any([plane[y, x] for plane in cycle.planes], axis=0).all(axis=1)
    return is_imaged


def _is_saturated(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether any of the four pixels around each place is at the camera's limit."""
    top = plane.max()
    is_limit = any(2**bits - 2 <= top < 2**bits for bits in (8, 12, 14, 16))
    if top == plane.min() or not (is_limit or np.count_nonzero(plane == top) >= _SATURATED_PIXELS):
        return np.zeros(len(places), bool)
    x, y = np.clip(places.astype(int), 0, np.array(plane.shape[::-1]) - 2).T
    return np.any([plane[y + down, x + across] == top for down in (0, 1) for across in (0, 1)], axis=0)
