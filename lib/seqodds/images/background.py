"""The background that the band-pass filter lets through: the fine texture of cells, which repeats in every cycle.

It is treated as Gaussian noise that is correlated between planes. Spots are sought after whitening it.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.images.filters import robust_deviation

_FIRST_TEXTURE = 20.0  # standard deviations of the noise: enough to hide all that does not change between cycles
_MIN_TEXTURE = 1.5  # times the median eigenvalue; sampling error alone stays under it
_UNCLIPPED_SHARE = 0.85  # of the samples. The others may be spots that are not yet found
_CROSSTALK = 0.03  # of a spot's brightness, which may show even in its dimmest channels
_RIDGE = 1e-6  # of the largest variance, so that a blank plane can be inverted


@dataclass(frozen=True)
class Background:
    """In units of each plane's noise, the covariance is `I + patterns.T @ diag(variances) @ patterns`."""

    noise: np.ndarray  # (planes,)
    patterns: np.ndarray  # (rank, planes), orthonormal
    variances: np.ndarray  # (rank,)

    @classmethod
    def constant(cls, samples: np.ndarray, channels: int) -> "Background":
        """A first guess from (samples, planes) that still hold spots: each channel has a texture of its own."""
        is_whole = np.isfinite(samples).all(axis=1)
        samples = samples[is_whole] if is_whole.mean() > 0.1 else np.nan_to_num(samples)
        by_cycle = samples.reshape(len(samples), -1, channels)
        changes = (by_cycle - by_cycle.mean(axis=1, keepdims=True)).reshape(samples.shape)
        noise = np.array([robust_deviation(values) for values in changes.T])
        noise = np.maximum(noise, np.sqrt(_RIDGE) * np.abs(samples).max() or 1)
        patterns = np.tile(np.eye(channels), by_cycle.shape[1]) / noise
        patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
        return cls(noise, patterns, np.full(channels, _FIRST_TEXTURE**2))

    @classmethod
    def learned(cls, residuals: np.ndarray) -> "Background":
        """Factor analysis of (samples, planes) from which the spots were subtracted."""
        sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
        limit = np.quantile(sizes, _UNCLIPPED_SHARE) or 1
        clipped = residuals * (limit / np.maximum(sizes, limit))
        covariance = clipped.T @ clipped / len(clipped)
        covariance += np.eye(len(covariance)) * _RIDGE * (covariance.max() or 1)
        noise = np.diag(np.linalg.inv(covariance)) ** -0.5  # what the other planes cannot predict
        values, vectors = np.linalg.eigh(covariance / np.outer(noise, noise))
        values, noise = values / np.median(values), noise * np.sqrt(np.median(values))
        is_texture = values > _MIN_TEXTURE
        return cls(noise, vectors.T[is_texture], values[is_texture] - 1)

    def whitening(self) -> np.ndarray:
        """(planes, planes): `values @ whitening` has independent background of unit variance."""
        removed = 1 - (1 + self.variances) ** -0.5
        return (np.eye(len(self.noise)) - self.patterns.T * removed @ self.patterns) / self.noise[:, None]

    def under(self, amplitudes: np.ndarray, channels: int) -> np.ndarray:
        """(spots, planes): the texture under each spot, as expected from its dimmest channels in each cycle."""
        z, texture = amplitudes / self.noise, np.zeros(amplitudes.shape)
        if channels < 3:  # a base may light both
            return texture
        outer = np.einsum("ip,jp->pij", self.patterns, self.patterns)
        for _ in range(2):
            spot = (z - texture).reshape(len(z), len(self.noise) // channels, channels)
            is_dark = spot <= np.sort(spot)[..., channels // 2 - 1, None]
            variance = 1 + (_CROSSTALK * np.ptp(spot, axis=2, keepdims=True)) ** 2
            weights = (is_dark / variance).reshape(z.shape)
            precision = np.tensordot(weights, outer, 1) + np.diag(1 / self.variances)
            texture = np.linalg.solve(precision, ((weights * z) @ self.patterns.T)[..., None])[..., 0] @ self.patterns
        return texture * self.noise
