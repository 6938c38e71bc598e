"""Fit the linear model to a tile and call it: learn on a sample, and sweep over all clusters only three times."""

from copy import deepcopy

import numpy as np

from seqodds.basecall import optics
from seqodds.basecall.known import Teacher
from seqodds.basecall.lanes import as_codes, spread_sample
from seqodds.basecall.linear import learning, mixtures, pairs
from seqodds.basecall.linear.clusters import Clusters
from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import BRIGHTNESS, DIMMEST, EXPECTED_ERRORS, FIRST_OTHER, Known, Sweep
from seqodds.basecall.linear.parameters import Parameters
from seqodds.basecall.linear.report import cluster_values, tile_parameters

# Least clusters, and bases, to learn from: at first, once neighbours have calls, and in the last step.
_SAMPLES = ((400, 50_000), (1000, 100_000), (1500, 350_000))
# No more: real spots hold things that the model lacks, and with many steps it bends a rare dye to explain them.
_FIRST_STEPS = 4
_FAINT = 0.15  # expected errors per base
_FAINT_STEPS = 20
_TAUGHT_STEPS = 2


Calls = tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]


def call(fit: Fit, prior: np.ndarray | None) -> Calls:
    """The last sweep: coded odds (clusters, cycles, 4), the clusters' values, and the tile's parameters."""
    prior = fit.parameters.frequencies.mean(axis=0) if prior is None else prior
    tables = fit.tables(prior)
    fit.sweep_all(Sweep(tables, is_last=True, rounds=3))
    tables = tables._replace(distant=tables.distant[:0])
    pairs.average_over_mates(fit, tables)
    mixtures.find_mixtures(fit, np.arange(fit.clusters.count), tables, rewrites_odds=True)
    return as_codes(fit.clusters.words), cluster_values(fit), tile_parameters(fit) | {"base_frequencies": prior}


def neighbour_shares(fit: Fit) -> tuple[np.ndarray, np.ndarray] | None:
    """Each cluster's neighbours, and the share of each one's light that it shows, both (NEIGHBOURS, clusters)."""
    clusters = fit.clusters
    if clusters.neighbours is None:
        return None
    indices, distances = clusters.neighbours
    light = clusters.effects[BRIGHTNESS].clip(DIMMEST)[indices]
    return indices, (clusters.effects[FIRST_OTHER:] / light).clip(-1, 1) * np.isfinite(distances)


def call_taught(
    fit: Fit, prior: np.ndarray | None, teacher: Teacher, folds: list[tuple[np.ndarray, np.ndarray]]
) -> Calls:
    """Each fold is a mask of the clusters to call, and one of those that may teach the fit that calls them."""
    results = []
    for is_called, teaches in folds:
        own = fit if is_called is folds[-1][0] else deepcopy(fit)
        teach(own, teacher, teaches)
        results.append(call(own, prior))
        if len(results) > 1:
            results[0][0][is_called] = results[-1][0][is_called]
    return results[0]


def teach(fit: Fit, teacher: Teacher, teaches: np.ndarray) -> None:
    """Learn the tile's parameters further, with the bases of the marked clusters known where they match."""
    clusters, frequencies = fit.clusters, fit.parameters.frequencies
    sample = spread_sample(clusters.count, max(_SAMPLES[-1][0], _SAMPLES[-1][1] // clusters.cycles))
    posterior = as_codes(clusters.messages[sample[teaches[sample]]]).transpose(1, 2, 0).astype(np.float32) ** 2 + 1e-3
    prior = np.repeat(frequencies[..., None], len(sample), axis=2).astype(np.float32)
    prior[..., teaches[sample]] = teacher.prior(posterior / posterior.sum(axis=1, keepdims=True), frequencies)
    for step in range(_TAUGHT_STEPS):
        learning.learn(fit, sample, seed=step, known=Known(sample, prior / frequencies[..., None]))


def fit_tile(
    rows: np.ndarray, positions: np.ndarray | None, threads: int | None, pooled: Parameters | None = None
) -> Fit:
    """Everything but the last sweep. Pooled parameters are left as they are."""
    clusters = Clusters(rows, positions, threads)
    fit = Fit(clusters, pooled or Parameters.start(rows, None), threads)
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
