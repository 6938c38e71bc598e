"""Find the spots of a registered stack, from all cycles at once: add, fit, split and prune, in a few rounds."""

import math

import numpy as np

from seqodds.images.filters import blurred, local_maxima
from seqodds.images.model import SpotModel
from seqodds.images.neighbours import pairs_within
from seqodds.images.spot_kernels import SHEAR, STRETCH

_MOST_ROUNDS = 10
_RELEARNING_GROWTH = 4 / 3  # of the number of spots, after which the background is learned again
_SETTLED_GROWTH = 1.03  # in one round, after which the next would add very few

# The threshold
_DEVIATIONS = 5.0  # above the contrast of noise; a million pixels of it give some tens of false spots
_CONTRAST_SPREAD = 0.5  # of one cycle's contrast in noise: its standard deviation over its median
_LEAST_LEVEL = 0.7  # of that median. Whitened noise gives 1, and less where the glass is bare
_LEVEL_BLOCK = 10  # blurs: the side of the squares in which the median is taken
_LEVEL_SAMPLES = 6  # along that side
_LEVEL_VARIANCE = 0.7  # of the Gaussian that then averages the squares
_KEPT_SHARE = 0.85  # of the threshold, so that a spot at it is not dropped and found again in each round

# Beside a brighter spot
_RING_REACH = 0.7  # of the profile's reach: it covers the ring that the filter draws
_RING_SHARE = 0.15  # of a peak's contrast. A fainter peak beside it waits for the next round
_RING_RATIO = 2.0  # by which a peak must top the residual on the other sides of the spot
_MISFIT = (0.06, 0.25)  # the range of the share of a spot's contrast that its own residual may reach
_MIN_SEPARATION = 0.7  # blurs. Closer spots cannot be measured apart

# A spot is split in two if its elongation is this many times the noise, and the field's typical elongation.
_SPLIT_DEVIATIONS = 4.0
_RAYLEIGH_MEDIAN = math.sqrt(2 * math.log(2))

# Of a typical spot's brightness. With a log-normal spread of 0.6, hardly any is below the first, and 4% the second.
_FAINTEST = 0.05
_FAINTEST_CONSTANT = 0.25


def find_spots(model: SpotModel) -> tuple[np.ndarray, np.ndarray]:
    """Fill an empty model. Return the (spots, 2) positions, from the top down, and the (spots, planes) heights."""
    misfit, learned_from = _MISFIT[0], 0
    for number in range(_MOST_ROUNDS):
        before, contrast = len(model.positions), model.contrast_map()
        threshold = _thresholds(contrast, model)
        model.add(_candidates(contrast, threshold, misfit, model))
        if not len(model.positions):
            if number:
                break
            model.learn_background()  # it hid any spots that read one base
            continue
        model.fit()
        # Until most spots are found, the others distort the profile and pass for noise.
        is_learning = len(model.positions) > _RELEARNING_GROWTH * learned_from and number < _MOST_ROUNDS - 1
        if is_learning or number == 1:
            model.learn_profile()
            model.fit()
        misfit = _split_elongated(model)
        model.fit()
        _prune(model, threshold, misfit)
        model.fit()
        if is_learning:
            learned_from = len(model.positions)
            model.learn_background()
            model.fit()
        elif len(model.positions) <= _SETTLED_GROWTH * before:
            break
    light = model.own_light()
    reported = np.flatnonzero(_is_reported(model, light, threshold))
    order = reported[np.lexsort(model.positions[reported].T)]
    return model.positions[order], light[order] * model.height_scale


