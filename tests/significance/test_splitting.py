"""Multilevel splitting, on coin tosses, whose tails are known."""

import numpy as np
import pytest
from scipy.stats import binom

from seqodds.boltzmann.significance.splitting import split_tails
from seqodds.boltzmann.significance.tails import Effort

COINS = 200


class Heads:
    lowest, null_cost, scorings_per_move = 0.0, 1e-5, 3

    def __init__(self, tossed_again=20):
        self.tossed_again = tossed_again

    def draw_null(self, count, rng):
        return rng.binomial(COINS, 0.5, count)

    def score(self, inputs):
        return inputs.astype(float)

    def move(self, heads, scores, level, rng):
        for _ in range(3):
            lost = rng.hypergeometric(heads, COINS - heads, self.tossed_again)
            moved = heads - lost + rng.binomial(self.tossed_again, 0.5, len(heads))
            heads = np.where(moved >= level, moved, heads)
        return heads, heads.astype(float), 3 * len(heads)


def truth(heads):
    return binom.logsf(heads - 1, COINS, 0.5)


@pytest.mark.parametrize(("tossed_again", "budget"), [(20, 0.5), (3, 0.1)], ids=["mixing well", "mixing badly"])
def test_intervals_cover_a_deep_tail(tossed_again, budget):
    found = [split_tails(Heads(tossed_again), [145], Effort(0.1, budget, seed, 1))[0] for seed in range(40)]
    assert np.mean([each.log_low <= truth(145) <= each.log_high for each in found]) >= 0.9
    assert np.std([each.log_p for each in found]) == pytest.approx(
        np.median([e.relative_error for e in found]), rel=0.4
    )


def test_thresholds_share_a_run_that_reaches_the_precision_on_any_number_of_threads():
    thresholds = [135, 0, 100, 122]
    found = split_tails(Heads(), thresholds, Effort(0.1, 10, 1, 1))
    assert [each.method for each in found] == ["splitting", "exact", "plain", "splitting"]
    assert all(each.precise for each in found)
    assert [each.log_p for each in found] == pytest.approx(truth(np.array(thresholds)), abs=0.3)
    assert split_tails(Heads(), thresholds, Effort(0.1, 10, 1, 2)) == found


@pytest.mark.parametrize(("heads", "budget"), [(190, 0.04), (190, 0.005), (COINS + 1, 0.2)])
def test_a_tail_beyond_the_budget_gets_an_upper_bound(heads, budget):
    (found,) = split_tails(Heads(), [heads], Effort(0.1, budget))
    assert found.status == "upper_bound"
    assert truth(heads) < found.log_p < -4
    assert found.samples <= 1.1 * budget / Heads.null_cost
