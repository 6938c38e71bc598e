"""Fit the full model to a tile and call it: learn on a sample, and sweep over all clusters only three times."""

import numpy as np

from seqodds.basecall.full.clusters import Clusters
from seqodds.basecall.full.fit import Fit
from seqodds.basecall.full.layout import Sweep
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.full.report import cluster_values, tile_parameters
from seqodds.basecall.sampling import spread_sample

_SAMPLE_BASES = 200_000
_FEWEST_IN_SAMPLE = 1200
_MOST_STEPS = 14
_FEWEST_STEPS = 4


def call(
    rows: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    base_frequencies: np.ndarray | None,
    threads: int | None,
    pooled: Parameters | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """From `lanes.by_cluster`: the coded odds (clusters, cycles, 4), the clusters' values, and the tile's parameters."""
    fit = settle(rows, positions, dyes, threads, pooled)
    prior = fit.parameters.frequencies.mean(axis=0) if base_frequencies is None else base_frequencies
    tables = fit.tables(prior)
    fit.sweep_all(Sweep(tables, is_last=True, rounds=3))
    tables = tables._replace(distant=tables.distant[:0])
    fit.second_opinions(tables)
    fit.find_mixtures(np.arange(len(rows)), tables, rewrites_odds=True)
    odds = fit.clusters.words.view(np.uint8).reshape(rows.shape)
    return odds, cluster_values(fit), tile_parameters(fit) | {"base_frequencies": prior}


def settle(
    rows: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    threads: int | None,
    pooled: Parameters | None = None,
) -> Fit:
    """Everything but the last sweep. Pooled parameters are left as they are."""
    clusters = Clusters(rows, positions, threads)
    fit = Fit(clusters, pooled or Parameters.start(rows, dyes), threads)
    sample = spread_sample(clusters.count, max(_FEWEST_IN_SAMPLE, _SAMPLE_BASES // clusters.cycles))

    def learn(steps: int) -> None:
        for step in range(0 if pooled else steps):
            fit.learn(sample, seed=step)

    few = sample[:: max(1, min(4, len(sample) // 400))]
    for step in range(0 if pooled else _MOST_STEPS):
        fit.learn(few, seed=step, is_first=step == 0)
        if step % 3 == 2:
            fit.find_mixtures(few, fit.tables())
        if step >= _FEWEST_STEPS and fit.parameters.optics.is_settled:
            break
    fit.sweep(sample, Sweep(fit.tables(), is_first=True))
    learn(1)
    fit.sweep_all(Sweep(fit.tables(), is_first=True, finds_faults=True))
    learn(2)
    fit.pair_off()
    fit.restart_close_pairs()
    fit.sweep_all(Sweep(fit.tables(), finds_faults=True))
    fit.find_mixtures(sample, fit.tables())
    learn(1)
    fit.sweep_other_pairs(Sweep(fit.tables()))
    if not pooled:
        fit.learn_distant()
    return fit
