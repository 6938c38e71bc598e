"""The tile's noise: correlated across channels and cycles, heavy-tailed, and partly in step with the signal."""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.basecall.full.layout import MEMORY, TAPS

_TAIL_POWERS = (3, 4, 5, 6, 8, 12, 16, 24, 40)  # whole numbers, so that the density needs no logarithm
_POOLED_POINTS = 3000  # a correlation is borrowed from nearby cycles until it rests on about this many
_LEAST_VARIANCE = 1e-6  # of a typical cluster's light, squared


@dataclass
class Noise:
    channels: int
    whiten: np.ndarray  # (T, TAPS, 4, 4): the sum over lags of residual[t - lag] @ whiten[t, lag] has unit scale
    sd: np.ndarray  # (T, 4) of each dye's residual
    jitter: np.ndarray  # (T,) relative variance of a cluster's brightness in one cycle
    spill: np.ndarray  # (T,) whitened variance per squared brightness
    tail_power: int  # Student's (ν + channels) / 2

    @classmethod
    def start(cls, cycles: int, channels: int) -> "Noise":
        sd = 0.2
        whiten = np.zeros((cycles, TAPS, 4, 4))
        whiten[:, 0, :channels, :channels] = np.eye(channels) / sd
        return cls(channels, whiten, np.full((cycles, 4), sd), np.full(cycles, 0.01), np.zeros(cycles), 5)

    @property
    def freedom(self) -> int:
        return 2 * self.tail_power - self.channels

    def learn(
        self,
        residual: np.ndarray,
        own_dyes: np.ndarray,
        amplitude: np.ndarray,
        scale: np.ndarray,
        gain_doubt: np.ndarray,
        kicks: np.ndarray,
    ) -> np.ndarray:
        """One EM step, from (T, 4, n) residuals and called dyes and (T, n) others. Returns each point's weight."""
        whiten = np.ascontiguousarray(self.whiten.transpose(1, 0, 3, 2), dtype=np.float32)
        white = whiten[0] @ residual
        for lag in range(1, min(TAPS, len(residual))):
            white[lag:] += whiten[lag, lag:] @ residual[:-lag]
        direction = whiten[0] @ own_dyes
        precision, squared = 1 / scale, amplitude * amplitude
        length, along = _dot(direction, direction) * precision, _dot(direction, white) * precision
        jitter = self.jitter[:, None].astype(np.float32) * squared + gain_doubt
        narrowing = 1 / (1 + jitter * length)
        distance = np.maximum(_dot(white, white) * precision - along * along * jitter * narrowing, 0)
        measured = precision > 0
        self.tail_power, rescale = _fit_tail(distance[measured][:: max(1, distance.size // 30000)], self.channels)
        hidden = 2 * self.tail_power / (self.freedom + distance * np.float32(1 / rescale)) * measured

        # Fisher scoring for the two signal-dependent variances, against the rest of the same cycle.
        excess = hidden * distance * np.float32(1 / rescale) - self.channels * measured
        lever = squared * length * narrowing
        along_excess = hidden * along * along * narrowing / (length * np.float32(rescale) + 1e-20) - measured
        along_excess -= (excess - along_excess) * np.float32(1 / (self.channels - 1))
        self.jitter = _scored(self.jitter, _dot2(lever, along_excess), _dot2(lever, lever) * 1.5, 0.5)
        lever = squared * precision
        lever -= measured * (lever.sum(axis=1) / np.maximum(measured.sum(axis=1), 1))[:, None].astype(np.float32)
        lever = lever.clip(None, 4 * np.abs(lever).mean())
        score, information = _dot2(lever, excess), _dot2(lever, lever) * self.channels + 1e-9
        spill = self.spill + score / information
        spill -= np.median(spill)  # what all cycles share is in each cluster's own noise level
        self.spill = np.where(spill > 3 * np.sqrt(2 / information), spill, 0)

        drawn = jitter * narrowing * along + np.sqrt(jitter * narrowing / (hidden + 1e-9)) * kicks * measured
        weights = hidden * precision
        self._learn_correlations(residual - own_dyes * drawn[:, None], weights, hidden.sum(axis=1))
        return weights * np.sqrt(narrowing)

    def _learn_correlations(self, residual: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
        cycles, _, count = residual.shape
        channels = self.channels
        history = np.concatenate([np.zeros((MEMORY, channels, count), np.float32), residual[:, :channels]])
        moments, root = np.empty((cycles, TAPS * channels, TAPS * channels)), np.sqrt(weights)
        for t in range(cycles):
            rows = history[t : t + TAPS].reshape(-1, count) * root[t]
            moments[t] = rows @ rows.T
        counts = counts.astype(float)[:, None]
        points = max(counts.mean(), 1)
        gap = np.arange(cycles) - np.arange(cycles)[:, None]

        def nearby(wanted: float) -> np.ndarray:
            return np.exp(-0.5 * (gap / max(1.5, wanted / points / 2.5)) ** 2) + 1e-9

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
        self.whiten[:, :, :channels, :channels] = rows.reshape(cycles, channels, TAPS, channels).transpose(0, 2, 3, 1)[
            :, ::-1
        ]
        self.sd[:, :channels] = sd[:, -channels:]


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("tcn,tcn->tn", first, second)


def _dot2(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("tn,tn->t", first, second).astype(float)


def _scored(variances: np.ndarray, score: np.ndarray, information: np.ndarray, most: float) -> np.ndarray:
    """Each cycle's estimate, or the common one unless it differs clearly."""
    information = information + 1e-9
    estimates = variances + score / information
    common = np.median(estimates)
    departure = estimates - common
    return np.clip(common + departure * np.maximum(0, 1 - 8 / (information * departure**2 + 1e-30)), 0, most)


def _fit_tail(distances: np.ndarray, channels: int) -> tuple[int, float]:
    """The likeliest tail power, and the factor by which the scale is then off."""
    best = (-math.inf, _TAIL_POWERS[0], 1.0)
    for power in _TAIL_POWERS if distances.size else ():
        freedom, rescale = 2 * power - channels, max(float(np.median(distances)) / channels, 1e-9)
        for _ in range(4):
            hidden = 1 / (freedom * rescale + distances)
            rescale = max(float(hidden @ distances / hidden.sum()) / channels, 1e-9)
        constant = math.lgamma(power) - math.lgamma(freedom / 2) - channels / 2 * math.log(freedom * rescale)
        fit = len(distances) * constant - power * float(np.log1p(distances / (freedom * rescale)).sum())
        # A few points cannot vouch for light tails.
        best = max(best, (fit - 2 * math.log(power), power, rescale))
    return best[1], best[2]
