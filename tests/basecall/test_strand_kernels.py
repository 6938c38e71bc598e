"""The strand model's kernels against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_t

from seqodds.basecall.strands import layout
from seqodds.basecall.strands.trellis_kernels import decode

CYCLES, SPOTS, FREEDOM = 4, 16, 6
AMPLITUDES = np.array([[0.8, 1, 0.05], [0.15, 1.4, 0.3], [0.05, 0, 0]])
SEQUENCES = np.array(list(product(range(4), repeat=CYCLES)))


def strand_shares(lags):
    """(cycle, position), by listing every way in which a strand can stall."""
    shares = np.zeros((CYCLES, CYCLES + 1))
    for stalls in product((False, True), repeat=CYCLES):
        shares[np.arange(CYCLES), np.cumsum(np.logical_not(stalls))] += np.where(stalls, lags, 1 - lags).prod()
    return shares[:, 1:]


@pytest.fixture(scope="module")
def decoded():
    """Effects are held at λ = 1 and b = 0, and the noise scale at 1. Cycle 3 of spot 5 is missing."""
    rng = np.random.default_rng(1)
    lags, prior = rng.uniform(0, 0.6, (SPOTS, CYCLES)), rng.dirichlet(np.full(4, 5), (CYCLES + 1, SPOTS))
    light = np.array([strand_shares(each) @ np.eye(4)[rng.integers(4, size=CYCLES)] for each in lags])
    light += rng.normal(0, 0.2, light.shape)
    roots = rng.normal(0, 0.05, (2, CYCLES, 4, 4)) + 0.15 * np.eye(4)
    sigma, gamma = roots @ roots.swapaxes(2, 3)
    state = np.zeros((CYCLES, SPOTS), np.int32)
    state[2, 5] = -1

    def singles(values):
        return np.ascontiguousarray(values, np.float32)

    tables = layout.Tables(
        *(singles(np.reshape(each, (-1, 4))) for each in (np.eye(4), np.zeros(16), sigma, gamma)),
        background_axes=singles(np.zeros((4 * CYCLES, 4))),
        saturation=singles(np.zeros((4 * CYCLES, 4))),
        amplitudes=singles([AMPLITUDES] * CYCLES),
        jitter=singles([0.1] * CYCLES),
        newest=np.arange(CYCLES),
        trusted=CYCLES,
        memory=CYCLES - 1,
        behind=CYCLES,
        ahead=1,
        student_power=(FREEDOM + 4) // 2,
        channels=4,
        background_jitter=0.0,
        noise_strength=1e9,
    )
    chunk = layout.Chunk(
        light=singles(light.transpose(1, 2, 0)),
        state=state,
        rates=singles(np.stack([lags.T, 0 * lags.T], axis=1)),
        prior=singles(prior.transpose(0, 2, 1)),
        guess=singles(np.ones(SPOTS)),
        effect_variance=singles(np.full((layout.EFFECTS, SPOTS), 1e-9)),
        random=singles(np.zeros((0, SPOTS))),
        summary=singles(np.zeros((layout.SUMMARY_ROWS, SPOTS))),
        posterior=singles(np.zeros((CYCLES, 4, SPOTS))),
        drawn_bases=np.zeros((CYCLES, SPOTS), np.int32),
        trace=singles(np.zeros((CYCLES, layout.TRACE_ROWS, SPOTS))),
    )

    def joint(spot):
        """Of each sequence with the light, over the constant of Student's density."""
        weights = prior[np.arange(CYCLES), spot, SEQUENCES].prod(axis=1)
        signals = strand_shares(lags[spot]) @ np.eye(4)[SEQUENCES]
        for t in np.flatnonzero(state[:, spot] >= 0):
            distinct, which = np.unique(signals[:, t], axis=0, return_inverse=True)
            densities = [
                sum(
                    share
                    * multivariate_t.pdf(
                        light[spot, t], mean * m, sigma[t] + gamma[t] + spread * np.outer(m, m), FREEDOM
                    )
                    for share, mean, spread in AMPLITUDES
                )
                for m in distinct
            ]
            weights *= np.array(densities)[which] / multivariate_t(np.zeros(4), df=FREEDOM).pdf(np.zeros(4))
        return weights

    return tables, chunk, joint


@pytest.mark.parametrize("spot", [0, 5])
def test_posterior_and_evidence_equal_enumeration(decoded, spot):
    tables, chunk, joint = decoded
    decode(tables, chunk, layout.new_scratch(tables), 2, 1.0)
    weights = joint(spot)
    assert chunk.summary[layout.EVIDENCE, spot] == pytest.approx(np.log(weights.sum()), abs=1e-3)
    expected = np.einsum("s,stb->tb", weights / weights.sum(), np.eye(4)[SEQUENCES])
    assert chunk.posterior[..., spot] == pytest.approx(expected, rel=2e-3, abs=1e-6)


def test_drawn_bases_follow_the_posterior(decoded):
    tables, chunk, _ = decoded
    rng, counts, draws = np.random.default_rng(2), 0, 1500
    for _ in range(draws):
        random = rng.random((layout.EFFECTS + 2 * CYCLES + 1, SPOTS), np.float32)
        decode(tables, chunk._replace(random=random), layout.new_scratch(tables), 1, 1.0)
        counts += chunk.drawn_bases[:, None] == np.arange(4)[:, None]
    assert counts / draws == pytest.approx(chunk.posterior, abs=0.05)
