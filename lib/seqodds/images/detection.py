"""Find the spots of a registered stack, from all cycles at once: add, fit, split and prune, in a few rounds."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from seqodds.images.filters import local_maxima
from seqodds.images.model import SpotModel
from seqodds.images.spot_kernels import SHEAR, STRETCH

_MOST_ROUNDS = 10
_RELEARNING_GROWTH = 1.25  # of the number of spots, after which the background is learned again
_SETTLED_GROWTH = 1.02
_FAINTEST = 0.05  # of a typical spot. Fainter objects are debris, however clear
_FAINTEST_CONSTANT = 0.2
_DEVIATIONS = 5.0  # above the contrast of noise; a million pixels of it give a few false spots
_CONTRAST_SPREAD = 0.5  # of one cycle's contrast in noise: its standard deviation over its median
_LEVEL_BLOCK = 10  # blurs: the side of the squares in which the contrast of noise is measured
_KEPT_SHARE = 0.85  # of the threshold, so that a spot at it is not dropped and found again in each round
_RING_SHARE = 0.15  # of a peak's contrast. A fainter peak beside it waits for the next round
_MIN_MISFIT = 0.06  # of a spot's contrast, which its residual may reach without being another spot
_MISFIT_MEDIANS = 1.0
_SPLIT_DEVIATIONS = 4.0
_SPLIT_MEDIANS = 4.0
_RAYLEIGH_MEDIAN = math.sqrt(2 * math.log(2))
_MIN_SEPARATION = 0.7  # blurs. Closer spots cannot be measured apart


def find_spots(model: SpotModel) -> np.ndarray:
    """Fill an empty model. Return which of its spots to report: the others only explain some background."""
    misfit, learned_from = _MIN_MISFIT, 0
    for number in range(_MOST_ROUNDS):
        before, contrast = len(model.positions), model.contrast_map()
        threshold = _thresholds(contrast, model)
        rows, columns = local_maxima(contrast, contrast > threshold)
        places = np.column_stack([columns, rows]).astype(float)
        excess = contrast[rows, columns] - threshold[rows, columns]
        model.add(places[(excess > misfit * _glare(model, places)) & _stands_out(places, excess, model)])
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
    return _is_reported(model, threshold)


def _is_reported(model: SpotModel, threshold: np.ndarray) -> np.ndarray:
    """An object that is the same in all cycles may be a granule, so it must be about as bright as a real spot."""
    contrast = model.contrasts(model.amplitudes)
    is_changing = model.contrasts(model.changes()) > _at(threshold, model.positions)
    if not is_changing.any():
        return np.isfinite(_at(threshold, model.positions))
    # The median of the light, not of the objects, of which most may be debris.
    changing = contrast[is_changing].clip(1e-6)
    light = np.minimum(changing, np.quantile(changing, 0.95))
    typical = np.quantile(changing, 0.5, weights=light, method="inverted_cdf")
    is_bright = contrast > typical * np.where(is_changing, _FAINTEST, _FAINTEST_CONSTANT)
    return is_bright & np.isfinite(_at(threshold, model.positions))


def _at(threshold: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Infinite outside the image."""
    pixels = np.rint(positions).astype(int)
    is_inside = ((pixels >= 0) & (pixels < threshold.shape[::-1])).all(axis=1)
    columns, rows = pixels.T * is_inside
    return np.where(is_inside, threshold[rows, columns], np.inf)


