"""M-steps for the strand model's noise, amplitudes and backgrounds."""

import numpy as np

from seqodds.basecall.strands.layout import DIM, DROPOUT, FLARE, MEAN, STEADY, VARIANCE, WEIGHT
from seqodds.basecall.strands.model import StrandModel
from seqodds.basecall.tempering import LEAST_DROPOUTS

_POOLED_POINTS = 60  # how many points of its own the other cycles are worth to a cycle
_LEAST_SD = 0.01  # of the noise, in a typical template's light
_LEAST_STEADY_SHARE = 0.03  # of a typical template's noise variance is there without any light
# Real colours are never truer than this. With less, faint misfit would outweigh the plain brightness of a dye.
_LEAST_RELATIVE_SD = 0.06
# For each kind of amplitude: the least weight, and the range of the mean and of the variance.
_LEAST_WEIGHTS = (0.3, 0.002, 0.001, LEAST_DROPOUTS)
_MEANS = ((0.8, 1.1, 0.15, 0), (1.1, 2.0, 0.4, 0))
_VARIANCES = ((1e-4, 0.15, 0.005, 0), (0.15, 1.5, 0.03, 0))
_FLARE_WEIGHT = 0.3  # about the ratio of the steady amplitudes' variance to the flares'
_SEEN = 2.5  # standard errors
_BACKGROUND_GAIN_SD = 0.2
_BACKGROUND_FREEDOM = 4  # so that a few glowing spots do not set the backgrounds' covariance
_LEAST_PRIOR_VARIANCE = 0.01  # of an amplitude, so that the imaginary points cannot pin it
_BACKGROUND_GAINS = (0.1, 10)  # beyond any change of exposure


