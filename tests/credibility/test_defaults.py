import numpy as np
import pytest

from homologues import are_true, diverged, shared_domain
from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.models.pairwise.ensemble.weights import balanced_weights
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError

SCHEMES = [
    Scoring.of("protein"),
    Scoring.of("dna"),
    Scoring.of(matrix="PAM250", gap_open=14, gap_extend=2),
    Scoring.of("dna", gap_open=11, gap_extend=1),
]


@pytest.mark.parametrize(
    ("scoring", "shares"), [*((scheme, scheme.background) for scheme in SCHEMES), (SCHEMES[1], [0.4, 0.1, 0.1, 0.4])]
)
def test_the_ensemble_keeps_out_of_unrelated_flanks(scoring, shares):
    random = np.random.default_rng(1)
    pairs = [shared_domain(shares, random) for _ in range(15)]
    true = np.concatenate([are_true(credibility(a, b, scoring).centroid.pairs, truth) for a, b, truth in pairs])
    assert true.sum() > 15 * 97
    assert (~true).sum() <= 15 * 10


@pytest.mark.parametrize("scoring", SCHEMES, ids=str)
def test_posteriors_are_calibrated_on_simulated_homologues(scoring):
    random = np.random.default_rng(2)
    pairs = [diverged(scoring, random.random(), random) for _ in range(60)]
    centroids = [(credibility(a, b, scoring).centroid.pairs, truth) for a, b, truth in pairs]
    accuracy = np.concatenate([are_true(found, truth) for found, truth in centroids]).mean()
    assert np.concatenate([found.posteriors for found, _ in centroids]).mean() == pytest.approx(accuracy, abs=0.03)


def test_with_prohibitive_gaps_the_balance_is_at_lambda():
    # e^λ / 4 + 3 e^−λ / 4 = 1 at λ = ln 3.
    weights = balanced_weights(Scoring.of(match=1, mismatch=-1, gap_open=1000))
    assert (weights.temperature, weights.correction) == pytest.approx((1 / np.log(3), 0), abs=0.003)


def test_the_unit_of_the_scores_does_not_matter():
    query, target, _ = diverged(SCHEMES[1], 0.5, np.random.default_rng(3))
    scaled = Scoring.of(match=0.05, mismatch=-0.04, gap_open=0.12, gap_extend=0.04)
    usual, small = credibility(query, target, SCHEMES[1]), credibility(query, target, scaled)
    assert small.temperature == pytest.approx(usual.temperature / 100)
    assert small.centroid.pairs.posteriors == pytest.approx(usual.centroid.pairs.posteriors, abs=1e-3)


@pytest.mark.parametrize(
    "options", [{"match": 0, "mismatch": -1}, {"match": 3, "mismatch": -1}, {"match": 1, "gap_extend": 0}]
)
def test_a_scheme_without_a_default_asks_for_a_temperature(options):
    with pytest.raises(UsageError, match="give temperature="):
        credibility("ACGT", "ACGT", Scoring.of(**options))
    assert credibility("ACGT", "ACGT", Scoring.of(**options), temperature=1).correction == 0
