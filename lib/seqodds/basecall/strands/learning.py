"""Stochastic EM for the strand model."""

from typing import NamedTuple

import numpy as np

from seqodds.basecall.optics import RARE, four_by_four, is_diverse
from seqodds.basecall.strands import layout, noise
from seqodds.basecall.strands.dyes import find_unused_dyes, keep_dyes_apart
from seqodds.basecall.strands.layout import BACKGROUND, BRIGHTNESS, STEADY, VARIANCE
from seqodds.basecall.strands.model import EMPTY, TEMPLATE, Decoder, StrandModel
from seqodds.basecall.strands.spots import Spots
from seqodds.basecall.student import fit_freedom

_STUDENT_POWERS = (3, 4, 5, 6, 8, 12)  # whole numbers, so that the density needs no logarithm
_IMAGINARY_SPOTS = np.array([2, 0.2, 0.1])  # of each class
_IMAGINARY_BASES = 2  # of each kind, in each cycle
_LEAST_FREQUENCY = 0.02  # or a rare variant would be fitted as noise of the common base
_BRIGHTNESS_SD_RANGE = (0.25, 1.0)  # of log λ; any wider, and the templates would take in the junk
_LOG_BRIGHTNESS_RANGE = (-3, 3)  # of its mean, which in an empty tile would fall without end
_TELLING_RATIO = 0.3  # the largest variance at which a cycle's amplitude says anything of their mixture
_SUREST_TEMPLATES = 0.03  # share of the spots, the brightest, that are never learned as junk
_BRIGHT_CENTILE, _BRIGHT_SHARE = 0.97, 0.35  # spots with this share of that centile's light are likely templates
_STRAY = 0.4  # the Student-t weight below which a point is no part of an empty spot's noise
_FLASH = 3.0  # times the light of the next brightest cycle
_MANY_FLASHES = 0.1  # share of the spots; the tails of the noise take care of fewer
_SATURATED_WEIGHT = 0.01  # a saturated cycle teaches only where there is little else
_KNOWN = 0.9  # the prior from which a base counts as given by known sequence
_FEW_TEMPLATES = 24
# Misfit does not average away, so a cycle counts as no more than so many spots: few, if they read the same bases.
_MOST_POINTS, _MOST_POINTS_ALIKE = 500, 30
# And for less once its strands are spread out, by the cube of its purity over this.
_TELLING_PURITY, _TELLING_PURITY_ALIKE = 0.4, 0.8


class Draw(NamedTuple):
    """From the posterior of n spots."""

    is_template: np.ndarray  # (n,)
    is_used: np.ndarray  # (n,) a template or empty; debris teaches nothing
    bases: np.ndarray  # (T, n)
    summary: np.ndarray
    trace: np.ndarray

    @property
    def level(self) -> np.ndarray:
        return self.summary[BRIGHTNESS] * self.is_template