def learn_amplitudes(
    model: StrandModel, ratios: np.ndarray, errors: np.ndarray, is_used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each cycle's light over its spot's λ, measured with these variances, all (T, n).

    Returns how much each point should count in learning the gains: little if it flared, and nothing if it dimmed.
    Then a mask of the points that dropped out.
    """
    ratios = 1 + (ratios - 1) * np.float32(np.sqrt(model.cycles / max(model.cycles - 1, 1)))  # λ was fitted to them
    weights, means, variances = model.amplitudes.T[[WEIGHT, MEAN, VARIANCE], ..., None].astype(np.float32)
    precision, gap = 1 / (variances + errors), ratios - means
    squares = np.minimum(gap * gap * precision, 60)
    joint = weights * np.sqrt(precision) * np.exp(squares * -0.5)
    joint /= joint.sum(axis=0)
    share = joint[STEADY] + _FLARE_WEIGHT * joint[FLARE], joint[DROPOUT] > 0.5
    if model.cycles < 2 or np.count_nonzero(is_used) < _POOLED_POINTS:
        return share
    joint *= is_used
    if model.is_dark.any():  # only a dropout that leaves some light can be told from the dark base
        joint[DIM] *= ratios > _SEEN * np.sqrt(errors)
        joint[DROPOUT] = 0
    counts, first = joint.sum(axis=2), joint * precision
    second = first * precision
    # Fisher scoring, with a few imaginary points at the old values.
    _, mean, variance = model.amplitudes[0].T
    variance = variance + (first * (squares - 1)).sum(axis=(1, 2)) / (
        second.sum(axis=(1, 2)) + 3 / (variance + _LEAST_PRIOR_VARIANCE) ** 2
    )
    mean = mean + (first * gap).sum(axis=(1, 2)) / (
        first.sum(axis=(1, 2)) + 3 / (variance.clip(0) + _LEAST_PRIOR_VARIANCE)
    )
    counts += _POOLED_POINTS * np.maximum(counts.sum(axis=1) / counts.sum(), _LEAST_WEIGHTS)[:, None]
    model.amplitudes[..., WEIGHT] = (counts / counts.sum(axis=0)).T
    model.amplitudes[..., MEAN], model.amplitudes[..., VARIANCE] = mean.clip(*_MEANS), variance.clip(*_VARIANCES)
    return share


def learn_noise(
    model: StrandModel,
    residual: np.ndarray,
    square: np.ndarray,
    robust: np.ndarray,
    scale: np.ndarray,
    is_used: np.ndarray,
) -> None:
    """Regress the residuals' products on 1 and λ², for Σ and Γ. Each cycle leans on the shape that all share."""
    cycles, channels, _ = residual.shape
    typical = model.typical**2
    old = np.stack([model.sigma, model.gamma * typical], axis=1).reshape(cycles, 2, -1)
    design = np.stack([np.ones_like(square), square / typical]).astype(np.float32)
    sizes = old[..., :: channels + 1].mean(axis=2)
    size = sizes.sum(axis=1)[:, None, None]
    weights = (sizes / size[:, 0]).astype(np.float32) @ design
    weights = is_used / (weights * weights)
    robust = robust / np.float32((robust * is_used).sum() / max(is_used.sum(), 1) + 1e-9)
    scaled = (weights * robust / scale)[:, None, None] * design[:, None] * residual[:, None]
    right = (
        (scaled.reshape(cycles, 2 * channels, -1) @ residual.transpose(0, 2, 1)).reshape(cycles, 2, -1).astype(float)
    )
    normal = ((weights[:, None] * design) @ design.T).astype(float)
    # How far each cycle's level is from its old one, with a few imaginary points that say it is not.
    seen = np.einsum("tk,tk->t", sizes, right[..., :: channels + 1].mean(axis=2)) / size[:, 0, 0] ** 2
    size = size * ((seen + 5) / (is_used.sum(axis=1) + 5))[:, None, None]
    ridge = 5 * np.eye(2)
    before = (old / sizes.sum(axis=1)[:, None, None]).mean(axis=0)
    shared = np.linalg.solve(normal.sum(axis=0) + ridge, (right / size).sum(axis=0) + ridge @ before)
    ridge = ridge + _POOLED_POINTS * normal.mean(axis=0) / max(is_used.sum(axis=1).mean(), 1)
    fitted = np.linalg.solve(normal + ridge, right + ridge @ shared * size).reshape(cycles, 2, channels, channels)
    # Make both positive, on the scale of their sum, so that a quiet dye is not swamped.
    sd = np.sqrt(np.einsum("tkcc->tc", fitted).clip(_LEAST_SD**2 * typical))
    scaling = (sd[:, :, None] * sd[:, None])[:, None]
    values, vectors = np.linalg.eigh(fitted / scaling)
    values = np.maximum(values, np.array([_LEAST_STEADY_SHARE, 1e-3])[:, None])
    fitted = (vectors * values[..., None, :]) @ vectors.swapaxes(2, 3) * scaling
    values, vectors = np.linalg.eigh(fitted[:, 1] / typical)
    model.sigma, model.gamma = (
        fitted[:, 0],
        (vectors * values.clip(_LEAST_RELATIVE_SD**2)[:, None]) @ vectors.swapaxes(1, 2),
    )


def learn_background_gain(
    model: StrandModel, residual: np.ndarray, background: np.ndarray, weights: np.ndarray
) -> None:
    """Regress each channel's (T, channels, n) residuals on the spots' (channels, n) backgrounds."""
    information = weights @ (background**2).T
    score = np.einsum("tcn,tn->tc", residual * background, weights)
    noise = np.einsum("tcn,tn->tc", residual**2, weights) / weights.shape[1]
    ridge = noise / _BACKGROUND_GAIN_SD**2 + 1e-12
    gain = (model.background_gain + (score + ridge * (1 - model.background_gain)) / (information + ridge)).clip(
        *_BACKGROUND_GAINS
    )
    model.background_gain = gain / gain.mean(axis=0)


def learn_background(model: StrandModel, points: np.ndarray) -> None:
    """One EM step for the covariance of Student-t (channels, n) backgrounds, with two imaginary spots."""
    old = model.background
    weights = (len(old) + _BACKGROUND_FREEDOM) / (
        _BACKGROUND_FREEDOM + (points * (np.linalg.inv(old) @ points)).sum(axis=0)
    )
    model.background = ((points * weights) @ points.T + 2 * old) / (weights.sum() + 2)
