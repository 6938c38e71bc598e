"""The spots of a registered stack: their positions, their amplitudes in every plane, and the profile they share."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from seqodds.images import spot_kernels
from seqodds.images.background import Background
from seqodds.images.filters import SPLINE_VARIANCE, BandPass, common_share
from seqodds.images.neighbours import Pairs, pairs_within
from seqodds.threads import ordered_map, spans

# A real spot is a mixture of Gaussians, with these variances relative to the typical one: a core, and a halo.
_PROFILE_VARIANCES = np.array([0.5, 1.0, 2.0, 4.0])
_PROFILE_ENTRIES = 1024
_PROFILE_SPOTS = 200
_NOISE_SAMPLES = 6000
_SWEEPS = 25
_ROWS_AT_A_TIME = 8  # of the stack, so that they stay in the cache
_BATCH = 128  # pixels
COMPASS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


@dataclass
class SpotModel:
    stack: np.ndarray  # (height, planes, width) float32, NaN where there is no image. Becomes (height, width, planes)
    channels: int
    response: BandPass  # of the stack, sampled by B-spline, to a Gaussian spot of unit area
    variance: float  # of the typical spot
    threads: int | None
    mixture: np.ndarray = field(default_factory=lambda: (_PROFILE_VARIANCES == 1).astype(float))

    def __post_init__(self) -> None:
        height, planes, width = self.stack.shape
        self.positions = np.empty((0, 2))
        self.amplitudes = np.empty((0, planes), np.float32)
        self.is_active = np.empty(0, bool)
        self.cycles = planes // self.channels
        self.reach = self.response.reach
        self.common = common_share(self.channels)
        step = max(1, int((height * width / _NOISE_SAMPLES) ** 0.5))
        samples = self.stack[::step, :, ::step].swapaxes(1, 2).reshape(-1, planes)
        self.background = Background.constant(samples, self.channels)
        self._whitening = self.background.whitening()
        self._gaps = _whiten_and_interleave(self.stack, self._whitening.astype(np.float32))
        self.stack = self.stack.reshape(height, width, planes)
        self._fill_gaps()

    def _whiten(self, background: Background) -> None:
        whitening = background.whitening()
        change = np.linalg.solve(self._whitening, whitening).astype(np.float32)
        self.background, self._whitening = background, whitening
        self.amplitudes = self.amplitudes @ change
        self.is_active[:] = True
        for row in self.stack:
            row[:] = row @ change
        self._fill_gaps()

    def _fill_gaps(self) -> None:
        """Where a plane has no image, give it the values that the other planes predict."""
        pixels = self.stack.reshape(-1, len(self._whitening))
        for is_missing, places in self._gaps:
            free = np.linalg.qr(self._whitening[is_missing].T)[0].astype(np.float32)
            values = pixels[places]
            pixels[places] = values - values @ free @ free.T

    def _components(self, squared: np.ndarray | float, order: int = 0, blur: float = 0.0) -> np.ndarray:
        responses = [self.response.blurred((share - 1) * self.variance + blur) for share in _PROFILE_VARIANCES]
        return np.array([response.at(squared, order) for response in responses])

    def profile(self, squared: np.ndarray | float, order: int = 0, blur: float = 0.0) -> np.ndarray:
        """A spot of unit amplitude, or a derivative with respect to the squared distance."""
        return self.mixture @ self._components(squared, order, blur) / (self.mixture @ self._components(0.0))

    def _table(self, blur: float = 0.0) -> np.ndarray:
        squared = np.arange(_PROFILE_ENTRIES + 2) * self.reach**2 / _PROFILE_ENTRIES
        return np.column_stack([self.profile(squared, order, blur) for order in range(3)])

    def own_light(self) -> np.ndarray:
        """(spots, planes): the amplitudes before whitening, less the texture under each spot."""
        amplitudes = self.amplitudes @ np.linalg.inv(self._whitening)
        return amplitudes - self.background.under(amplitudes, self.channels)

    @property
    def height_scale(self) -> float:
        """From an amplitude to a height above the background, in the camera's units."""
        unfiltered = self.mixture @ (1 / (2 * np.pi * self.variance * _PROFILE_VARIANCES))
        return float(unfiltered / (self.mixture @ self._components(0.0)))

    def changes(self) -> np.ndarray:
        """The amplitudes, less any part that is the same in every cycle."""
        constant = np.linalg.qr(self._whitening.reshape(-1, self.channels, len(self._whitening)).sum(axis=0).T)[0]
        return (self.amplitudes - self.amplitudes @ constant @ constant.T).astype(np.float32)

    def near(self, places: np.ndarray, reach: float) -> Pairs:
        return pairs_within(places, self.positions, reach)

    def _neighbours(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = self.near(places, self.reach)
        return np.searchsorted(pairs.place, np.arange(len(places) + 1)), pairs.point

    def residuals(self, places: np.ndarray, terms: int = 1) -> np.ndarray:
        """(places, terms, planes): the stack less the spots, and as many of its derivatives."""
        spots = (self.positions, self.amplitudes, self._table(), self.reach)
        bounds, near = self._neighbours(places)
        result = np.empty((len(places), terms, self.stack.shape[2]), np.float32)
        spot_kernels.residuals(self.stack, places, bounds, near, *spots, np.empty((2, 3, 4), np.float32), result)
        return result

    def contrasts(self, values: np.ndarray) -> np.ndarray:
        result = np.zeros(len(values), np.float32)
        spot_kernels.contrasts(values, self.channels, self.common, result, np.empty((3, _BATCH), np.float32))
        return result

    def signatures(self) -> tuple[np.ndarray, np.ndarray]:
        """For each spot, the weights that estimate its amplitude as 1, and its signal-to-noise ratio."""
        energy = 1 + np.einsum("sp,sp->s", self.amplitudes, self.amplitudes)
        return self.amplitudes / energy[:, None], np.sqrt(energy)

    def contrast_map(self) -> np.ndarray:
        """(height, width): the contrast of what the spots leave unexplained."""
        height, width, planes = self.stack.shape
        order, table = np.argsort(self.positions[:, 1], kind="stable"), self._table(-SPLINE_VARIANCE)
        positions, amplitudes = self.positions[order], self.amplitudes[order]
        heights = positions[:, 1].copy()

        def of_rows(rows: slice) -> np.ndarray:
            near = slice(*np.searchsorted(heights, [rows.start - self.reach, rows.stop + self.reach]))
            residual = self.stack[rows].copy()
            spot_kernels.subtract_spots(residual, rows.start, positions[near], amplitudes[near], table, self.reach)
            return self.contrasts(residual.reshape(-1, planes)).reshape(-1, width)

        return np.concatenate(list(ordered_map(of_rows, spans(height, _ROWS_AT_A_TIME), self.threads)))

    def add(self, positions: np.ndarray, amplitudes: np.ndarray | None = None) -> None:
        if amplitudes is None:
            amplitudes = np.zeros((len(positions), self.stack.shape[2]), np.float32)
        self.positions = np.concatenate([self.positions, positions])
        self.amplitudes = np.concatenate([self.amplitudes, amplitudes])
        self.is_active = np.concatenate([self.is_active, np.ones(len(positions), bool)])

    def remove(self, is_gone: np.ndarray) -> None:
        self.is_active[self.near(self.positions[is_gone], self.reach).point] = True
        kept = ~is_gone
        self.positions, self.amplitudes, self.is_active = (
            self.positions[kept],
            self.amplitudes[kept],
            self.is_active[kept],
        )

    def fit(self) -> None:
        """Least squares for all amplitudes and positions, so that overlapping spots are measured jointly."""
        spots = (self.positions, self.amplitudes, self._table(), self.reach)
        bounds, near = self._neighbours(self.positions)
        scratch = (np.empty((2, 3, 4), np.float32), np.empty((3, self.stack.shape[2]), np.float32))
        spot_kernels.fit_spots(self.stack, self.is_active, bounds, near, *spots, _SWEEPS, *scratch)

    def learn_background(self) -> None:
        """From the residual around the brighter spots, since cells differ from the glass between them."""
        strength, rng = self.signatures()[1], np.random.default_rng(0)
        if len(strength):
            places = rng.choice(self.positions[strength >= np.median(strength)], _NOISE_SAMPLES)
        else:
            places = rng.random((_NOISE_SAMPLES, 2)) * self.stack.shape[1::-1]
        places = np.abs(places + rng.normal(0, self.reach, places.shape)) % self.stack.shape[1::-1]
        self._whiten(Background.learned(self.residuals(places)[:, 0] @ np.linalg.inv(self._whitening)))

    def learn_profile(self) -> None:
        """From the median residual around the bright spots that stand most alone."""
        signatures, strength = self.signatures()
        pairs = self.near(self.positions, self.reach / 2)
        crowding = np.bincount(pairs.place, strength[pairs.point], len(strength)) - strength
        chosen = np.argsort(2 * crowding - strength, kind="stable")[: min(_PROFILE_SPOTS, 1 + len(strength) // 2)]
        radii = np.linspace(0, 0.7 * self.reach, 12)
        places = self.positions[chosen, None, None] + radii[:, None, None] * COMPASS
        residuals = self.residuals(places.reshape(-1, 2)).reshape(len(chosen), len(radii), len(COMPASS), -1)
        misfit = np.median(np.einsum("srdp,sp->rsd", residuals, signatures[chosen]).reshape(len(radii), -1), axis=1)
        seen = self.profile(radii**2) + misfit
        self.mixture = _non_negative_fit(self._components(radii**2).T, seen, self.mixture)
        self.is_active[:] = True


def _whiten_and_interleave(stack: np.ndarray, whitening: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rewrite each row, in place, as (width, planes). Return each set of missing planes, and the pixels lacking it."""
    _, planes, width = stack.shape
    runs: dict[bytes, list[np.ndarray]] = defaultdict(list)
    for y, row in enumerate(stack):
        is_missing = np.isnan(row)
        edges = [0, *(np.flatnonzero((is_missing[:, 1:] != is_missing[:, :-1]).any(axis=0)) + 1).tolist(), width]
        for start, end in pairwise(edges):
            if any(key := is_missing[:, start].tobytes()):
                runs[key].append(np.arange(y * width + start, y * width + end))
        row[is_missing] = 0
        row.reshape(width, planes)[:] = row.T @ whitening
    return [(np.frombuffer(key, bool), np.concatenate(pixels)) for key, pixels in runs.items()]


def _non_negative_fit(design: np.ndarray, values: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Least squares that drops the most negative column until none is. scipy's takes long to import."""
    kept = np.arange(design.shape[1])
    while len(kept):
        solution = np.linalg.lstsq(design[:, kept], values)[0]
        if solution.min() > 0:
            return np.bincount(kept, solution / solution.sum(), design.shape[1])
        kept = np.delete(kept, solution.argmin())
    return start
