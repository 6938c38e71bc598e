"""The linear model's optional terms, each against a plain twin that follows one cluster at a time."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_t

from basecall.test_linear_kernels import CLUSTERS, CYCLES, PRIOR, gathered, made_up_parameters, run
from seqodds.basecall import tempering
from seqodds.basecall.linear import distant, effect_kernels, layout, trellis_kernels

BASES = np.eye(4)
CHECKED = (0, 5, 10)
STORED = 0.08  # the stored code keeps each ratio to 3.5%


def made_up(seed, with_memory=False, noise=0.4):
    rng = np.random.default_rng(seed)
    signal = BASES[rng.integers(4, size=(CLUSTERS, CYCLES))]
    return rng, made_up_parameters(rng, with_memory), signal, signal + rng.normal(0, noise, signal.shape)


def called(parameters, clean, mode=layout.ALONE, other=0.0, mate_share=0.0, **changes):
    """The kernels' posteriors, with brightness held at 1 and the second template's at `other`."""
    lanes = np.arange(CLUSTERS)
    positions = np.stack([lanes // 2 * 9, lanes % 2], axis=1).astype(np.float32) if mode == layout.PAIRED else None
    clusters, tables, chunk = gathered(parameters, clean, mode, positions)
    chunk.drift[:], chunk.mate_share[:] = 0, mate_share
    chunk.effects[layout.BRIGHTNESS] = chunk.prior_mean[layout.BRIGHTNESS] = 1
    if mode != layout.ALONE:
        chunk.others[:] = 1
        chunk.effects[layout.FIRST_OTHER] = chunk.prior_mean[layout.FIRST_OTHER] = other
    return run(clusters, tables._replace(**changes), chunk, mode)


def gamma(parameters, t, base):
    whiten = parameters.noise.whiten[t, 0]
    return whiten.T @ parameters.noise.signal.covariance[t, base] @ whiten


def mean_gamma(parameters, t):
    return np.mean([np.trace(gamma(parameters, t, base)) / 4 for base in range(4)])


def density(parameters, t, base, white, variance=1.0, gamma_scale=1.0):
    shape = variance * np.eye(4) + gamma_scale * gamma(parameters, t, base)
    return multivariate_t(shape=shape, df=parameters.noise.freedom).pdf(white)


def contrast(response):
    """Half the mean squared distance between the signals of two different bases."""
    return np.mean([((response[a] - response[b]) ** 2).sum() / 2 for a in range(4) for b in range(a)])


def normalised(weights):
    return np.divide(weights, np.sum(weights, axis=-1, keepdims=True))


def assert_only_the_twin_agrees(twin, with_term, without_term):
    for cluster in CHECKED:
        assert with_term[cluster] == pytest.approx(twin(cluster), rel=STORED)
    assert np.abs(np.log(with_term / without_term)[list(CHECKED)]).max() > 3 * STORED


def test_long_reads_remember_earlier_bases_by_survivors():
    rng, parameters, _, clean = made_up(1, with_memory=True)
    whiten = parameters.noise.whiten
    for lag in (2, 3):
        whiten[lag:, lag] = rng.normal(0, 0.3, (CYCLES - lag, 4, 4))

    def twin(cluster):
        alphas, emissions, second_last, third_last = [PRIOR], [], np.zeros((4, 4)), np.zeros((4, 4))
        for t in range(CYCLES):
            white = sum(clean[cluster, t - lag] @ whiten[t, lag] for lag in range(min(t, 3) + 1))
            past = whiten[t, 1] + second_last @ whiten[t, 2] + third_last @ whiten[t, 3]
            unsure = 1 - alphas[-1] @ (second_last**2).sum(axis=1)
            variance = 1 + unsure * (contrast(whiten[t, 2]) + contrast(whiten[t, 3])) / 4
            rows = [density(parameters, t, base, white - whiten[t, 0, base] - past, variance) for base in range(4)]
            emissions.append(PRIOR[:, None] * rows)
            last = normalised(emissions[-1] * alphas[-1])
            second_last, third_last = last, last @ second_last
            alphas.append(normalised(emissions[-1] @ alphas[-1]))
        betas = [np.ones(4)]
        for emission in emissions[:0:-1]:
            betas.insert(0, betas[0] @ emission)
        return normalised(np.array(alphas[1:]) * betas)

    without = called(parameters, clean, first_survivor_cycle=CYCLES + 2)
    assert_only_the_twin_agrees(twin, called(parameters, clean), without)


def test_log_normal_noise_grows_with_the_light_that_was_seen():
    _, parameters, _, clean = made_up(2)
    parameters.noise.signal.covariance[:] = 0.4 * BASES[:, :, None] * BASES[:, None]
    skew = 0.8

    def twin(cluster):
        weights = np.empty((CYCLES, 4))
        for t, base in product(range(CYCLES), range(4)):
            whiten = parameters.noise.whiten[t, 0]
            white, own = (clean[cluster, t] - BASES[base]) @ whiten, whiten[base]
            rise = np.clip(white @ own / (own @ own), trellis_kernels._DEEPEST_FALL, trellis_kernels._HIGHEST_RISE)
            weights[t, base] = PRIOR[base] * density(parameters, t, base, white, gamma_scale=1 + skew * rise)
        return normalised(weights)

    assert_only_the_twin_agrees(twin, called(parameters, clean, skew=skew), called(parameters, clean))


def test_distant_cycles_predict_the_noise_from_residuals_with_outliers_drawn_in():
    rng, parameters, _, clean = made_up(3)
    is_far = np.abs(np.subtract.outer(*[np.arange(CYCLES)] * 2)) > 1
    slopes = rng.normal(0, 0.1, (CYCLES, CYCLES, 4, 4)) * is_far[:, :, None, None]
    whiten, freedom = parameters.noise.whiten[:, 0], parameters.noise.freedom

    def twin(cluster):
        residual = np.einsum("tc,tcd->td", clean[cluster] - 0.25, whiten)
        scale = 1 + np.array([mean_gamma(parameters, t) for t in range(CYCLES)])
        precision = (freedom + 4) / (freedom * scale + (residual**2).sum(axis=1))
        predicted = np.einsum("s,sc,tscd->td", precision.clip(max=1), residual, slopes)
        weights = np.empty((CYCLES, 4))
        for t, base in product(range(CYCLES), range(4)):
            white = (clean[cluster, t] - BASES[base]) @ whiten[t] - predicted[t]
            weights[t, base] = PRIOR[base] * density(parameters, t, base, white)
        return normalised(weights)

    with_term = called(parameters, clean, distant=slopes.reshape(-1, 4).astype(np.float32))
    assert_only_the_twin_agrees(twin, with_term, called(parameters, clean))


def test_distant_predictors_are_the_regression_on_all_other_values():
    cycle = np.arange(4 * CYCLES) // 4
    is_far = np.abs(cycle - cycle[:, None]) > 1
    noise = np.random.default_rng(4).normal(0, 0.03, is_far.shape)
    moments = np.eye(len(cycle)) + (noise + noise.T) * is_far
    found = distant.predictors(moments, clusters=10**12).reshape(CYCLES, 4 * CYCLES, 4)
    for value in range(len(cycle)):
        rest = np.arange(len(cycle)) != value
        slopes = np.linalg.solve(moments[rest][:, rest], moments[rest, value])
        assert found[value // 4, rest, value % 4] == pytest.approx(slopes * is_far[value, rest], abs=1e-6)


def test_a_mixed_cluster_sums_over_the_base_of_its_second_template():
    _, parameters, signal, clean = made_up(5)
    share = 0.5
    clean += share * signal[::-1]

    def twin(cluster):
        weights = np.zeros((CYCLES, 4))
        for t in range(CYCLES):
            whiten = parameters.noise.whiten[t, 0]
            by_chance = effect_kernels._CHANCE_GAP / (contrast(whiten) * np.sqrt(CYCLES))
            gap = np.sqrt(max((1 - share) ** 2 - by_chance, (1 - share) ** 2 * effect_kernels._LEAST_GAP))
            own, other = (1 + share + gap) / 2, (1 + share - gap) / 2
            variance = 1 + 2 * other**2 * mean_gamma(parameters, t)
            for base, partner in product(range(4), repeat=2):
                white = (clean[cluster, t] - own * BASES[base] - other * BASES[partner]) @ whiten
                weights[t, base] += PRIOR[base] * PRIOR[partner] * density(parameters, t, base, white, variance, own**2)
        return normalised(weights)

    assert_only_the_twin_agrees(twin, called(parameters, clean, layout.MIXED, share), called(parameters, clean))


def tempered(posteriors, strength):
    nats = np.log(posteriors.max(axis=-1, keepdims=True) / posteriors)
    excess = np.maximum(nats - tempering.TEMPERED_FROM_NATS, 0)
    return normalised(np.exp(excess - nats - excess / (1 + strength)))


def test_tempering_shrinks_only_the_long_odds():
    _, parameters, _, clean = made_up(6, noise=0.2)
    parameters.noise.whiten *= 2
    plain = called(parameters, clean)
    assert_only_the_twin_agrees(lambda i: tempered(plain[i], 0.5), called(parameters, clean, tempering=0.5), plain)


def test_mates_that_all_but_coincide_are_tempered_further_and_may_be_exchanged():
    _, parameters, signal, clean = made_up(7, noise=0.1)
    parameters.noise.whiten *= 2
    share, mate = 0.95, np.arange(CLUSTERS) ^ 1
    clean += share * signal[mate]
    posteriors = called(parameters, clean, layout.PAIRED, share, share)

    for cluster, t in product(CHECKED, range(CYCLES)):
        joint = np.outer(PRIOR, PRIOR)
        for ours, theirs in product(range(4), repeat=2):
            for which, own, other in ((cluster, ours, theirs), (mate[cluster], theirs, ours)):
                white = (clean[which, t] - BASES[own] - share * BASES[other]) @ parameters.noise.whiten[t, 0]
                joint[ours, theirs] *= density(parameters, t, own, white)
        exchanged = (share - tempering.COINCIDENT_FROM) * tempering.COINCIDENT_SLOPE
        blend = normalised((1 - exchanged) * joint.sum(axis=1) + exchanged * joint.sum(axis=0))
        strength = (share - tempering.OUTSHONE_FROM) * tempering.OUTSHONE_TEMPERING
        assert posteriors[cluster, t] == pytest.approx(tempered(blend, strength), rel=STORED, abs=1e-7)
