"""The formula, the fit that a large run shares, and the effort that a run spends by default."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

import seqodds
from seqodds.boltzmann.models.pairwise.random_pairs.nulls import PairNull, Side
from seqodds.boltzmann.models.pairwise.random_pairs.saddlepoint import TailTable, approximate, guess_tilt
from seqodds.boltzmann.models.pairwise.random_pairs.sharing import pair_tails
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance import sampling
from seqodds.boltzmann.significance.batch import batch_tails
from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.shared_fit import Approximation, SharedFit
from seqodds.boltzmann.significance.tails import Effort, estimate_tail, quick_tail

PROTEIN = Scoring.of("protein")
LARGE_RUN = Effort.for_run(1000, threads=1)


def even_null(scoring, *lengths):
    return PairNull(scoring, *(Side.of(length, scoring.background) for length in lengths))


@pytest.mark.parametrize("score", [70, 130])
def test_formula_without_gaps_is_the_binomial_tail(score):
    scoring = Scoring.of("dna", match=1, mismatch=0, gap_open=60, gap_extend=1, mode="semiglobal")
    (found,) = approximate(TailTable.of([(even_null(scoring, 150, 400), score)])).log_counts
    assert found == pytest.approx(math.log(400 - 149) + binom.logsf(score - 1, 150, 0.25), abs=0.4)


def test_formula_without_gaps_has_karlin_and_altschuls_constants():
    scoring = Scoring.of("protein", gap_open=100, gap_extend=10)
    low, high = approximate(TailTable.of([(even_null(scoring, 5000, 5000), score) for score in (80, 100)])).log_counts
    assert (low - high) / 20 == pytest.approx(0.3176, abs=0.002)
    assert low == pytest.approx(math.log(0.134 * 4900**2) - 0.3176 * 80, abs=0.5)


@pytest.mark.parametrize(("misfit", "fewest", "most"), [(0.03, 24, 60), (1.0, 290, 300)])
def test_the_fit_vouches_only_for_what_it_predicts(misfit, fewest, most):
    rng = np.random.default_rng(1)
    features = np.column_stack([np.ones(300), rng.normal(size=(300, 3))])
    rows = Approximation(rng.uniform(-20, -5, 300), features, np.ones((300, 1)), np.ones(300))
    truth, sampled = rows.log_counts + features @ [1, -1, 0.5, 0] + rng.normal(0, misfit, 300), []

    def sample(chosen):
        sampled.extend(chosen)
        return [
            Estimate(x, x - 0.2, x + 0.2, 0.1, 100, 100, "plain")
            for x in truth[chosen] + rng.normal(0, 0.1, len(chosen))
        ]

    found = SharedFit(LARGE_RUN).learn(rows, sample)
    assert fewest <= len(set(sampled)) == len(sampled) <= most
    assert (np.abs(found.log_p - truth) < 0.345)[found.shortfall <= 1].all()


def test_fitted_intervals_cover_runs_of_their_own():
    rng = np.random.default_rng(2)
    sides = [
        Side.of(int(n), np.pad(rng.dirichlet(60 * PROTEIN.background[:20]), (0, 7))) for n in rng.integers(25, 110, 400)
    ]
    tails = [(PairNull(PROTEIN, a, b), int(rng.integers(25, 90))) for a, b in zip(sides[::2], sides[1::2], strict=True)]
    estimates = pair_tails(tails, LARGE_RUN)
    fitted = [(tail, estimate) for tail, estimate in zip(tails, estimates, strict=True) if estimate.method == "fitted"]
    assert len(fitted) > 120 and all(estimate.precise for estimate in estimates)
    own = batch_tails([tail for tail, _ in fitted[:30]], Effort(0.08, threads=1))
    assert sum(e.log_low < truth.log_p < e.log_high for (_, e), truth in zip(fitted, own, strict=False)) >= 27
    assert pair_tails(tails[::-1], replace(LARGE_RUN, threads=2)) == estimates[::-1]


def test_an_untuned_run_agrees_with_a_tuned_one():
    null = even_null(PROTEIN, 150, 160)
    quick = quick_tail(null.model(), 110, guess_tilt((null, 110))[0], LARGE_RUN)
    assert quick.log_low < estimate_tail(null.model(), 110, Effort(threads=1)).log_p < quick.log_high


def test_a_given_precision_is_never_fitted():
    rng = np.random.default_rng(3)
    sequences = ["".join(rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), length)) for length in range(30, 46)]
    assert {row.estimate.method for row in seqodds.pvalues(sequences)} >= {"fitted"}
    assert max(row.estimate.relative_error for row in seqodds.pvalues(sequences, precision=0.2)) <= 0.2


def test_a_hard_pair_keeps_its_budget_and_by_default_stops_early(monkeypatch):
    spent, draw = [], sampling.Run.extend

    def counted(run, *arguments):
        draw(run, *arguments)
        spent.append(run.spent)

    monkeypatch.setattr(sampling.Run, "extend", counted)
    model = even_null(Scoring.of("dna"), 1600, 1700).model()
    assert not estimate_tail(model, 4000, Effort(budget=0.4, threads=1)).precise and max(spent) < 0.6
    found = estimate_tail(model, 4000, replace(Effort.for_run(1, threads=1), patience=0.3))
    assert found.precise and found.log_high - found.log_p < -0.01 * found.log_p and max(spent) < 2.5
