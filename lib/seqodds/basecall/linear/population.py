"""How the clusters of a tile vary: the learned priors of their brightness, decay, background, noise and bleed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from seqodds.basecall.linear.layout import BACKGROUND, BRIGHTNESS, EFFECTS, FIRST_OTHER, LEAST_BRIGHTNESS, SLOPE

_STEPS = 1000
_MOST_BLEED = 0.85
_BLEED_KNOTS = np.array([0, 0.01, 0.03, 0.06, 0.1, 0.16, 0.24, 0.35, 0.5, 0.7, 1.0])  # centiles of distance
_SHARED_WEIGHT, _OWN_WEIGHT = 0.8, 0.2  # a cluster's own departure enters its prior variance, for heavy tails
_LEAST_SQUARE = 0.01  # of a brightness or its spread, so that dark or uniform clusters are not pinned
_PRIOR_SCATTER, _LEAST_SCATTER = 2.5, 0.02  # of log noise among clusters: summed over ten imagined ones, and a floor
_BLEED_SD_FLOOR = 0.08  # the spread that bleed may have even where its mean is nothing
_CROWDING_KNOTS = (0, 0.02, 0.06, 0.15, 0.4)  # quantiles of distance, close together where bleed changes fast
_BLEED_PRIOR_SD = 0.3  # wide enough for any bleed that leaves a tile legible
_MOST_VARIANCE = 4.0  # of an effect, in squared typical brightness: beyond it the fit has failed


@dataclass
class Curve:
    x: np.ndarray
    y: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Linear between the knots and flat beyond, to a thousandth of their span: a look-up is far quicker."""
        steps = (x - np.float32(self.x[0])) * np.float32(_STEPS / max(np.ptp(self.x), 1e-9))
        return self._table.take(np.clip(steps, 0, _STEPS).astype(np.intp))

    @cached_property
    def _table(self) -> np.ndarray:
        return np.interp(np.linspace(self.x[0], self.x[-1], _STEPS + 1), self.x, self.y).astype(np.float32)


def _flat(value: float) -> Curve:
    return Curve(np.zeros(1), np.array([value]))


