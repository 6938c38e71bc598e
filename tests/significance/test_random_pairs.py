"""The pairwise model's kernels against enumeration, and its p-values against counts and closed forms."""

import dataclasses
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom, chisquare

import plain_significance as plain
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.random_pairs.compositions import shared_tails
from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import LongPairs, pair_model
from seqodds.boltzmann.models.pairwise.random_pairs.mixed_lengths import interpolated_tails
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, RandomPairs
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import MODES, Scoring
from seqodds.boltzmann.significance.estimate import LN10
from seqodds.boltzmann.significance.sampling import Run, Streams
from seqodds.boltzmann.significance.smoothing import smooth_run
from seqodds.boltzmann.significance.tails import Effort, estimate_tail, estimate_tails
from seqodds.boltzmann.significance.tuning import tune
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.letters import reverse_complement

SKEWED, OTHER = (parse_frequencies(text, "dna") for text in ("A=5,C=3,G=0,T=2", "A=1,C=2,G=0,T=4"))
ONE_THREAD = Effort(threads=1)


def sequences(model, inputs):
    sides = [model.codes[side].astype(np.uint8) for side in (inputs.letters.rows, inputs.letters.columns)]
    return sides[::-1] if model.query_side else sides


def tilted_tail(model, threshold, draws, seed=1):
    tuned = tune(model, threshold, threshold, np.random.default_rng(seed), 1)
    run = Run(model, tuned.proposal, threshold, tuned.roulette, tuned.kept_share)
    run.extend(draws, Streams(seed), 1)
    return model.finish(dataclasses.replace(run.tail(threshold), run=run))


def assert_agrees(estimate, log_p, error=0.0):
    assert estimate.log_p == pytest.approx(log_p, abs=3.5 * math.hypot(estimate.relative_error, error))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lengths", [(3, 4), (4, 2)])
def test_draws_forward_sums_and_their_total_match_enumeration(mode, lengths):
    scoring = Scoring.of(match=2, mismatch=-1, gap_open=1, gap_extend=1, mode=mode)
    model = RandomPairs(scoring, Null(*lengths, SKEWED, OTHER))
    proposal = model.tilt(np.array([0.4, -0.3, 0.2, 0.1]))
    queries, targets, chances = plain.all_pairs(*lengths, SKEWED, OTHER)
    weights = np.exp(plain.path_sums(queries, targets, 0.4 * scoring.matrix - 0.3, 0.2, 0.3, mode))
    forward = plain.overlap_counts(*lengths) @ weights if mode == "overlap" else weights.sum(axis=0)
    assert proposal.log_total == pytest.approx(math.log(chances @ forward), abs=1e-9)

    inputs, planted = proposal.draw(200_000, np.random.default_rng(1))
    digits = 4 ** np.arange(sum(lengths))[::-1]
    places = np.searchsorted(np.hstack([queries, targets]) @ digits, np.hstack(sequences(model, inputs)) @ digits)
    assert np.allclose(proposal.log_forward(inputs), np.log(forward[places]), atol=1e-5)
    scores = model.score(inputs)
    assert np.array_equal(scores, plain.best_scores(queries, targets, scoring)[places])
    assert (planted[:, 0] <= scores).all()
    expected = chances * forward / (chances @ forward) * len(places)
    assert chisquare(np.bincount(places, minlength=len(expected)), expected).pvalue > 1e-3


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("both_strands", [False, True])
def test_p_values_match_enumeration(mode, both_strands):
    scoring = Scoring.of(match=1.5, mismatch=-0.7, gap_open=0.5, gap_extend=0.2, mode=mode)
    queries, targets, chances = plain.all_pairs(4, 5, SKEWED, OTHER)
    scores = plain.best_scores(queries, targets, scoring)
    if both_strands:
        scores = np.maximum(scores, plain.best_scores(reverse_complement(queries.T).T, targets, scoring))
    model = RandomPairs(scoring, Null(4, 5, SKEWED, OTHER, both_strands))
    assert scoring.whole.points(model.highest) == scores.max()
    for score in np.unique(scores)[[-1, -3]]:
        truth, threshold = math.log(chances[scores >= score].sum()), scoring.whole.units(score)
        assert_agrees(tilted_tail(model, threshold, 50_000), truth)
        assert_agrees(estimate_tail(model, threshold, ONE_THREAD), truth)


