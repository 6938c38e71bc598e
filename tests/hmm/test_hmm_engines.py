"""Scores, posteriors, distributions and tails, against enumeration and closed forms."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom

from plain_hmms import background_chance, paths, random_model
from seqodds import hmm_credibility, hmm_pvalues, read_hmm
from seqodds.boltzmann.models.hmm.random_sequences import RandomSequences


@pytest.mark.parametrize("seed", range(6))
def test_one_sequence_matches_enumeration(seed):
    model, sequence, temperature = random_model(seed), "BACCB", 1 + seed // 3
    chances, labels = map(np.array, zip(*paths(model, sequence), strict=True))
    found = hmm_credibility(model, sequence, temperature=temperature)
    odds = chances / background_chance(model, sequence)
    assert (found.viterbi_score, found.forward_score) == pytest.approx(np.log2([odds.max(), odds.sum()]))
    assert found.viterbi.labels == labels[chances.argmax()].tolist()
    weights = chances ** (1 / temperature) / (chances ** (1 / temperature)).sum()
    assert found.posteriors[:, 1] == pytest.approx(weights @ (labels == "y"))
    assert found.centroid.labels == ["y" if p > 0.5 else "x" for p in weights @ (labels == "y")]
    for reference in found.references.values():
        wrong = (labels != reference.labels).sum(axis=1)
        assert reference.distribution.dense(6) == pytest.approx(np.bincount(wrong, weights, 6), abs=1e-10)


@pytest.mark.parametrize("statistic", ["forward", "viterbi"])
@pytest.mark.parametrize("seed", range(6))
def test_tails_and_proposals_match_enumeration(seed, statistic):
    hmm = read_hmm(random_model(seed))
    inputs = np.array(list(itertools.product(range(3), repeat=10)), np.uint8)
    model, chances = RandomSequences(hmm, 10, hmm.background, statistic), np.exp(hmm.log_background(inputs))
    scores = model.score(inputs)
    assert scores[::5000] == pytest.approx([hmm.bits(row, statistic) for row in inputs[::5000]])
    proposal = model.tilt(np.array([0.5, 0.3, -0.4, 0.6]))
    drawn = chances * np.exp(proposal.log_forward(inputs) - proposal.log_total)
    assert drawn.sum() == pytest.approx(1)
    sample = model.score(proposal.draw(4000, np.random.default_rng(1))[0])
    assert sample.mean() == pytest.approx(drawn @ scores, abs=4 * sample.std() / 4000**0.5)
    score = np.sort(scores)[-5]
    (row,) = hmm_pvalues(hmm, lengths=[10], score=score, statistic=statistic, budget=0.1, threads=1)
    assert row.estimate.log_p == pytest.approx(np.log(chances[scores >= score - 1e-6].sum()), abs=0.18)


def coin(heads, **transitions):
    return {"emissions": [heads, 1 - heads], "transitions": transitions}


def test_a_deep_tail_is_binomial():
    model = {"alphabet": "HT", "background": [0.5, 0.5], "start": {"a": 1}, "states": {"a": coin(0.8, a=1)}}
    (row,) = hmm_pvalues(model, ">tosses\n" + "H" * 450 + "T" * 50, null="background")
    assert row.estimate.log_p == pytest.approx(binom.logsf(449, 500, 0.5), abs=0.15)
    (row,) = hmm_pvalues(model, ">tosses\n" + "H" * 450 + "T" * 50)
    assert row.p_value == pytest.approx(binom.sf(449, 500, 0.9), rel=0.15)


def test_a_state_that_falls_far_behind_is_not_lost():
    states = {"a": coin(0.01, a=1), "b": coin(0.99, b=1)}
    hmm = read_hmm({"alphabet": "HT", "background": [0.5, 0.5], "start": {"a": 0.5, "b": 0.5}, "states": states})
    codes = np.repeat(np.uint8([0, 1]), [500, 600])
    bits = 500 * np.log2(0.02) + 600 * np.log2(1.98) - 1
    assert RandomSequences(hmm, 1100, hmm.background, "forward").score(codes[None])[0] == pytest.approx(bits)
    found = hmm_credibility(hmm, ">tosses\n" + "H" * 500 + "T" * 600)
    assert found.forward_score == pytest.approx(bits) and set(found.centroid.labels) == {"a"}


def test_independent_labels_give_a_binomial_distribution():
    states = {name: coin(0.5, a=0.7, b=0.3) for name in "ab"}
    model = {"alphabet": "HT", "background": [0.5, 0.5], "start": {"a": 0.7, "b": 0.3}, "states": states}
    found = hmm_credibility(model, ">tosses\n" + "HT" * 2500).centroid
    assert found.distribution.dense(5001) == pytest.approx(binom.pmf(range(5001), 5000, 0.3), abs=1e-7)


def test_an_ambiguous_letter_sums_over_its_meanings():
    model = random_model(1, "ACGT")
    scores = [hmm_credibility(model, f">s\nAC{letter}GT").forward_score for letter in "RAG"]
    shares = np.array([model["background"][letter] for letter in "AG"])
    assert 2 ** scores[0] == pytest.approx(shares @ np.exp2(scores[1:]) / shares.sum())
    assert hmm_pvalues(model, ">s\nACNNGU")[0].score == hmm_pvalues(model, ">s\nACGT")[0].score
