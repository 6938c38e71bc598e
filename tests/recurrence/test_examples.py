"""The examples, taken from their pages, against lists of solutions that are made without their rules."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from plain_recurrences import all_inputs, assert_ensemble, log_tail
from recurrence_pages import DOCS, run_page
from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import Scoring
from seqodds.recurrence import Effort


def assert_p_value(estimate, statistics, log_chances, observed):
    assert estimate.precise
    assert estimate.log_p == pytest.approx(log_tail(statistics, log_chances, observed), abs=0.16)


@pytest.mark.parametrize("page", sorted(path.stem for path in DOCS.glob("recurrence*.md")))
def test_a_page_runs(page, capsys):
    run_page(page)
    assert capsys.readouterr().out


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in itertools.combinations(items, size)]


def test_wrapping(sampled):
    sizes, width = [3, 3, 7, 3, 4, 3, 7, 3], 9
    inputs, log_chances = all_inputs([Counter(sizes)] * len(sizes))
    ends, wrappings, scores = np.cumsum(np.pad(inputs, ((0, 0), (1, 0))), axis=1), subsets(range(1, len(sizes))), []
    for breaks in wrappings:
        spare = width + 1 - np.diff(ends[:, [0, *breaks, len(sizes)]])
        scores.append(np.where(spare.min(axis=1) < 0, -np.inf, -(spare[:, :-1] ** 2).sum(axis=1)))
    scores, found = np.array(scores), run_page("recurrence-wrapping", 1).wrapping(sizes, width).given(sizes, 20)
    assert_ensemble(found, scores[:, inputs.index(tuple(sizes))], wrappings)
    assert_p_value(found.p_value(tail="lower"), -scores.max(axis=0), log_chances, -found.optimum.score)
    assert_p_value(found.recurrence.p_value(0), scores.max(axis=0), log_chances, 0)


def test_a_deep_lower_tail_of_wrapping():
    """One word fits in a line, so each line but the last loses 1 or 16, and the tail is binomial."""
    model = run_page("recurrence-wrapping", 1).wrapping([9, 9, 9, 6] * 10 + [9], 9)
    found = model.p_value(-16 * 30 - 10, tail="lower", effort=Effort(precision=0.2))
    assert found.precise and found.log_p == pytest.approx(binom.logsf(29, 40, 10 / 41), abs=0.6)


def test_alignments(sampled):
    query, target, rows = "ACCA", "ACGCA", range(4)
    model = run_page("recurrence-alignment", 1).aligning(query, target, lambda a, b: 3 if a == b else -2, 1, 0.5)
    inputs, log_chances = all_inputs([Counter(query)] * 4 + [Counter(target)] * 5)
    letters, scores = np.array(inputs), []
    alignments = [tuple(zip(a, b, strict=True)) for a in subsets(rows) for b in subsets(range(5)) if len(a) == len(b)]
    for pairs in alignments:
        gaps = np.diff(np.reshape(pairs, (-1, 2)), axis=0) - 1
        matches = sum((np.where(letters[:, i] == letters[:, 4 + j], 3, -2) for i, j in pairs), np.zeros(len(inputs)))
        scores.append(matches - np.count_nonzero(gaps) - gaps.sum() / 2)
    scores, found = np.array(scores), model.given(query + target, 2)
    assert_ensemble(found, scores[:, inputs.index(tuple(query + target))], alignments)
    assert_p_value(found.p_value(), scores.max(axis=0), log_chances, found.optimum.score)


def test_alignments_agree_with_the_tuned_model():
    query, target, scoring = "TACGTTGCAAGGCTTAACCGG", "GGACGTTGCAGGCTTAACTGGAT", Scoring.of("dna")
    found = run_page("recurrence-alignment").found
    tuned = credibility(query, target, scoring, temperature=4)
    assert found.optimum.score == tuned.score
    distribution = found.differences(map(tuple, tuned.optimal.pairs.positions.tolist()))
    np.testing.assert_allclose(distribution.dense(50), tuned.optimal.distribution.dense(50), atol=1e-6)

    even = run_page("recurrence-alignment", 1).aligning("ACGT" * 5, "ACGT" * 6, lambda a, b: 9 * (a == b) - 4, 12, 4)
    assert even.p_value(75).log_p == pytest.approx(Significance(scoring).of_score(20, 24, 75).log_p, abs=0.22)