def learn(
    model: StrandModel,
    spots: Spots,
    seed: int,
    slips: np.ndarray | None = None,
    prior: np.ndarray | None = None,
    only_bright: bool = False,
) -> float:
    """One step. Returns the mean log likelihood of a spot's cycle before it, or 0 with `only_bright`."""
    if only_bright:
        values = spots.intensities
        bright = np.flatnonzero(brighter_spots((values.max(axis=1) - values.min(axis=1)).mean(axis=0)))
        spots, prior = spots.take(bright), None if prior is None else prior[..., bright]
    decoder, channels = Decoder(model, spots), model.channels
    draw, evidence = _draw(decoder, seed, slips, prior, only_bright)
    is_template, trace, level = draw.is_template, draw.trace, draw.level
    robust, scale = trace[:, layout.ROBUST_WEIGHT], draw.summary[layout.NOISE_SCALE]
    is_clean = (spots.state == 0) & draw.is_used & (is_template | (robust > _STRAY)) & ~_flashes(decoder.light)

    logs = np.log(level[is_template])
    model.log_brightness = (
        float(logs.mean().clip(*_LOG_BRIGHTNESS_RANGE)),
        float(np.clip(logs.std(), *_BRIGHTNESS_SD_RANGE)),
    )
    is_telling = is_clean & is_template & (trace[:, layout.RATIO_VARIANCE] < _TELLING_RATIO)
    steadiness, is_dropout = noise.learn_amplitudes(
        model, trace[:, layout.RATIO], trace[:, layout.RATIO_VARIANCE], is_telling
    )
    counts = _learn_frequencies(model, draw, steadiness * (spots.measured & is_template), decoder.purity)
    distances = 2 * model.student_power / robust[is_clean & is_template] - model.freedom
    noise.learn_noise(model, trace[:, layout.RESIDUAL : layout.RESIDUAL + channels], level**2, robust, scale, is_clean)
    candidates = (2 * power - channels for power in _STUDENT_POWERS)
    model.student_power = (fit_freedom(distances.clip(1e-6), channels - 1 or 1, candidates)[0] + channels) // 2

    is_lit = is_template & ~is_dropout
    weights = robust * np.where(is_lit, steadiness, 1) / scale
    weights *= is_clean + np.float32(_SATURATED_WEIGHT) * ((spots.state > 0) & draw.is_used)
    # Where one base prevails, the others' calls are mostly its strays, and would draw their dyes toward it.
    is_common = counts > RARE * counts.max(axis=1, keepdims=True)
    is_known = prior is not None and np.take_along_axis(prior, draw.bases[:, None], 1)[:, 0] > _KNOWN
    weights *= np.take_along_axis(is_common, draw.bases, 1) | ~is_lit | is_known
    mixing = model.optics.mixing()
    _learn_optics(decoder, draw, is_lit, weights, is_taught=bool(np.mean(is_known) > RARE))
    mixing = _restate_noise(model, mixing)
    if np.array_equal(model.dyes, np.eye(4)):
        shown = counts.sum(axis=0) + 1
        find_unused_dyes(model, shown / shown.sum())
        if model.is_unused.any():
            _restate_noise(model, mixing)
    return evidence


def brighter_spots(brightness: np.ndarray) -> np.ndarray:
    """A mask of those that are likely templates, however much of the rest is junk."""
    return brightness >= min(_BRIGHT_SHARE * np.quantile(brightness, _BRIGHT_CENTILE), brightness.max())


def _flashes(light: np.ndarray) -> np.ndarray:
    """(T, n): where a spot far outshines all its other cycles, as debris in one image does. A tile with many such spots
    would take them for that cycle's noise or gain, and doubt the others' plain calls."""
    contrast = np.ptp(light, axis=1)
    if len(light) < 3:
        return np.zeros(contrast.shape, bool)
    is_flash = contrast > _FLASH * np.partition(contrast, -2, axis=0)[-2]
    return is_flash & (is_flash.mean(axis=1, keepdims=True) > _MANY_FLASHES)


def _draw(
    decoder: Decoder, seed: int, slips: np.ndarray | None, prior: np.ndarray | None, are_templates: bool
) -> tuple[Draw, float]:
    found = decoder.templates(slips=slips, prior=prior, seed=seed)
    if are_templates:
        everyone = np.ones(decoder.count, bool)
        return Draw(everyone, everyone, found.bases, found.summary, found.trace), 0.0
    empty = decoder.junk(EMPTY, seed=seed)
    chances, evidence = decoder.classes(found.evidence, empty.evidence)
    decoder.model.shares = (chances.sum(axis=1) + _IMAGINARY_SPOTS) / (decoder.count + _IMAGINARY_SPOTS.sum())
    point = np.random.default_rng(seed).random(decoder.count)
    is_template = point < chances[TEMPLATE]
    is_template[np.argsort(decoder.guess)[-1 - int(_SUREST_TEMPLATES * decoder.count) :]] = True
    is_used = is_template | (point < chances[TEMPLATE] + chances[EMPTY])
    summary, trace = (
        np.where(is_template, found.summary, empty.summary),
        np.where(is_template, found.trace, empty.trace),
    )
    return Draw(is_template, is_used, found.bases, summary, trace), float(evidence.mean()) / decoder.trusted


