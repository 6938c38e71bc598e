"""Fit the published model (equation 1): per-read signal and background lines, and base-cycle effects."""

from dataclasses import dataclass

import numpy as np

from seqodds.basecall.crosstalk import estimate_crosstalk
from seqodds.basecall.lanes import as_codes, from_lanes, padded, spread_sample, to_lanes
from seqodds.basecall.seraphim import kernels
from seqodds.threads import ordered_map, spans

ITERATIONS = 3  # later ones let a read fit its own noise, and the calls get worse
SAMPLE = 4096  # reads from which the tile's parameters are learned
_FLOOR_SHARE = 0.5  # of the start c; the paper's floor of zero has no logarithm
_CHUNK = 512


@dataclass
class Seraphim:
    crosstalk: np.ndarray  # (4, 4); its diagonal averages 1, so that unmixed dyes are alike in brightness
    start: float  # c of the started log
    mu_alpha: np.ndarray  # (cycles, 4) base-cycle effects on the signal
    mu_beta: np.ndarray  # and on the background
    pi: np.ndarray  # (4,) base frequencies

    @property
    def floor(self) -> float:
        return max(_FLOOR_SHARE * self.start, 1e-6)

    def transform(self, rows: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unmix = np.ascontiguousarray(np.linalg.inv(self.crosstalk).T, dtype=np.float32)
        return kernels.started_log(to_lanes(rows, padded(members)), unmix, self.start, self.floor)

    def parameters(self) -> dict[str, np.ndarray]:
        return {
            "crosstalk": self.crosstalk,
            "log_start": np.array(self.start),
            "log_floor": np.array(self.floor),
            "signal_base_cycle_effect": self.mu_alpha,
            "background_base_cycle_effect": self.mu_beta,
            "base_frequencies": self.pi,
        }


def fit(rows: np.ndarray, base_frequencies: np.ndarray | None) -> Seraphim:
    """Learn the tile's parameters. Base frequencies of None are estimated, by equation 4."""
    members = spread_sample(len(rows), SAMPLE)
    crosstalk = estimate_crosstalk(rows.transpose(1, 2, 0))
    crosstalk /= np.diag(crosstalk).mean()
    raw = np.moveaxis(to_lanes(rows, padded(members)), 1, 0)
    first_measured = next((cycle for cycle in raw if cycle.any()), raw[0])
    start = max(0.0, -float((np.linalg.inv(crosstalk) @ first_measured).min()))
    no_effect = np.zeros((rows.shape[1], 4), np.float32)
    pi = np.full(4, 0.25) if base_frequencies is None else base_frequencies
    model = Seraphim(crosstalk, start, no_effect, no_effect, pi)
    u, measured = model.transform(rows, members)
    measured[-1, :, (len(members) - 1) % measured.shape[2] + 1 :] = 0
    expectation_maximisation(model, u, measured, learn_effects=True, learn_pi=base_frequencies is None)
    return model


def call(model: Seraphim, rows: np.ndarray, threads: int | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The coded posteriors z (clusters, cycles, 4), and each read's parameters and metrics."""
    clusters, cycles, _ = rows.shape
    words = np.empty((clusters, cycles), np.int32)
    lines, entropy = np.empty((clusters, 6), np.float32), np.empty(clusters, np.float32)

    def call_chunk(span: slice) -> None:
        members = np.arange(span.start, span.stop)
        u, measured = model.transform(rows, members)
        z, fitted = expectation_maximisation(model, u, measured)
        results = (*kernels.summarise(z, measured), fitted)
        words[span], entropy[span], lines[span] = (from_lanes(result, len(members)) for result in results)

    list(ordered_map(call_chunk, spans(clusters, _CHUNK), threads))
    values = {"snr": signal_to_noise(lines, cycles), "entropy": entropy}
    for name, (intercept, slope, variance) in (("signal", lines.T[:3]), ("background", lines.T[3:])):
        values |= {f"{name}_intercept": intercept, f"{name}_slope": slope, f"{name}_sd": np.sqrt(variance)}
    return as_codes(words), values


def expectation_maximisation(
    model: Seraphim, u: np.ndarray, measured: np.ndarray, learn_effects: bool = False, learn_pi: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return z and the reads' lines, updating the model's own parameters where asked."""
    lines, z = initial_lines(u, measured), np.empty_like(u)
    for iteration in range(ITERATIONS + 1):
        kernels.e_step(u, lines, model.mu_alpha, model.mu_beta, model.pi[None].astype(np.float32), z)
        if iteration == ITERATIONS:
            break
        kernels.fit_lines(u, measured, z, model.mu_alpha, True, lines)
        kernels.fit_lines(u, measured, z, model.mu_beta, False, lines)
        if learn_effects:
            model.mu_alpha = base_cycle_effects(u, z * measured[:, :, None], lines[:, :2])
            model.mu_beta = base_cycle_effects(u, (1 - z) * measured[:, :, None], lines[:, 3:5])
        if learn_pi:
            counts = np.einsum("bjcl,bjl->c", z, measured, dtype=np.float64) + 1
            model.pi = counts / counts.sum()
    return z, lines


def initial_lines(u: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The appendix's start: flat lines at the 5/6 and 1/2 quantiles, variances from either side of the 2/3."""
    blocks, cycles, _, lanes = u.shape
    values = np.where(measured[:, :, None] > 0, u, np.inf).transpose(0, 3, 1, 2).reshape(blocks * lanes, -1)
    values.sort(axis=1)
    count = 4 * measured.sum(axis=1).reshape(-1, 1).astype(int)
    values[values == np.inf] = 0
    alpha, beta = (np.take_along_axis(values, (share * count).astype(int), 1) for share in (5 / 6, 1 / 2))
    rank = np.arange(4 * cycles)
    is_low = rank < 2 * count // 3
    lines = np.zeros((blocks * lanes, 6), np.float32)
    for first, level, side in ((0, alpha, ~is_low & (rank < count)), (3, beta, is_low)):
        deviation = (values - level) * side
        variance = np.einsum("ij,ij->i", deviation, deviation) / np.maximum(np.count_nonzero(side, axis=1), 1)
        lines[:, first], lines[:, first + 2] = level[:, 0], np.maximum(variance, kernels.LEAST_VARIANCE)
    return np.ascontiguousarray(lines.reshape(blocks, lanes, 6).transpose(0, 2, 1))


def base_cycle_effects(u: np.ndarray, weights: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The z-weighted median residual. The printed plain median of z × residual is near zero, as most z are."""
    cycle = np.arange(u.shape[1], dtype=np.float32)
    residuals = u - (line[:, None, 0] + line[:, None, 1] * cycle[:, None])[:, :, None]
    by_row = (np.ascontiguousarray(np.moveaxis(x, 0, 2)).reshape(4 * len(cycle), -1) for x in (residuals, weights))
    effects = kernels.weighted_medians(*by_row).reshape(-1, 4)
    # Only the channels' mean is kept free of level and trend. Doing so for each would forbid the drift of T.
    design = np.stack([np.ones_like(cycle), cycle], axis=1)
    return effects - (design @ np.linalg.lstsq(design, effects.mean(axis=1))[0])[:, None]


def signal_to_noise(lines: np.ndarray, cycles: int) -> np.ndarray:
    """Section 5: the mean squared distance between the two lines, over their mean variance."""
    level, slope = lines[:, 0] - lines[:, 3], lines[:, 1] - lines[:, 4]
    mean_square = (level + slope * (cycles - 1) / 2) ** 2 + slope**2 * (cycles**2 - 1) / 12
    return mean_square / ((lines[:, 2] + lines[:, 5]) / 2)
