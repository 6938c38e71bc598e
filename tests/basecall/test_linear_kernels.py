"""The linear model's kernels against enumeration, closed forms and scipy."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.stats import multinomial, multivariate_t

from seqodds.basecall import optics
from seqodds.basecall.lanes import as_codes, by_cluster, from_lanes, padded, to_lanes
from seqodds.basecall.linear import layout
from seqodds.basecall.linear.clusters import Clusters
from seqodds.basecall.linear.parameters import Parameters
from seqodds.basecall.linear.sweep_kernels import sweep
from seqodds.basecall.linear.tables import tables_of
from seqodds.basecall.neighbours import matchings, nearest_neighbours
from seqodds.calls.odds import decode

CYCLES, CLUSTERS = 5, 16
PRIOR = np.array([0.4, 0.3, 0.2, 0.1])


def made_up_parameters(rng, with_memory):
    parameters = Parameters.start(rng.uniform(1, 9, (CLUSTERS, CYCLES, 4)).astype(np.float32), None)
    values = parameters.optics.values
    parameters.optics.unit[:] = 1
    values[:] = rng.uniform(0, 0.1, values.shape)
    values[:, optics.LAG], values[:, optics.LEAD] = 0.03, 0.02
    whiten = parameters.noise.whiten
    whiten[:] = 0
    whiten[:, 0] = 2 * np.eye(4) + rng.normal(0, 0.3, (CYCLES, 4, 4))
    whiten[1:, 1] = with_memory * rng.normal(0, 0.4, (CYCLES - 1, 4, 4))
    roots = rng.normal(0, 0.1, (CYCLES, 4, 4, 4))
    parameters.noise.signal.covariance = roots @ roots.swapaxes(2, 3)
    parameters.noise.student_power = 5
    return parameters


def photograph(parameters, clean):
    """The linear map, written forwards: (clusters, cycles, dyes) -> intensities."""
    values, light = parameters.optics.values, parameters.optics.phasing() @ clean
    before = np.pad(light, [(0, 0), (1, 0), (0, 0)])[:, :-1]
    seen = light + values[:, optics.BUILD_UP] * before.cumsum(axis=1) + values[:, optics.CARRY_OVER] * before
    return (np.einsum("ntd,tdc->ntc", seen, parameters.optics.mixing()) + values[:, optics.OFFSET]).astype(np.float32)


def gathered(parameters, clean, mode, positions=None):
    clusters = Clusters(photograph(parameters, clean), positions, 1)
    clusters.messages[:] = 0x80808080 - 2**32  # every base equally likely
    tables = tables_of(parameters, np.zeros(0, int), PRIOR)._replace(tempering=0.0)
    if positions is not None:
        clusters.effects[layout.BRIGHTNESS], clusters.all_have_calls = 1, True
        clusters.publish(np.arange(CLUSTERS), with_calls=False)
    _, chunk = clusters.gather(np.arange(CLUSTERS), parameters.population, layout.Sweep(tables, mode))
    chunk.effects[:], chunk.prior_mean[:], chunk.prior_precision[:] = 0, 0, 1e9
    return clusters, tables, chunk


def run(clusters, tables, chunk, mode):
    sweep(tables, chunk, layout.new_scratch(tables, len(chunk.effects)), clusters.messages, False, True, mode, 1)
    return decode(as_codes(chunk.words))


def log_density(parameters, t, base, white, level):
    whiten = parameters.noise.whiten[t, 0]
    shape = np.eye(4) + level**2 * whiten.T @ parameters.noise.signal.covariance[t, base] @ whiten
    return multivariate_t(shape=shape, df=parameters.noise.freedom).logpdf(white)


def test_forward_backward_equals_enumeration():
    rng = np.random.default_rng(1)
    parameters, levels = made_up_parameters(rng, with_memory=True), rng.uniform(0.6, 1.2, CLUSTERS)
    clean = np.eye(4)[rng.integers(4, size=(CLUSTERS, CYCLES))] * levels[:, None, None]
    clean += rng.normal(0, 0.4, clean.shape)
    clusters, tables, chunk = gathered(parameters, clean, layout.ALONE)
    chunk.effects[layout.BRIGHTNESS] = chunk.prior_mean[layout.BRIGHTNESS] = levels
    posteriors = run(clusters, tables, chunk, layout.ALONE)

    sequences = np.array(list(product(range(4), repeat=CYCLES)))
    for i in range(0, CLUSTERS, 3):
        residual = clean[i] - levels[i] * np.eye(4)[sequences]
        white = np.einsum("stc,tcd->std", residual, parameters.noise.whiten[:, 0])
        white[:, 1:] += np.einsum("stc,tcd->std", residual[:, :-1], parameters.noise.whiten[1:, 1])
        log_joint = np.log(PRIOR)[sequences].sum(axis=1)
        for t, base in product(range(CYCLES), range(4)):
            has = sequences[:, t] == base
            log_joint[has] += log_density(parameters, t, base, white[has, t], levels[i])
        expected = np.einsum("s,stb->tb", np.exp(log_joint), np.eye(4)[sequences]) / np.exp(log_joint).sum()
        assert posteriors[i] == pytest.approx(expected, rel=0.08)  # the stored code keeps each ratio to 3.5%


def test_mates_are_called_jointly():
    rng = np.random.default_rng(2)
    parameters, share, mate = made_up_parameters(rng, with_memory=False), 0.5, np.arange(CLUSTERS) ^ 1
    signal = np.eye(4)[rng.integers(4, size=(CLUSTERS, CYCLES))]
    clean = signal + share * signal[mate] + rng.normal(0, 0.4, signal.shape)
    positions = np.stack([np.arange(CLUSTERS) // 2 * 9.0, np.arange(CLUSTERS) % 2], axis=1).astype(np.float32)
    clusters, tables, chunk = gathered(parameters, clean, layout.PAIRED, positions)
    chunk.others[:], chunk.mate_share[:] = 1, share
    for row, value in ((layout.BRIGHTNESS, 1), (layout.FIRST_OTHER, share)):
        chunk.effects[row] = chunk.prior_mean[row] = value
    posteriors = run(clusters, tables, chunk, layout.PAIRED)

    for i, t in product((0, 5), range(CYCLES)):
        joint = np.outer(PRIOR, PRIOR)
        for ours, theirs in product(range(4), repeat=2):
            for cluster, own, other in ((i, ours, theirs), (mate[i], theirs, ours)):
                white = (clean[cluster, t] - np.eye(4)[own] - share * np.eye(4)[other]) @ parameters.noise.whiten[t, 0]
                joint[ours, theirs] *= np.exp(log_density(parameters, t, own, white, 1))
        assert posteriors[i, t] == pytest.approx(joint.sum(axis=1) / joint.sum(), rel=0.08)


def test_effects_equal_ridge_regression_when_calls_are_sure_and_noise_gaussian():
    rng = np.random.default_rng(3)
    parameters = made_up_parameters(rng, with_memory=True)
    parameters.noise.signal.covariance *= 0
    parameters.noise.student_power = 2**16
    bases = rng.integers(4, size=(CLUSTERS, CYCLES))
    clean = np.eye(4)[bases] + rng.normal(0, 0.3, (CLUSTERS, CYCLES, 4))
    clusters, tables, chunk = gathered(parameters, clean, layout.ALONE)
    as_codes(clusters.messages)[:] = 255 * np.eye(4, dtype=np.uint8)[bases]
    chunk.prior_precision[: layout.FIRST_OTHER] = 2
    run(clusters, tables, chunk, layout.ALONE)

    def whitened(series):
        white = np.einsum("tc,tcd->td", series, parameters.noise.whiten[:, 0])
        white[1:] += np.einsum("tc,tcd->td", series[:-1], parameters.noise.whiten[1:, 1])
        return white

    for i in range(CLUSTERS):
        own = whitened(np.eye(4)[bases[i]])
        backgrounds = [whitened(np.tile(axis, (CYCLES, 1))) for axis in parameters.background_axes]
        design = np.array([own, own * parameters.time[:, None], *backgrounds]).reshape(6, -1)
        covariance = np.linalg.inv(design @ design.T + 2 * np.eye(6))
        assert chunk.effects[:6, i] == pytest.approx(covariance @ design @ whitened(clean[i]).ravel(), abs=5e-3)
        assert chunk.effect_variance[:6, i] == pytest.approx(np.diag(covariance), rel=1e-2)


def test_phasing_is_the_multinomial_of_slips():
    phasing = made_up_parameters(np.random.default_rng(4), with_memory=False).optics.phasing()
    expected = np.zeros((CYCLES, CYCLES))
    for t in range(CYCLES):
        for lags, leads in product(range(t + 2), repeat=2):
            if lags + leads <= t + 1 and 0 <= t - lags + leads < CYCLES:
                expected[t, t - lags + leads] += multinomial.pmf(
                    [lags, leads, t + 1 - lags - leads], t + 1, [0.03, 0.02, 0.95]
                )
    assert phasing == pytest.approx(expected, abs=1e-12)


@given(st.integers(1, 40), st.integers(1, 9), st.integers(2, 4))
def test_lanes_hold_the_members_and_zeros_where_missing(clusters, cycles, channels):
    rng = np.random.default_rng(clusters)
    intensities = rng.normal(0, 9, (cycles, channels, clusters)).astype(np.float32)
    intensities[0, 1, 0] = np.inf
    members = rng.permutation(clusters)
    expected = np.pad(intensities.transpose(2, 0, 1), [(0, 0), (0, 0), (0, 4 - channels)])
    expected[0, 0] = 0
    assert np.array_equal(from_lanes(to_lanes(by_cluster(intensities), padded(members)), clusters), expected[members])


def test_neighbours_equal_a_tree_search_and_matchings_are_disjoint():
    positions = np.random.default_rng(5).uniform(0, [300, 90], (3000, 2)).astype(np.float32)
    indices, distances = nearest_neighbours(positions, 6, threads=2)
    expected_distances, expected = cKDTree(positions).query(positions, 7)
    assert np.array_equal(indices.T, expected[:, 1:])
    assert pytest.approx(expected_distances[:, 1:], rel=1e-5) == distances.T
    sets = matchings(indices, distances, distances < 1)
    assert all(len(np.unique(pairs)) == pairs.size for pairs in sets)
    close = cKDTree(positions).query_pairs(1)
    found = {tuple(pair) for pairs in sets for pair in pairs.tolist()}
    assert found <= close
    assert len(found) > 0.98 * len(close)
