"""The tile's noise: correlated across channels and cycles, heavy-tailed, and partly in step with the signal."""

from dataclasses import dataclass

import numpy as np

from seqodds.basecall.linear.layout import MEMORY, TAPS
from seqodds.basecall.linear.signal_noise import SignalNoise
from seqodds.basecall.student import fit_freedom

# Whole numbers, so that the density needs no logarithm.
_STUDENT_POWERS = (3, 4, 5, 6, 8, 12, 16, 24, 32, 64)
_POOLED_POINTS = 3000  # a correlation is borrowed from nearby cycles until it rests on about this many
_LEAST_VARIANCE = 1e-6  # of a typical cluster's light, squared
_STARTING_SD = 0.2
_NARROWEST_WINDOW = 1.5  # cycles: the SD of the Gaussian over which noise is pooled
_WINDOW_AREA = 2.5  # under that Gaussian, in SDs


@dataclass
class Noise:
    whiten: np.ndarray  # (T, TAPS, dyes, dyes): the sum over lags of residual[t - lag] @ whiten[t, lag] has unit scale
    sd: np.ndarray  # (T, dyes) of the noise that does not follow the signal
    signal: SignalNoise
    student_power: int  # Student's (ν + channels) / 2

    @classmethod
    def start(cls, cycles: int, dyes: np.ndarray) -> "Noise":
        channels = dyes.shape[1]
        whiten = np.zeros((cycles, TAPS, channels, channels))
        whiten[:, 0] = np.eye(channels) / _STARTING_SD
        return cls(whiten, np.full((cycles, channels), _STARTING_SD), SignalNoise.start(cycles, dyes), 5)

    @property
    def channels(self) -> int:
        return self.sd.shape[1]

    @property
    def freedom(self) -> int:
        return 2 * self.student_power - self.channels

    def learn(
        self,
        residual: np.ndarray,
        is_base: np.ndarray,
        amplitude: np.ndarray,
        scale: np.ndarray,
        local_variance: np.ndarray,
        mixing: np.ndarray,
        inclusion: np.ndarray,
    ) -> np.ndarray:
        """One EM step, from residuals (T, dyes, n), one-hot bases (T, 4, n) and the rest (T, n). Returns weights."""
        cycles, channels, count = residual.shape
        history = np.concatenate([np.zeros((MEMORY, channels, count), np.float32), residual])
        axes, gamma, own = self.signal.axes(self.whiten[:, 0])
        # Each point is whitened and turned to its own base's axes, on which the two kinds of noise simply add.
        turn = (
            np.einsum("tlcd,tbde->tbelc", self.whiten[:, ::-1], axes)
            .reshape(cycles, 4 * channels, -1)
            .astype(np.float32)
        )
        white = np.empty_like(residual)
        for t in range(cycles):
            every_way = turn[t] @ history[t : t + TAPS].reshape(-1, count)
            np.einsum("bcn,bn->cn", every_way.reshape(4, channels, count), is_base[t], out=white[t])
        variance = _by_base(gamma, is_base)
        variance *= (amplitude * amplitude)[:, None]
        variance += scale[:, None]
        if local_variance.any():
            variance += _by_base(own**2, is_base) * local_variance[:, None]
        precision = np.reciprocal(variance, out=variance)
        scaled, measured = white * precision, np.isfinite(scale)
        distance = np.einsum("tcn,tcn->tn", white, scaled)
        freedom, rescale = fit_freedom(
            distance[measured], channels, (2 * power - channels for power in _STUDENT_POWERS)
        )
        self.student_power = (freedom + channels) // 2
        latent_precision = 2 * self.student_power / (self.freedom + distance * np.float32(1 / rescale)) * measured

        back = axes.transpose(0, 1, 3, 2) @ np.linalg.inv(self.whiten[:, 0])[:, None]  # to dyes
        scaled *= np.sqrt(latent_precision / np.float32(rescale))[:, None]
        included = is_base * inclusion
        self.signal.learn(
            self.whiten[:, 0],
            axes,
            gamma,
            scaled,
            precision,
            included,
            amplitude,
            mixing,
        )
        # The steady noise's own moments: its expected value squared, plus what is not known of it.
        moments, root = (
            np.empty((cycles, TAPS * channels, TAPS * channels)),
            np.sqrt(latent_precision * inclusion / scale),
        )
        undo = back.reshape(cycles, -1, channels).transpose(0, 2, 1).astype(np.float32)
        steady, unknown = np.where(measured, scale, 0), np.empty((cycles, 4, channels))
        for t in range(cycles):
            signal_share = measured[t] - precision[t] * steady[t]  # the signal-dependent share of each axis's variance
            unknown[t] = included[t] @ signal_share.T
            rows = history[t : t + TAPS].reshape(-1, count) * root[t]
            rows[-channels:] -= undo[t] @ (is_base[t][:, None] * (white[t] * signal_share * root[t])).reshape(-1, count)
            moments[t] = rows @ rows.T
        moments[:, -channels:, -channels:] += np.einsum("tbkc,tbk,tbkd->tcd", back, unknown * rescale, back)
        self._learn_correlations(moments / rescale, (latent_precision @ inclusion).astype(float)[:, None])
        return latent_precision * inclusion * precision.mean(axis=1)

    def _learn_correlations(self, moments: np.ndarray, counts: np.ndarray) -> None:
        """From each cycle's moments with the cycles before it, oldest first."""
        cycles, channels = self.sd.shape
        points = max(counts.mean(), 1)
        gap = np.arange(cycles) - np.arange(cycles)[:, None]

        def nearby(wanted: float) -> np.ndarray:
            return np.exp(-0.5 * (gap / max(_NARROWEST_WINDOW, wanted / points / _WINDOW_AREA)) ** 2) + 1e-9

        # A cycle's own variance counts for more as clusters grow many; it can always rise above the others'.
        squares = np.einsum("tii->ti", moments)
        present = np.repeat(np.arange(cycles)[:, None] >= np.arange(MEMORY, -1, -1), channels, axis=1) * counts
        typical = nearby(300) @ squares / (nearby(300) @ present + 1e-9) + _LEAST_VARIANCE
        variance = (squares + 30 * typical) / (present + 30) + _LEAST_VARIANCE
        sd = np.sqrt(variance)
        own = moments / (sd[:, :, None] * sd[:, None])
        identity = np.eye(TAPS * channels)
        own += identity * (counts - present)[:, None]  # cycles before the first are unrelated
        pooled = np.tensordot(nearby(_POOLED_POINTS), own, 1) + 30 * identity
        pooled /= (nearby(_POOLED_POINTS) @ counts + 30)[:, None]
        correlation = (own + _POOLED_POINTS * pooled) / (counts + _POOLED_POINTS)[:, None] + 1e-4 * identity
        known = (present > 0) | (np.arange(TAPS * channels) >= MEMORY * channels)
        correlation = np.where(known[:, :, None] & known[:, None], correlation, identity)
        # The last rows of the inverse Cholesky factor predict a cycle from those before it, and whiten the rest.
        rows = np.linalg.inv(np.linalg.cholesky(correlation))[:, -channels:] / sd[:, None]
        self.whiten = rows.reshape(cycles, channels, TAPS, channels).transpose(0, 2, 3, 1)[:, ::-1]
        # Only the shape is kept. The level is the clusters' own; were both to mend it, they would overshoot.
        level = _STARTING_SD * np.exp(np.linalg.slogdet(self.whiten[:, 0])[1].mean() / channels)
        self.whiten, self.sd = self.whiten / level, sd[:, -channels:] * level
        self.signal.covariance *= level**2


def _by_base(values: np.ndarray, is_base: np.ndarray) -> np.ndarray:
    """(T, 4 bases, k) -> (T, k, n): each point's own base's values."""
    return values.transpose(0, 2, 1).astype(np.float32) @ is_base
