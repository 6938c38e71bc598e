"""Learn a tile's parameters from a sample of its clusters."""

from functools import reduce

import numpy as np

from seqodds.basecall.lanes import spread_sample
from seqodds.basecall.linear import distant, layout
from seqodds.basecall.linear.fit import Fit
from seqodds.basecall.linear.layout import BRIGHTNESS, FIRST_OTHER, Chunk, Known, Sweep

_FEW_DISTINCT = 0.2  # of neighbours: the tile is one amplicon


def learn(fit: Fit, sample: np.ndarray, seed: int, is_first: bool = False, known: Known | None = None) -> None:
    clusters = fit.clusters
    results = list(fit.run(sample, Sweep(fit.tables(), is_first=is_first, seed=seed, known=known), lambda *done: done))
    members = np.concatenate([part for part, _ in results])

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(chunk, name)[..., : len(part)] for part, chunk in results], axis=-1)

    effects, noise, summary = joined("effects"), joined("noise"), joined("summary")
    _, distances, light = clusters.surroundings(members)
    if not known:  # or the known bases would pass into the stored calls
        for done in results:
            clusters.keep(*done)
        clusters.publish(members, with_calls=True)
    fit.parameters.learn(
        joined("trace"), joined("drawn_effects"), (clusters.partner_light[members] == 0).astype(np.float32)
    )
    # Take the prior back out of each posterior.
    mean, variance = joined("prior_mean"), joined("effect_variance").astype(float)
    information = np.maximum(1 / variance - joined("prior_precision"), 1e-4 / variance)
    estimates, errors = mean + (effects - mean) / (variance * information), 1 / information
    population = fit.parameters.population
    population.learn(estimates, errors, effects[BRIGHTNESS], noise)
    own_noise = summary[layout.NOISE_RATIO] * joined("noise_prior")[layout.TYPICAL]
    population.learn_noise(
        effects[BRIGHTNESS], own_noise, summary[layout.NOISE_COUNT] * (clusters.partner_light[members] == 0)
    )
    is_distinct = joined("agreement")[1:] < layout.SAME_TEMPLATE
    if np.count_nonzero(light * is_distinct) < _FEW_DISTINCT * np.count_nonzero(light):
        population.learn_bleed_from_brightness(effects[BRIGHTNESS] + effects[FIRST_OTHER:].sum(axis=0), distances)
    else:
        population.learn_bleed(estimates[FIRST_OTHER:], errors[FIRST_OTHER:], distances, light * is_distinct)


def learn_distant(fit: Fit) -> None:
    clusters = fit.clusters
    sample = spread_sample(clusters.count, distant.clusters_wanted(clusters.cycles))
    if len(sample) < 20 * clusters.cycles:
        return

    def moments(members: np.ndarray, chunk: Chunk) -> np.ndarray:
        white = chunk.white.reshape(4 * clusters.cycles, -1)[:, : len(members)]
        return (white @ white.T).astype(float)

    total = reduce(np.add, fit.run(sample, Sweep(fit.tables(), wants_white=True), moments))
    fit.parameters.distant = distant.predictors(total, len(sample))
