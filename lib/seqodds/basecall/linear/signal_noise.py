"""Noise that grows with a cluster's brightness.

Its covariance is a sum of terms: one that all bases share, jitter of the cluster's brightness, and noise in each
channel in step with the light there. What else differs between bases is held close to zero, or one would grow wide
and capture the clusters that mix two templates.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.basecall.linear.layout import LEAST_BRIGHTNESS

_STARTING_JITTER = 0.005  # relative variance of brightness from cycle to cycle
_OWN_SD = 0.01  # of the terms that are free for each base
_FEWEST_FOR_SKEW = 2000
_LEAST_SKEW, _MOST_SKEW = 0.15, 0.8
_PRIOR_SD = 0.1  # of each term
_SKEW_QUANTILES = (0.05, 0.5, 0.95)  # Kelley's measure, which outliers do not move


@dataclass
class SignalNoise:
    covariance: np.ndarray  # (T, 4 bases, dyes, dyes), per squared brightness
    dyes: np.ndarray  # (4 bases, dyes)
    skew: float = 0.0  # 0 where brightness jitters by adding, and toward 1 where by multiplying

    @classmethod
    def start(cls, cycles: int, dyes: np.ndarray) -> "SignalNoise":
        return cls(np.tile(_STARTING_JITTER * _outer(dyes), (cycles, 1, 1, 1)), dyes)

    def axes(self, whiten: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each cycle and base: principal axes in whitened space (as columns), the variance on each, and the
        base's own signal on each."""
        # Where there is no such noise, one axis should still lie along the signal, for the variance of local gain.
        covariance = self.covariance + 1e-5 * _outer(self.dyes)
        gamma, axes = np.linalg.eigh(_turned(covariance, whiten[:, None]))
        return axes, gamma.clip(0), np.einsum("tbc,tbck->tbk", self.dyes @ whiten, axes)

    def learn(
        self,
        whiten: np.ndarray,
        axes: np.ndarray,
        gamma: np.ndarray,
        scaled: np.ndarray,
        precision: np.ndarray,
        is_base: np.ndarray,
        amplitude: np.ndarray,
        mixing: np.ndarray,
    ) -> None:
        """One step of Fisher scoring. `scaled` is residual × precision on the present axes, (T, dyes, n)."""
        cycles, channels, count = scaled.shape
        score, information = np.empty((2, cycles, 4, channels, channels))
        sensitivities = np.empty((cycles, 4, channels))
        for t in range(cycles):
            sensitivity = precision[t] * amplitude[t] ** 2
            sensitivities[t] = is_base[t] @ sensitivity.T
            for sums, values in ((score, scaled[t] * amplitude[t]), (information, sensitivity)):
                sums[t] = ((is_base[t][:, None] * values).reshape(-1, count) @ values.T).reshape(4, channels, channels)
        identity = np.eye(channels)
        score -= sensitivities[..., None] * identity
        terms = self._terms(mixing)
        turn = whiten[:, None] @ axes
        turn = np.einsum("tbck,tbdl->tbcdkl", turn, turn).reshape(cycles, 4, channels**2, -1)
        on_axes = (terms.reshape(cycles, -1, 4, channels**2).swapaxes(1, 2) @ turn).swapaxes(1, 2)
        on_axes = on_axes.reshape(cycles, len(terms[0]), -1)
        target = (gamma[..., None] * identity * information + score).reshape(cycles, -1, 1)
        normal = (on_axes * information.reshape(cycles, 1, -1)) @ on_axes.transpose(0, 2, 1) / 2
        right = on_axes @ target / 2
        own_terms = 2 * channels * (channels + 1)
        ridge = np.diag(np.repeat([_PRIOR_SD, _OWN_SD], [len(terms[0]) - own_terms, own_terms]) ** -2.0)

        # Cycles share one estimate unless they clearly differ from it.
        common = np.linalg.solve(normal.sum(axis=0) + ridge, right.sum(axis=0))
        gradient, covariance = right - normal @ common, np.linalg.inv(normal + ridge)
        departure = covariance @ gradient
        chi_square, freedom = (departure * gradient).sum(axis=(1, 2)), (covariance * normal).sum(axis=(1, 2))
        shrinkage = np.maximum(0, 1 - (freedom + 4 * np.sqrt(2 * freedom)) / (chi_square + 1e-9))
        self.covariance = np.einsum("tk,tkbcd->tbcd", common[:, 0] + shrinkage[:, None] * departure[..., 0], terms)

    def learn_skew(self, residual: np.ndarray, is_base: np.ndarray, amplitude: np.ndarray) -> None:
        """Compare how far the brighter clusters' light rises and falls with what a log-normal jitter would give."""
        own = self.dyes.T.astype(np.float32) @ is_base
        length = np.einsum("tcn,tcn->tn", own, own)
        is_bright = (amplitude > max(np.median(amplitude), 0)) & (length > 0)
        self.skew = 0.0
        if np.count_nonzero(is_bright) > _FEWEST_FOR_SKEW:
            light = 1 + np.einsum("tcn,tcn->tn", own, residual)[is_bright] / (length * amplitude)[is_bright]
            low, middle, high = np.quantile(light, _SKEW_QUANTILES).clip(LEAST_BRIGHTNESS)
            if_multiplying = high + low - 2 * np.sqrt(high * low)
            skew = float((high + low - 2 * middle) / (if_multiplying + 0.01))
            self.skew = min(skew, _MOST_SKEW) if skew > _LEAST_SKEW else 0.0

    def _terms(self, mixing: np.ndarray) -> np.ndarray:
        """(T, term, base, dye, dye), from each cycle's matrix of dyes to channels."""
        cycles, channels, _ = mixing.shape
        identity, (first, second) = np.eye(channels), np.triu_indices(channels)
        shared = identity[first][:, :, None] * identity[second][:, None]
        shared = np.broadcast_to(
            (shared + shared.transpose(0, 2, 1))[:, None], (cycles, len(first), 4, channels, channels)
        )
        jitter = np.broadcast_to(_outer(self.dyes), (cycles, 4, channels, channels))
        in_step = _turned((self.dyes @ mixing)[..., None] ** 2 * identity, np.linalg.inv(mixing)[:, None])
        own = (shared[:, None] * np.eye(4)[:, None, :, None, None]).reshape(cycles, -1, 4, channels, channels)
        return np.concatenate([shared, jitter[:, None], in_step[:, None], own], axis=1)


def _outer(rows: np.ndarray) -> np.ndarray:
    return rows[:, :, None] * rows[:, None]


def _turned(covariance: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The covariance of x @ matrix."""
    return matrix.swapaxes(-1, -2) @ covariance @ matrix