@pytest.mark.parametrize(
    ("lengths", "options"),
    [
        ((150, 90), {}),
        ((40, 70), {"mode": "global"}),
        ((30, 9000), {"mode": "overlap", "match": 5}),  # end gaps past 16 bits
        ((70, 40), {"mode": "semiglobal", "matrix": "GONNET1992"}),
        ((90, 90), {"gap_open": 0, "gap_extend": 0}),  # outgrows 8 bits
        ((90, 90), {"match": 900, "mismatch": -1}),  # and 16
    ],
)
def test_scores_in_lanes_equal_the_aligners(lengths, options):
    scoring = Scoring.of(**options)
    model = RandomPairs(scoring, Null(*lengths, scoring.background, scoring.background))
    inputs = model.draw_null(70, np.random.default_rng(1))
    expected = [align(*pair, scoring).score for pair in zip(*sequences(model, inputs), strict=True)]
    assert scoring.whole.points(model.score(inputs)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ({"alphabet": "protein"}, [0.6, 0, -1, 0]),
        ({"match": 1, "mismatch": 0, "gap_open": 0, "gap_extend": 0}, [6, -3, -0.2, -0.01]),  # too wide for 32 bits
    ],
)
def test_forward_sums_far_past_the_range_of_floats(options, parameters):
    scoring = Scoring.of(**options)
    model = RandomPairs(scoring, Null(250, 260, scoring.background, scoring.background))
    proposal = model.tilt(np.array(parameters, float))
    inputs, weights = proposal.draw(3, np.random.default_rng(1))[0], proposal.weights
    expected = [
        plain.log_local_forward(weights.pairs[np.ix_(rows, columns)], weights.open, weights.extend)
        for rows, columns in zip(inputs.letters.rows, inputs.letters.columns, strict=True)
    ]
    assert proposal.log_forward(inputs) == pytest.approx(expected, abs=2e-3)
    mean_pair = math.log(model.frequencies[0, 0] @ np.exp(weights.pairs) @ model.frequencies[1, 0])
    total = plain.log_local_forward(np.full((250, 260), mean_pair), weights.open, weights.extend)
    assert proposal.log_total == pytest.approx(total, abs=1e-6)


def test_a_perfect_match_of_7000_bases():
    estimate = Significance(Scoring.of("dna"), effort=ONE_THREAD).of_score(7000, 7000, 35_000)
    assert estimate.log10_p == pytest.approx(-7000 * math.log10(4), abs=0.05)


def test_global_alignment_without_gaps_is_binomial():
    scoring = Scoring.of(match=1, mismatch=0, gap_open=50, gap_extend=1, mode="global")
    estimate = Significance(scoring, effort=ONE_THREAD).of_score(120, 120, 80)
    assert_agrees(estimate, logsumexp(binom.logpmf(np.arange(80, 121), 120, 0.25)))


@pytest.mark.parametrize(
    ("name", "lengths", "options", "scores"),
    [
        ("sw_blosum62_11_1_200x200", (200, 200), {}, [30, 45, 62]),
        ("sw_dna_5_-4_12_4_25x27", (25, 27), {"alphabet": "dna"}, [20, 50, 72]),
        ("nw_blosum62_11_1_50x60", (50, 60), {"mode": "global"}, [-40, -10, 15]),
    ],
)
def test_brute_force_tables(shared, name, lengths, options, scores):
    table = np.loadtxt(shared / "data" / "oracles" / f"{name}.tsv", comments=["#", "score"])
    judge = Significance(Scoring.of(**options), effort=ONE_THREAD)
    for score, count, total in table[np.isin(table[:, 0], scores)]:
        assert_agrees(judge.of_score(*lengths, score), math.log(count / total), count**-0.5)


@pytest.mark.parametrize(("mode", "score"), [("local", 80), ("semiglobal", 60)])
def test_a_window_of_a_long_target_agrees_with_the_whole(mode, score):
    scoring = Scoring.of("dna", mode=mode)
    null = Null(30, 2100, scoring.background, scoring.background, both_strands=True)
    windowed = estimate_tail(pair_model(scoring, null), score, ONE_THREAD)
    whole = tilted_tail(RandomPairs(scoring, null), score, 20_000)
    assert windowed.method == "windowed"
    assert_agrees(windowed, whole.log_p, whole.relative_error)


@pytest.mark.parametrize("options", [{"gap_open": 5, "gap_extend": 0}, {"gap_open": 0, "gap_extend": 0.25}])
def test_no_narrow_window_is_used_where_long_gaps_are_cheap(options):
    scoring = Scoring.of("dna", **options)
    model = LongPairs(scoring, Null(30, 2100, scoring.background, scoring.background))
    assert (model.suited_to(scoring.whole.units(120)).margin or 2100) > 70


@pytest.mark.parametrize("query_is_short", [True, False])
def test_shared_samples_give_each_composition_its_own_p_value(query_is_short):
    scoring, rng = Scoring.of("dna"), np.random.default_rng(1)
    target = parse_frequencies("A=2,C=1,G=1,T=4", "dna")
    compositions = rng.multinomial(20, scoring.background, 12) / 20
    compositions[0] = parse_frequencies("A=5,C=5,G=4,T=5,N=1", "dna")

    def mixture(frequencies, log_shares):
        sides = (20, 60, frequencies, target) if query_is_short else (60, 20, target, frequencies)
        return RandomPairs(scoring, Null(*sides, True, log_shares))

    thresholds = rng.choice([82, 91], 12)
    estimates = shared_tails(mixture, compositions, thresholds, ONE_THREAD)
    assert np.ptp([estimate.log10_p for estimate in estimates if estimate]) > 1
    assert sum(estimate is not None for estimate in estimates) >= 10
    for frequencies, threshold, estimate in zip(compositions, thresholds, estimates, strict=True):
        if estimate:
            own = estimate_tail(mixture(frequencies, None), threshold, ONE_THREAD)
            assert_agrees(estimate, own.log_p, own.relative_error)


