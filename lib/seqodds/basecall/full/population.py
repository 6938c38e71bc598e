"""How the clusters of a tile vary: the learned priors of their brightness, decay, background, noise and bleed."""

from dataclasses import dataclass, field

import numpy as np

from seqodds.basecall.full.layout import BACKGROUND, BRIGHTNESS, EFFECTS, FIRST_OTHER, SLOPE

_BLEED_KNOTS = np.array([0, 0.01, 0.03, 0.06, 0.1, 0.16, 0.24, 0.35, 0.5, 0.7, 1.0])  # centiles of distance


@dataclass
class Curve:
    x: np.ndarray
    y: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.x, self.y).astype(np.float32)


def _flat(value: float) -> Curve:
    return Curve(np.zeros(1), np.array([value]))


@dataclass
class Population:
    brightness_mean: float = 1.0
    brightness_variance: float = 1.0
    slope_variance: float = 0.02  # relative to brightness
    background_variance: np.ndarray = field(default_factory=lambda: np.full(4, 0.005))  # per unit of noise variance
    noise_by_brightness: Curve = field(default_factory=lambda: _flat(1.0))
    noise_strength: float = 4.0  # how many observations that prior is worth
    bleed_by_distance: Curve = field(default_factory=lambda: _flat(0.0))  # share of a neighbour's light
    bleed_variance_by_distance: Curve = field(default_factory=lambda: _flat(0.02))

    def priors(
        self, brightness: np.ndarray, noise: np.ndarray, distances: np.ndarray, neighbour_brightness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance of every effect, each (EFFECTS, n)."""
        mean, variance = np.zeros((2, EFFECTS, len(brightness)), np.float32)
        mean[BRIGHTNESS], variance[BRIGHTNESS] = self.brightness_mean, self.brightness_variance + brightness**2
        variance[SLOPE] = self.slope_variance * (brightness**2 + 0.01)
        variance[BACKGROUND:FIRST_OTHER] = self.background_variance[:, None] * noise
        mean[FIRST_OTHER:] = self.bleed_by_distance(distances) * neighbour_brightness
        variance[FIRST_OTHER:] = self.bleed_variance_by_distance(distances) * neighbour_brightness**2
        return mean, variance + np.float32(1e-10)

    def learn(self, estimates: np.ndarray, errors: np.ndarray, brightness: np.ndarray, noise: np.ndarray) -> None:
        """From each effect's own estimate and its sampling variance, (EFFECTS, n), free of the prior."""
        self.brightness_mean, self.brightness_variance = float(brightness.mean()), float(brightness.var()) + 0.1
        level = brightness**2 + 0.01
        self.slope_variance = _spread(estimates[SLOPE] ** 2 / level, errors[SLOPE] / level, self.slope_variance)
        for k, old in enumerate(self.background_variance):
            row = BACKGROUND + k
            self.background_variance[k] = _spread(estimates[row] ** 2 / noise, errors[row] / noise, old)

    def learn_noise(self, brightness: np.ndarray, noise: np.ndarray, counts: np.ndarray) -> None:
        """From each cluster's own noise variance, which rests on `counts` observations."""
        order = np.argsort(brightness)
        order = order[counts[order] > 1]
        if len(order) < 2:
            return
        brightness, logs, counts = brightness[order], np.log(noise[order] + 1e-9), counts[order]
        logs = logs + 1 / counts  # the logarithm of a variance runs low by this much
        bins = np.array_split(np.arange(len(order)), np.clip(len(order) // 40, 1, 12))
        curve = Curve(np.array([brightness[k].mean() for k in bins]), np.array([np.median(logs[k]) for k in bins]))
        scatter = np.minimum((logs - curve(brightness)) ** 2, 9) - 2 / counts
        self.noise_strength = float(2 / max((scatter.sum() + 2.5) / (len(order) + 5), 0.02))
        self.noise_by_brightness = Curve(curve.x, np.exp(curve.y))

    def learn_bleed(self, estimates: np.ndarray, errors: np.ndarray, distances: np.ndarray, light: np.ndarray) -> None:
        """From every pair of a cluster and a neighbour of brightness `light`."""
        order = np.argsort(distances, axis=None)
        order = order[(light.ravel()[order] > 0) & (errors.ravel()[order] < 1e6)]
        distances, light = distances.ravel()[order], light.ravel()[order]
        shares, errors = estimates.ravel()[order] / light, errors.ravel()[order] / light**2
        edges = np.unique(np.where(_BLEED_KNOTS * len(order) < 12, 0, _BLEED_KNOTS * len(order)).astype(int))
        knots = []
        for pairs in map(slice, edges[:-1], edges[1:]):
            middle = distances[pairs].mean()
            variance = float(self.bleed_variance_by_distance(middle))
            weights = 1 / (variance + errors[pairs])
            mean = weights @ shares[pairs] / (weights.sum() + 10)
            knots.append((middle, mean, _spread((shares[pairs] - mean) ** 2, errors[pairs], variance)))
        if knots:
            x, means, variances = np.array(knots).T
            self.bleed_by_distance, self.bleed_variance_by_distance = Curve(x, means), Curve(x, variances)


def _spread(squares: np.ndarray, errors: np.ndarray, variance: float) -> float:
    """The variance of true values, from squared estimates and their sampling variances, by Fisher scoring."""
    errors = errors.astype(float)
    for _ in range(3):
        weights = (variance + errors) ** -2.0
        squares_seen = np.minimum(squares, 25 * (variance + errors))
        # The standard error is added, since too tight a prior does more harm than too loose a one.
        variance = max(float(weights @ (squares_seen - errors) / weights.sum()), 0) + 0.5 * float(weights.sum()) ** -0.5
    return min(variance, 4.0)
