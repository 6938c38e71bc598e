"""The estimator on the smallest model there is: a sum of dice, whose tail is known."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom

from seqodds.boltzmann.significance.estimate import LN10, format_probability
from seqodds.boltzmann.significance.protocol import Model, Proposal
from seqodds.boltzmann.significance.tails import Effort, estimate_tail, estimate_tails


class Sixes(Model):
    """The number of sixes in some throws. An input is just that number."""

    null_cost = 1e-6

    def __init__(self, throws):
        self.throws, self.lowest, self.highest = throws, 0, throws

    def draw_null(self, count, rng):
        return rng.binomial(self.throws, 1 / 6, count)

    def score(self, inputs):
        return inputs.astype(float)

    def tilt(self, parameters):
        return LoadedDice(self.throws, parameters[0])

    def log_tail(self, sixes):
        return logsumexp(binom.logpmf(np.arange(math.ceil(sixes), self.throws + 1), self.throws, 1 / 6))


class LoadedDice(Proposal):
    cost = 1e-6

    def __init__(self, throws, theta):
        self.throws, self.theta = throws, theta
        self.log_total = throws * np.logaddexp(theta - math.log(6), math.log(5 / 6))

    def draw(self, count, rng):
        sixes = rng.binomial(self.throws, 1 / (1 + 5 * math.exp(-self.theta)), count)
        return sixes, sixes.astype(float)

    def log_forward(self, inputs):
        return self.theta * inputs


def test_every_depth_of_tail_is_met_to_the_precision():
    model, thresholds = Sixes(6000), [900, 1000, 1050, 1100, 1101.5, 1103, 2000, 5999, 6000]
    for threshold, estimate in zip(thresholds, estimate_tails(model, thresholds), strict=True):
        assert estimate.precise
        assert estimate.relative_error <= 0.05
        assert estimate.log_p == pytest.approx(model.log_tail(threshold), abs=0.17)


def test_thresholds_outside_the_range_are_exact():
    certain, impossible = estimate_tails(Sixes(10), [0, 11])
    assert (certain.log_low, certain.method, impossible.log_high) == (0, "exact", -math.inf)


@pytest.mark.parametrize("sixes", [20, 60])
def test_intervals_cover_the_truth(sixes):
    model = Sixes(100)
    estimates = [estimate_tail(model, sixes, Effort(seed=seed, threads=1)) for seed in range(200)]
    assert sum(e.log_low <= model.log_tail(sixes) <= e.log_high for e in estimates) >= 182
    assert np.mean([e.log_p for e in estimates]) == pytest.approx(model.log_tail(sixes), abs=0.015)


def test_threads_do_not_change_the_result():
    one, three = (estimate_tail(Sixes(100), 50, Effort(precision=0.005, threads=threads)) for threads in (1, 3))
    assert one == three


def test_a_spent_budget_is_reported_with_an_interval_that_holds_the_truth():
    model = Sixes(6000)
    estimate = estimate_tail(model, 2000, Effort(precision=0.001, budget=1e-4))
    assert not estimate.precise
    assert estimate.log_low <= model.log_tail(2000) <= estimate.log_high


def test_a_measure_gives_other_means_from_the_same_samples():
    run = estimate_tails(Sixes(100), [40], measure=lambda inputs: inputs % 2)[0].run
    assert run.scores.min() < 40
    assert np.array_equal(run.measured, run.scores % 2)


@pytest.mark.parametrize(
    ("log10", "text"), [(0, "1"), (-1.5, "0.0316"), (-1313.4685, "3.40e-1314"), (-7.00001, "1.00e-07")]
)
def test_probabilities_are_printed_at_any_size(log10, text):
    assert format_probability(log10 * LN10) == text