def _learn_frequencies(model: StrandModel, draw: Draw, weights: np.ndarray, purity: np.ndarray) -> np.ndarray:
    """Returns the (T, 4) counts. They are weighted, as a cycle with little light would favour the dimmest dye."""
    places = 4 * np.arange(model.cycles)[:, None] + draw.bases
    counts = np.bincount(places.ravel(), weights.ravel(), 4 * model.cycles).reshape(-1, 4)
    shares = (counts + _IMAGINARY_BASES) / (counts + _IMAGINARY_BASES).sum(axis=1, keepdims=True)
    model.frequencies = _LEAST_FREQUENCY + (1 - 4 * _LEAST_FREQUENCY) * shares
    level = draw.level
    brighter = draw.bases[
        : max(np.count_nonzero(purity > _TELLING_PURITY), 4), level >= np.median(level[draw.is_template])
    ]
    model.has_many_templates = _distinct_templates(brighter) > _FEW_TEMPLATES
    return counts


def _distinct_templates(bases: np.ndarray) -> float:
    """The effective number of different words, in the four cycles of (T, n) that have most."""
    length = min(len(bases), 4)
    words = np.sum([bases[k : len(bases) - length + k + 1] << 2 * k for k in range(length)], axis=0)
    collisions = min(((np.bincount(row) / len(row)) ** 2).sum() for row in words[::2])
    return float(collisions ** (-4 / length))


def _learn_optics(decoder: Decoder, draw: Draw, is_lit: np.ndarray, weights: np.ndarray, is_taught: bool) -> None:
    model, level = decoder.model, draw.level
    channels, optics = model.channels, model.optics
    steady, following = (np.einsum("tcc->t", each)[:, None] / channels for each in (model.sigma, model.gamma))
    weights = (weights / (steady + following * level**2)).astype(np.float32)

    # Background that all share, or that follows brightness, belongs to the tile. EM would take long to move it.
    drawn = decoder.axes.T @ draw.summary[BACKGROUND : BACKGROUND + channels]
    design = np.stack([np.ones_like(level), level])
    weighted = (
        design * draw.is_used / (steady.mean() + following.mean() * level**2 + np.trace(model.background) / channels)
    )
    background = drawn - np.linalg.solve(weighted @ design.T + 1e-3 * np.eye(2), weighted @ drawn.T).T @ design
    noise.learn_background(model, background[:, draw.is_used])

    to_channels = optics.mixing()[:, :channels, :channels].transpose(0, 2, 1).astype(np.float32)
    light = draw.trace[:, layout.SIGNAL : layout.RESIDUAL] * (level * is_lit)[:, None]
    misfit, background = decoder.light - light, background.astype(np.float32)
    misfit[:, :channels] -= (
        np.linalg.inv(to_channels) * model.background_gain[:, None].astype(np.float32)
    ) @ background
    residual = to_channels @ draw.trace[:, layout.RESIDUAL : layout.RESIDUAL + channels]
    noise.learn_background_gain(model, residual, background, weights)

    diverse, is_clear = is_diverse(model.frequencies) & model.has_many_templates, model.has_many_templates or is_taught
    worth = np.minimum(1, np.where(diverse | is_taught, _MOST_POINTS, _MOST_POINTS_ALIKE) / draw.is_template.sum())
    worth *= np.minimum(1, decoder.purity / (_TELLING_PURITY if is_clear else _TELLING_PURITY_ALIKE)) ** 3
    shape = (model.sigma + model.gamma * model.typical**2) / (steady + following * model.typical**2)[..., None]
    before, jitter = optics.values.copy(), model.amplitudes[0, STEADY, VARIANCE]
    optics.learn_with_jitter(light, misfit, weights, four_by_four(np.linalg.inv(shape)), jitter, worth, diverse)
    keep_dyes_apart(model, before)


def _restate_noise(model: StrandModel, old_mixing: np.ndarray) -> np.ndarray:
    """Restate the noise in the dye amounts of the present mixing, and return that."""
    mixing = model.optics.mixing()
    change = (old_mixing @ np.linalg.inv(mixing))[:, : model.channels, : model.channels]
    model.sigma, model.gamma = (change.transpose(0, 2, 1) @ noise @ change for noise in (model.sigma, model.gamma))
    return mixing
