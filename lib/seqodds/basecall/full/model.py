"""Fit the full model to a tile and call it: learn on a sample, and sweep over all clusters only a few times."""

import numpy as np

from seqodds.basecall.full.fit import Fit
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.full.report import cluster_values, tile_parameters
from seqodds.basecall.sampling import spread_sample

_SAMPLE_BASES = 200_000
_FEWEST_IN_SAMPLE = 1500


def call(
    intensities: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    base_frequencies: np.ndarray | None,
    threads: int | None,
    pooled: Parameters | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The coded odds (clusters, cycles, 4), the clusters' values, and the tile's parameters."""
    fit = settle(intensities, positions, dyes, threads, pooled)
    prior = fit.parameters.frequencies.mean(axis=0) if base_frequencies is None else base_frequencies
    fit.sweep_all(fit.tables(prior), is_last=True)
    odds = fit.spare.view(np.uint8).reshape(fit.clusters, fit.cycles, 4)
    return odds, cluster_values(fit), tile_parameters(fit) | {"base_frequencies": prior}


def settle(
    intensities: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    threads: int | None,
    pooled: Parameters | None = None,
) -> Fit:
    """Everything but the last sweep. Pooled parameters are left as they are."""
    fit = Fit(intensities, positions, pooled or Parameters.start(intensities, dyes), threads)
    sample = spread_sample(fit.clusters, max(_FEWEST_IN_SAMPLE, _SAMPLE_BASES // fit.cycles))
    for stage, steps in enumerate((6, 3, 2)):
        for step in range(0 if pooled else steps):
            fit.learn(sample, seed=step, is_first=stage == step == 0)
        if stage < 2:
            fit.sweep_all(fit.tables(), is_first=stage == 0, finds_faults=True)
        fit.uses_neighbours = True
    return fit