@dataclass
class Population:
    brightness_mean: float = 1.0
    brightness_variance: float = 1.0
    slope_variance: float = 0.02  # relative to brightness
    background_variance: np.ndarray = field(default_factory=lambda: np.full(4, 0.005))  # per unit of noise variance
    mixed_share: float = 0.05  # of clusters that hold a second template
    noise_by_brightness: Curve = field(default_factory=lambda: _flat(1.0))
    noise_strength: float = 4.0  # how many observations that prior is worth
    bleed_by_distance: Curve = field(default_factory=lambda: _flat(0.0))  # share of a neighbour's light
    bleed_variance_by_distance: Curve = field(default_factory=lambda: _flat(0.02))

    def priors(
        self, brightness: np.ndarray, noise: np.ndarray, distances: np.ndarray, neighbour_brightness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance of every effect, each (EFFECTS, n)."""
        mean, variance = np.zeros((2, EFFECTS, len(brightness)), np.float32)
        mean[BRIGHTNESS], variance[BRIGHTNESS] = (
            self.brightness_mean,
            _SHARED_WEIGHT * self.brightness_variance + _OWN_WEIGHT * (brightness - self.brightness_mean) ** 2,
        )
        variance[SLOPE] = self.slope_variance * (brightness**2 + _LEAST_SQUARE)
        variance[BACKGROUND:FIRST_OTHER] = self.background_variance[:, None] * noise
        mean[FIRST_OTHER:] = self.bleed_by_distance(distances) * neighbour_brightness
        variance[FIRST_OTHER:] = self.bleed_variance_by_distance(distances) * neighbour_brightness**2
        return mean, variance + np.float32(1e-10)

    def reach_of(self, share: float) -> float:
        """The distance within which a neighbour typically gives more than this share of its light."""
        knots = self.bleed_by_distance.x
        distances = np.linspace(knots[0], knots[-1], 200)
        is_weak = self.bleed_by_distance(distances) ** 2 + self.bleed_variance_by_distance(distances) < share**2
        return 0.0 if is_weak[0] else float(distances[is_weak.argmax() if is_weak.any() else -1])

    def learn(self, estimates: np.ndarray, errors: np.ndarray, brightness: np.ndarray, noise: np.ndarray) -> None:
        """From each effect's own estimate and its sampling variance, (EFFECTS, n), free of the prior."""
        self.brightness_mean = float(brightness.mean())
        departures = (estimates[BRIGHTNESS] - self.brightness_mean) ** 2
        self.brightness_variance = (
            _variance_component(departures, errors[BRIGHTNESS], float(departures.mean())) + _LEAST_SQUARE
        )
        level = brightness**2 + _LEAST_SQUARE
        self.slope_variance = _variance_component(
            estimates[SLOPE] ** 2 / level, errors[SLOPE] / level, self.slope_variance
        )
        for k, old in enumerate(self.background_variance):
            row = BACKGROUND + k
            self.background_variance[k] = _variance_component(estimates[row] ** 2 / noise, errors[row] / noise, old)

    def learn_noise(self, brightness: np.ndarray, noise: np.ndarray, counts: np.ndarray) -> None:
        """From each cluster's own noise variance, which rests on `counts` observations."""
        order = np.argsort(brightness)
        order = order[counts[order] > 1]
        if len(order) < 2:
            return
        brightness, noise, counts = brightness[order], noise[order].clip(1e-6), counts[order]
        bins = np.arange(len(order)) * np.clip(len(order) // 60, 1, 10) // len(order)
        knots, typical = (np.bincount(bins, x) / np.bincount(bins) for x in (brightness, np.log(noise) + 1 / counts))
        scatter = np.minimum((np.log(noise) + 1 / counts - np.interp(brightness, knots, typical)) ** 2, 9) - 2 / counts
        self.noise_strength = float(2 / max((scatter.sum() + _PRIOR_SCATTER) / (len(order) + 10), _LEAST_SCATTER))
        typical = np.exp(typical)
        for _ in range(3):  # the likeliest scale of a scaled inverse chi-square prior
            weights = counts / (self.noise_strength * typical[bins] + counts * noise)
            typical = np.bincount(bins, weights * noise) / np.bincount(bins, weights)
        self.noise_by_brightness = Curve(knots, typical)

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
            # Bright neighbours count for more: one that has lost its own template to a brighter one looks dim.
            weights = 1 / (variance * np.mean(light[pairs] ** 2) / light[pairs] ** 2 + errors[pairs])
            mean = np.clip(weights @ shares[pairs] / (weights.sum() + 10), -_MOST_BLEED, _MOST_BLEED)
            spread = _variance_component((shares[pairs] - mean) ** 2, errors[pairs], variance)
            widest = _BLEED_SD_FLOOR + min(abs(mean), 1 - abs(mean)) / 4  # no neighbour gives more light than it keeps
            knots.append((middle, mean, min(spread, widest**2)))
        if knots:
            x, means, variances = np.array(knots).T
            self.bleed_by_distance, self.bleed_variance_by_distance = Curve(x, means), Curve(x, variances)

    def learn_bleed_from_brightness(self, totals: np.ndarray, distances: np.ndarray) -> None:
        """Where neighbours read the same bases, their light shows only in that crowded clusters look brighter."""
        knots = np.unique(np.quantile(distances[np.isfinite(distances)], _CROWDING_KNOTS))
        near = [np.interp(distances, knots, hat).sum(axis=0) for hat in np.eye(len(knots))[:-1]]
        design = np.array([np.ones(len(totals)), *near])
        ridge = np.diag([0] + [totals.var() / _BLEED_PRIOR_SD**2 + 1e-9] * len(near))
        fitted = np.linalg.solve(design @ design.T + ridge, design @ totals)
        shares = np.append(fitted[1:] / max(fitted[0], LEAST_BRIGHTNESS), 0).clip(-_MOST_BLEED, _MOST_BLEED)
        self.bleed_by_distance = Curve(knots, shares)
        self.bleed_variance_by_distance = Curve(knots, (shares / 4) ** 2)


def _variance_component(squares: np.ndarray, errors: np.ndarray, variance: float) -> float:
    """The variance of true values, from squared estimates and their sampling variances, by Fisher scoring."""
    errors = errors.astype(float)
    for _ in range(3):
        weights = (variance + errors) ** -2.0
        squares_seen = np.minimum(squares, 25 * (variance + errors))
        # The standard error is added, since too tight a prior does more harm than too loose a one.
        variance = max(float(weights @ (squares_seen - errors) / weights.sum()), 0) + 0.5 * float(weights.sum()) ** -0.5
    return min(variance, _MOST_VARIANCE)
