"""Per-cycle parameters as a smooth trend plus each cycle's own departure, whose size is learned.

With many clusters every cycle speaks for itself. With few, or where a base is absent, the trend speaks for it.
"""

from dataclasses import dataclass

import numpy as np

_FREEDOM = 3  # departures are Student-t, so that one bad cycle can leave the trend


@dataclass
class CycleSeries:
    values: np.ndarray  # (T, parameters)
    centre: np.ndarray  # (parameters,) prior mean of the level
    level_sd: np.ndarray  # (parameters,)
    trend_sd: np.ndarray  # (parameters,)
    departure_sd: np.ndarray  # (T, parameters), before learning
    groups: np.ndarray  # (parameters,) those with one number share the learned size

    def __post_init__(self) -> None:
        self._size = np.ones(len(self.centre))
        self._stretch = np.ones_like(self.values)

    def smooth(self, information: np.ndarray, gradient: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The posterior mode, from each cycle's Fisher information (T, p, p) and gradient (T, p) at `values`.

        Where `held` (T, p) is not zero, a departure's variance is that share of its starting one, and is not learned.
        """
        cycles, count = self.values.shape
        basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, cycles), min(3, cycles - 1))
        prior = np.concatenate([self.level_sd, *(self.trend_sd / order for order in range(1, basis.shape[1]))]) ** -2
        target = gradient[..., None] + information @ (self.values - self.centre)[..., None]
        diagonal = np.arange(count)
        for _ in range(2):
            variance = self.departure_sd**2 * np.where(held > 0, held, self._size * self._stretch)
            joint = information.copy()
            joint[:, diagonal, diagonal] += 1 / variance
            covariance = np.linalg.inv(joint)
            passed = covariance / variance[..., None]  # what of a cycle's evidence reaches the trend
            normal = np.tensordot(basis[:, :, None] * basis[:, None], passed @ information, (0, 0))
            normal = normal.transpose(0, 2, 1, 3).reshape(len(prior), -1) + np.diag(prior)
            trend = basis @ np.linalg.solve(normal, (basis.T @ (passed @ target)[..., 0]).ravel()).reshape(-1, count)
            departure = (covariance @ (target - information @ trend[..., None]))[..., 0]
            self._learn_sizes(
                departure * (held == 0), np.where(held > 0, variance, covariance[:, diagonal, diagonal]), variance
            )
        return self.centre + trend + departure

    def _learn_sizes(self, departure: np.ndarray, posterior_variance: np.ndarray, variance: np.ndarray) -> None:
        """MacKay's fixed point, with one imaginary cycle at the starting size."""
        squares = np.bincount(self.groups, (departure**2 / (self.departure_sd**2 * self._stretch)).sum(axis=0))
        determined = np.bincount(self.groups, (1 - posterior_variance / variance).sum(axis=0))
        self._size = ((squares + 1) / (determined + 1))[self.groups]
        self._stretch = (_FREEDOM + (departure**2 + posterior_variance) / (self.departure_sd**2 * self._size)) / (
            _FREEDOM + 1
        )
