"""Fit the full model to a tile and call it: learn on a sample, and sweep over all clusters only three times."""

import numpy as np

from seqodds.basecall.full import learning, mixtures, optics, pairs
from seqodds.basecall.full.clusters import Clusters
from seqodds.basecall.full.copies import find_copies, share_evidence
from seqodds.basecall.full.fit import Fit
from seqodds.basecall.full.layout import EXPECTED_ERRORS, Sweep
from seqodds.basecall.full.parameters import Parameters
from seqodds.basecall.full.report import cluster_values, tile_parameters
from seqodds.basecall.lanes import as_codes, spread_sample
from seqodds.basecall.options import CallOptions

# Least clusters, and bases, to learn from: at first, once neighbours have calls, and in the last step.
_SAMPLES = ((400, 50_000), (1000, 100_000), (1500, 350_000))
# No more: real spots hold things that the model lacks, and with many steps it bends a rare dye to explain them.
_FIRST_STEPS = 4
_FAINT = 0.15  # expected errors per base
_FAINT_STEPS = 20


def call(
    rows: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    options: CallOptions,
    threads: int | None,
    pooled: Parameters | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
    """From `lanes.by_cluster`: coded odds (clusters, cycles, 4), the clusters' values, and the tile's parameters."""
    fit = fit_tile(rows, positions, dyes, threads, pooled)
    prior = fit.parameters.frequencies.mean(axis=0) if options.prior is None else options.prior
    tables = fit.tables(prior)
    fit.sweep_all(Sweep(tables, is_last=True, rounds=3))
    tables = tables._replace(distant=tables.distant[:0])
    pairs.average_over_mates(fit, tables)
    mixtures.find_mixtures(fit, np.arange(len(rows)), tables, rewrites_odds=True)
    odds = as_codes(fit.clusters.words)
    values, parameters = cluster_values(fit), tile_parameters(fit) | {"base_frequencies": prior}
    neighbours = pairs.distinct_neighbours(fit) if options.uses_copies else None
    if neighbours is not None and (copies := find_copies(odds, neighbours)):
        odds = share_evidence(odds, neighbours, copies, threads)
        parameters["copy_share"] = np.array(copies.priors.sum())
    return odds, values, parameters


def fit_tile(
    rows: np.ndarray,
    positions: np.ndarray | None,
    dyes: np.ndarray | None,
    threads: int | None,
    pooled: Parameters | None = None,
) -> Fit:
    """Everything but the last sweep. Pooled parameters are left as they are."""
    clusters = Clusters(rows, positions, threads)
    fit = Fit(clusters, pooled or Parameters.start(rows, dyes), threads)
    first, small, large = (
        spread_sample(clusters.count, max(fewest, bases // clusters.cycles)) for fewest, bases in _SAMPLES
    )
    if not pooled:
        for step in range(_FIRST_STEPS + optics.steps_to_reach(clusters.cycles)):
            learning.learn(fit, first, seed=step, is_first=step == 0)
            if step % 3 == 2:
                mixtures.find_mixtures(fit, first, fit.tables())
        # Where there is little signal, EM is slow to give up what the first guess took for it.
        if np.median(clusters.summary[EXPECTED_ERRORS, first]) > _FAINT * clusters.cycles:
            for step in range(_FAINT_STEPS):
                learning.learn(fit, first, seed=step)
    fit.sweep_all(Sweep(fit.tables(), is_first=True, finds_faults=True))
    for step in range(0 if pooled else 3):
        learning.learn(fit, small, seed=step)
    pairs.pair_off(fit)
    pairs.restart_close_pairs(fit)
    has_faults = clusters.field is not None and len(clusters.field.cycles) > 0
    fit.sweep_all(Sweep(fit.tables(), finds_faults=has_faults))
    if not pooled:
        mixtures.find_mixtures(fit, large, fit.tables())
        learning.learn(fit, large, seed=0)
    pairs.sweep_other_pairs(fit, Sweep(fit.tables()))
    if not pooled:
        learning.learn_distant(fit)
    return fit