def _is_reported(model: SpotModel, light: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """An object that is the same in all cycles may be a granule, so it must be about as bright as a real spot."""
    needed = _at(threshold, model.positions)
    is_changing = model.contrasts(model.changes()) > needed
    if not is_changing.any():
        return np.isfinite(needed)
    brightness = model.contrasts((light / model.background.noise).astype(np.float32))
    # The median of the light, not of the objects, of which most may be debris.
    changing = brightness[is_changing].clip(1e-6)
    capped = np.minimum(changing, np.quantile(changing, 0.95))
    typical = np.quantile(changing, 0.5, weights=capped, method="inverted_cdf")
    return brightness > np.maximum(_KEPT_SHARE * needed, typical * np.where(is_changing, _FAINTEST, _FAINTEST_CONSTANT))


def _at(image: np.ndarray, positions: np.ndarray, outside: float = np.inf) -> np.ndarray:
    pixels = np.rint(positions).astype(int)
    is_inside = ((pixels >= 0) & (pixels < image.shape[::-1])).all(axis=-1)
    return np.where(is_inside, image[pixels[..., 1] * is_inside, pixels[..., 0] * is_inside], outside)


def _thresholds(contrast: np.ndarray, model: SpotModel) -> np.ndarray:
    """(height, width). The local median of the contrast measures the noise and the texture of the background."""
    height, width = contrast.shape
    side = _LEVEL_SAMPLES
    step = max(1, round(_LEVEL_BLOCK * math.sqrt(model.variance) / side))
    sample = contrast[::step, ::step]
    sample = np.pad(sample, [(0, max(-size % side, 2 * side - size)) for size in sample.shape], mode="symmetric")
    blocks = sample.reshape(len(sample) // side, side, -1, side)
    level = blurred(np.median(blocks, axis=(1, 3)), _LEVEL_VARIANCE)
    level = np.maximum(level, max(float(np.quantile(level, 0.25)), _LEAST_LEVEL * (model.cycles - 1)))
    level *= _threshold_factor(model)
    return level.repeat(side * step, axis=0)[:height].repeat(side * step, axis=1)[:, :width]


def _threshold_factor(model: SpotModel) -> float:
    return 1 + _DEVIATIONS * _CONTRAST_SPREAD / math.sqrt(model.cycles - 1)


def _candidates(contrast: np.ndarray, threshold: np.ndarray, misfit: float, model: SpotModel) -> np.ndarray:
    """The peaks of the contrast that are not the rings or the misfit of brighter spots."""
    rows, columns = local_maxima(contrast, threshold.min())
    is_high = contrast[rows, columns] > threshold[rows, columns]
    rows, columns = rows[is_high], columns[is_high]
    places = np.column_stack([columns, rows]).astype(float)
    excess = contrast[rows, columns] - threshold[rows, columns]
    pairs = pairs_within(places, places, _RING_REACH * model.reach)
    brightest = np.zeros(len(places))
    np.maximum.at(brightest, pairs.place, excess[pairs.point])
    is_spot = (excess > _RING_SHARE * brightest) & (excess > misfit * _glare(model, places))

    # A spot that is wider than most, or saturated, leaves a residual on all its sides. A neighbour is on one.
    pairs = model.near(places, _RING_REACH * model.reach)
    centres = model.positions[pairs.point] @ [1, 1j]
    around = centres + (places[pairs.place] @ [1, 1j] - centres) * np.array([[1j], [-1], [-1j]])
    ring = np.median(_at(contrast, np.stack([around.real, around.imag], axis=-1), 0), axis=0)
    level = threshold[rows, columns][pairs.place] / _threshold_factor(model)
    is_spot[pairs.place[contrast[rows, columns][pairs.place] - level < _RING_RATIO * (ring - level)]] = False
    return places[is_spot]


def _glare(model: SpotModel, places: np.ndarray) -> np.ndarray:
    """At each place, the contrast of the spots around it, falling off as their residuals do."""
    pairs = model.near(places, model.reach)
    falloff = np.exp(-0.5 * pairs.squared / model.response.wide)
    return np.bincount(
        pairs.place, np.maximum(model.contrasts(model.amplitudes), 0)[pairs.point] * falloff, len(places)
    )


def _split_elongated(model: SpotModel) -> float:
    """Split each spot that is longer than noise and this field's optics explain. Return the misfit to allow."""
    signatures, strength = model.signatures()
    stretch, shear = np.einsum("stp,sp->ts", model.residuals(model.positions, 5)[:, [STRETCH, SHEAR]], signatures)
    bend = float(model.profile(0.0, 2))
    elongation = np.hypot(stretch, shear) / (4 * bend)  # the extra variance along the long axis
    noise = 1 / (math.sqrt(bend) * strength)
    is_bright = strength >= np.median(strength)
    typical = math.sqrt(max(np.median((elongation**2 - _RAYLEIGH_MEDIAN**2 * noise**2)[is_bright]), 0))
    least = max(_SPLIT_DEVIATIONS * typical, _MIN_SEPARATION**2 * model.variance / 4)
    split = np.flatnonzero(elongation > np.hypot(least, _SPLIT_DEVIATIONS * noise))
    angle = np.arctan2(shear[split], stretch[split]) / 2
    offsets = np.sqrt(np.minimum(elongation[split], 2 * model.variance)) * np.array([np.cos(angle), np.sin(angle)])
    model.amplitudes[split] /= 2
    model.is_active[split] = True
    model.add(model.positions[split] + offsets.T, model.amplitudes[split])
    model.positions[split] -= offsets.T
    return float(np.clip(typical / model.variance, *_MISFIT))


def _prune(model: SpotModel, threshold: np.ndarray, misfit: float) -> None:
    """Remove the spots that are too faint, or too near a brighter one."""
    contrast = model.contrasts(model.amplitudes)
    needed = _at(threshold, model.positions) + misfit * (_glare(model, model.positions) - np.maximum(contrast, 0))
    pairs = model.near(model.positions, 3 * math.sqrt(model.variance))
    rank = np.argsort(np.argsort(contrast, kind="stable"))
    overlap = np.zeros(len(contrast))
    np.maximum.at(overlap, pairs.place, model.profile(pairs.squared) * (rank[pairs.point] > rank[pairs.place]))
    is_faint = contrast * np.sqrt(np.maximum(1 - overlap**2, 0)) < _KEPT_SHARE * needed
    is_faint |= contrast <= model.contrasts(-model.amplitudes)  # a hole in the background
    model.remove(is_faint | (overlap > model.profile(_MIN_SEPARATION**2 * model.variance)))