def _thresholds(contrast: np.ndarray, model: SpotModel) -> np.ndarray:
    """(height, width). The local median of the contrast measures the noise and the texture of the background."""
    height, width = contrast.shape
    step = max(1, round(_LEVEL_BLOCK * math.sqrt(model.variance) / 6))
    sample = contrast[::step, ::step]
    sample = np.pad(sample, [(0, -size % 6) for size in sample.shape], mode="symmetric")
    blocks = sample.reshape(len(sample) // 6, 6, -1, 6).swapaxes(1, 2).reshape(len(sample) // 6, -1, 36)
    level = ndimage.uniform_filter(np.sort(blocks)[..., 18], 3)
    counted = model.stack.shape[2] // model.channels - 1
    level = np.maximum(level, max(float(np.quantile(level, 0.25)), 0.7 * counted))
    level *= 1 + _DEVIATIONS * _CONTRAST_SPREAD / math.sqrt(counted)
    return level.repeat(6 * step, axis=0)[:height].repeat(6 * step, axis=1)[:, :width]


def _stands_out(places: np.ndarray, contrast: np.ndarray, model: SpotModel) -> np.ndarray:
    """Whether each peak is more than the ring that the filter draws around a brighter one."""
    first, second = KDTree(places).query_pairs(0.7 * model.reach, output_type="ndarray").T
    brightest = np.zeros(len(places))
    np.maximum.at(brightest, np.r_[first, second], contrast[np.r_[second, first]])
    return contrast > _RING_SHARE * brightest


def _glare(model: SpotModel, places: np.ndarray) -> np.ndarray:
    """At each place, the contrast of the spots around it, falling off as their residuals do."""
    pairs = model.near(places, model.reach)
    falloff = np.exp(-0.5 * pairs["v"] ** 2 / model.response.wide)
    return np.bincount(pairs["i"], np.maximum(model.contrasts(model.amplitudes), 0)[pairs["j"]] * falloff, len(places))


def _split_elongated(model: SpotModel) -> float:
    """Split each spot that is longer than noise and this field's optics explain. Return the misfit to allow."""
    signatures, strength = model.signatures()
    stretch, shear = np.einsum("stp,sp->ts", model.residuals(model.positions, 5)[:, [STRETCH, SHEAR]], signatures)
    bend = float(model.profile(0.0, 2))
    elongation = np.hypot(stretch, shear) / (4 * bend)  # the extra variance along the long axis
    noise = 1 / (math.sqrt(bend) * strength)
    is_bright = strength >= np.median(strength)
    typical = math.sqrt(max(np.median((elongation**2 - _RAYLEIGH_MEDIAN**2 * noise**2)[is_bright]), 0))
    least = max(_SPLIT_MEDIANS * typical, _MIN_SEPARATION**2 * model.variance / 4)
    split = np.flatnonzero(elongation > np.hypot(least, _SPLIT_DEVIATIONS * noise))
    angle = np.arctan2(shear[split], stretch[split]) / 2
    offsets = np.sqrt(np.minimum(elongation[split], 2 * model.variance)) * np.array([np.cos(angle), np.sin(angle)])
    model.amplitudes[split] /= 2
    model.is_active[split] = True
    model.add(model.positions[split] + offsets.T, model.amplitudes[split])
    model.positions[split] -= offsets.T
    return max(_MIN_MISFIT, _MISFIT_MEDIANS * typical / model.variance)


def _prune(model: SpotModel, threshold: np.ndarray, misfit: float) -> None:
    """Remove the spots that are too faint, or too near a brighter one."""
    contrast = model.contrasts(model.amplitudes)
    needed = _at(threshold, model.positions) + misfit * (_glare(model, model.positions) - np.maximum(contrast, 0))
    pairs = model.near(model.positions, 3 * math.sqrt(model.variance))
    rank = np.argsort(np.argsort(contrast, kind="stable"))
    pairs = pairs[rank[pairs["j"]] > rank[pairs["i"]]]
    overlap = np.zeros(len(contrast))
    np.maximum.at(overlap, pairs["i"], model.profile(pairs["v"] ** 2))
    is_faint = contrast * np.sqrt(np.maximum(1 - overlap**2, 0)) < _KEPT_SHARE * needed
    is_faint |= contrast <= model.contrasts(-model.amplitudes)  # a hole in the background
    model.remove(is_faint | (overlap > model.profile(_MIN_SEPARATION**2 * model.variance)))
