"""Random recurrences, and some with closed forms."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom, chisquare

from plain_recurrences import assert_ensemble, random_recurrence
from seqodds.boltzmann.models.recurrence.random_inputs import RandomInputs
from seqodds.recurrence import Effort, Recurrence, Rule, Total

case_of = cache(random_recurrence)


def assert_drawn_by(counts, chances):
    counts, expected = np.asarray(counts), np.asarray(chances) * sum(counts)
    rare = expected < 8
    assert not counts[expected == 0].any()
    pooled = [np.append(each[~rare], each[rare].sum() + 1) for each in (counts, expected)]
    assert chisquare(*pooled).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_an_ensemble_equals_the_list_of_its_solutions(seed):
    case = case_of(seed)
    for place in range(0, len(case.inputs), len(case.inputs) // 3):
        assert_ensemble(case.recurrence.given(case.inputs[place], 1.3), case.scores[place], case.marks)


@pytest.mark.parametrize("seed", range(3))
def test_solutions_are_drawn_by_their_weight(seed):
    case = case_of(seed)
    drawn = case.recurrence.given(case.inputs[5], 3).sample(3000, seed)
    scores, counts = dict(zip(case.marks, case.scores[5], strict=True)), Counter(each.marks for each in drawn)
    assert [each.score for each in drawn] == pytest.approx([scores[each.marks] for each in drawn])
    weights = np.exp(case.scores[5] / 3)
    assert_drawn_by([counts[marks] for marks in case.marks], weights / weights.sum())


@pytest.mark.parametrize("seed", range(8))
def test_a_proposal_draws_each_input_as_often_as_its_weight_says(seed):
    case, rng = case_of(seed), np.random.default_rng(seed)
    model = RandomInputs(case.recurrence._scorer, None)
    codes = np.array([model.expansion.null.encode(symbols) for symbols in case.inputs])
    np.testing.assert_allclose(model.score(codes), case.scores.max(axis=1), atol=1e-12)
    assert model.highest == pytest.approx(case.scores.max())
    plain = model.tilt(np.array([300, *np.zeros(model.free_parameters)]))
    np.testing.assert_allclose(plain.log_forward(codes), logsumexp(300 * case.scores, axis=1), atol=1e-9)

    proposal = model.suited_to(model.highest - 1).tilt(np.array([0.8, *rng.normal(size=model.free_parameters)]))
    chances = np.exp(case.log_chances + proposal.log_forward(codes) - proposal.log_total)
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    counts = Counter(map(bytes, proposal.draw(30_000, rng)[0]))
    assert_drawn_by([counts[bytes(row)] for row in codes], chances)


@pytest.mark.parametrize("temperature", [None, 1.5])
@pytest.mark.parametrize("seed", range(4))
def test_few_inputs_are_summed_exactly(seed, temperature):
    score, truth = case_of(seed).high_score(temperature)
    estimate = case_of(seed).recurrence.p_value(score, temperature=temperature)
    assert (estimate.method, estimate.log_p) == ("exact", pytest.approx(truth, abs=1e-10))


# In all but the first, inputs that a single tuned proposal hardly ever draws hold 5 to 99% of the probability.
@pytest.mark.parametrize(("seed", "rarity", "temperature"), [(100, 0.01, None), (214, 0.002, None), (207, 0.01, 1.5)])
def test_intervals_cover_the_truth(sampled, seed, rarity, temperature):
    case = random_recurrence(seed, 7, rarity)
    threshold, truth = case.high_score(temperature)
    efforts = [Effort(seed=run, threads=1) for run in range(10)]
    estimates = [case.recurrence.p_value(threshold, temperature=temperature, effort=effort) for effort in efforts]
    assert {estimate.method for estimate in estimates} == {"importance"}
    assert sum(estimate.log_low <= truth <= estimate.log_high for estimate in estimates) >= 9
    assert np.mean([estimate.log_p for estimate in estimates]) == pytest.approx(truth, abs=0.05)


def repeats(length):
    """A tenth of a point for each symbol that equals the one before: a binomial count, from overlapping scores."""

    def same(a, b):
        return 0.1 * (a == b)

    def rules(i):
        if i == length:
            return [Rule()]
        return [Rule(i + 1, reads=i - 1, emits=i, emission=same) if i else Rule(1, emits=0)]

    return Recurrence(rules, 0, length=length, null=dict.fromkeys("ACGT", 1))


def test_a_deep_recurrence_reaches_a_deep_tail_with_its_ties():
    model, effort = repeats(3001), Effort(precision=0.08)
    truth = logsumexp(binom.logpmf(np.arange(2500, 3001), 3000, 0.25))
    assert model.p_value(250, effort=effort).log_p == pytest.approx(truth, abs=0.25)
    assert model.given("A" * 3001).p_value(effort=effort).log10_p == pytest.approx(-3000 * math.log10(4), abs=0.1)
    assert model.p_value(300.01).log_high == -math.inf


@pytest.mark.parametrize("offset", [1e6, -1e9])
def test_ties_survive_scores_that_cancel(offset):
    def rules(i):
        if i == 12:
            return [Rule(score=-offset), Rule(score=-1e12)]
        return [Rule(i + 1, score=offset * (i == 0), emits=i, emission=lambda symbol: symbol / 10)]

    model = Recurrence(rules, 0, length=12, null={0: 1, 1: 1})
    assert model.p_value(0.9).log_p == pytest.approx(binom.logsf(8, 12, 0.5), abs=0.15)


def test_the_lower_tail_is_counted_split_or_bounded():
    model = repeats(101)
    assert model.p_value(1.8, tail="lower").log_p == pytest.approx(binom.logcdf(18, 100, 0.25), abs=0.15)
    deep = model.p_value(0.3, tail="lower", effort=Effort(precision=0.2))
    assert deep.precise and deep.log_p == pytest.approx(binom.logcdf(3, 100, 0.25), abs=0.6)
    beyond = model.p_value(0.1, tail="lower", effort=Effort(budget=0.002))
    assert beyond.status == "upper_bound"
    assert binom.logcdf(1, 100, 0.25) < beyond.log_high < -5


def test_a_long_total_has_the_binomial_tail():
    null = {np.uint8(0): 9, np.uint8(3): 1}
    model = Recurrence(lambda _: [Rule(emits=range(120), emission=Total(float))], 0, length=120, null=null)
    assert model.p_value(300).log_p == pytest.approx(binom.logsf(99, 120, 0.1), abs=0.15)


def test_threads_do_not_change_a_p_value():
    one, three = (repeats(200).p_value(12, effort=Effort(precision=0.02, threads=threads)) for threads in (1, 3))
    assert one == three


def test_any_whole_measure_has_its_distribution_without_overflow():
    def rules(i):
        return [Rule(i + 1, score=900, mark="up"), Rule(i + 1, score=901, mark="down")] if i < 3000 else [Rule()]

    found = Recurrence(rules, 0, length=1, null={"x": 1}).given("x")
    assert found.log_partition == pytest.approx(3000 * np.logaddexp(900, 901), rel=1e-12)
    walked = found.distribution({"up": 1, "down": -2}.get)
    ups, offsets = np.divmod(walked.differences + 6000, 3)
    expected = binom.pmf(ups, 3000, 1 / (1 + math.e)) * (offsets == 0)
    assert expected.sum() > 1 - 1e-6
    np.testing.assert_allclose(walked.probabilities, expected, atol=1e-8)


def test_a_reference_may_hold_marks_that_no_solution_has():
    found = Recurrence(lambda _: [Rule(mark="a"), Rule(), Rule()], 0, length=1, null={"x": 1}).given("x")
    assert found.differences(["a", "b"]).dense(3) == pytest.approx([0, 1 / 3, 2 / 3])