@pytest.mark.parametrize(
    ("query", "target", "length", "mode", "score"),
    [
        ("A=1,C=1,G=1,T=1", "A=14,C=2,G=2,T=2", 30, "semiglobal", 60),  # a few queries find many places
        ("A=37,C=1,G=1,T=1", "A=1,C=1,G=1,T=1", 100, "local", 75),  # a place is found along all of the query
    ],
)
def test_a_narrow_band_is_given_up_where_places_come_in_clumps(query, target, length, mode, score):
    scoring = Scoring.of("dna", mode=mode)
    model = pair_model(scoring, Null(length, 2100, *(parse_frequencies(side, "dna") for side in (query, target))))
    plainly = Run(model, None, score)
    plainly.extend(30_000, Streams(1), 1)
    counted = plainly.tail(score)
    band = tilted_tail(model._with_margin(8), score, 5000)
    assert band.approximation_error > 0.1 and band.log_low < counted.log_p < band.log_high
    estimate = estimate_tail(model, score, ONE_THREAD)
    assert estimate.precise and estimate.approximation_error <= 0.05
    assert_agrees(estimate, counted.log_p, counted.relative_error)


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_reads_of_mixed_lengths_get_the_p_values_of_their_own_runs(mode):
    scoring, rng, shares = (
        Scoring.of("dna", mode=mode),
        np.random.default_rng(1),
        parse_frequencies("A=3,C=2,G=2,T=4", "dna"),
    )
    lengths = np.arange(24, 54, 3)
    compositions = np.array([rng.multinomial(length, shares) / length for length in lengths])
    thresholds = 5 * lengths - rng.choice([0, 9, 16, 25, 34], len(lengths))
    null = Null(0, 3000, compositions, shares, both_strands=True)
    estimates = interpolated_tails(scoring, null, lengths, thresholds, ONE_THREAD)
    assert sum(estimate is not None for estimate in estimates) >= 8
    for length, composition, threshold, estimate in zip(lengths, compositions, thresholds, estimates, strict=True):
        if estimate:
            own = estimate_tail(
                pair_model(scoring, Null(length, 3000, composition, shares, True)), threshold, ONE_THREAD
            )
            assert_agrees(estimate, own.log_p, own.relative_error)


@pytest.mark.parametrize(("mismatch", "is_smooth"), [(0, True), (-3, False)])
def test_smoothing_gives_a_binomial_tail_and_refuses_scores_with_a_period(mismatch, is_smooth):
    scoring = Scoring.of(match=1, mismatch=mismatch, gap_open=500, gap_extend=1, mode="global")
    model, rng = RandomPairs(scoring, Null(300, 300, scoring.background, scoring.background)), np.random.default_rng(1)
    threshold = 220 + 80 * mismatch
    run = smooth_run(model, tune(model, threshold, threshold, rng, 0.1), np.array([threshold]), 0.05, rng, 0.05)
    assert (run is not None) == is_smooth
    if run:
        run.extend(3000, Streams(1), 1)
        assert_agrees(run.tail(threshold), logsumexp(binom.logpmf(np.arange(220, 301), 300, 0.25)))


def test_a_hard_case_on_a_small_budget_says_so_and_still_holds_the_truth():
    scoring = Scoring.of("protein")
    model = RandomPairs(scoring, Null(200, 200, scoring.background, scoring.background))
    (truth,) = estimate_tails(model, [150], ONE_THREAD)
    rough = [estimate_tail(model, 150, Effort(budget=0.004, seed=seed, threads=1)) for seed in range(10)]
    assert {estimate.status for estimate in rough} <= {"imprecise", "upper_bound"}
    assert sum(estimate.log_low <= truth.log_p <= estimate.log_high for estimate in rough) >= 9
    assert min(estimate.log_p for estimate in rough) > truth.log_p - LN10


def test_kernels_give_the_same_answer_on_a_processor_without_wide_vectors(tmp_path):
    code = "from seqodds.boltzmann.pvalues import *;print(Significance(Scoring.of('dna')).of_score(25, 27, 90).log_p)"
    baseline = {**os.environ, "NUMBA_CPU_NAME": "generic", "SEQODDS_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run([sys.executable, "-c", code], env=baseline, capture_output=True, check=True).stdout
    assert_agrees(Significance(Scoring.of("dna")).of_score(25, 27, 90), float(printed), 0.05)
