"""P-values and sensitivities against enumeration and the published tables."""

import itertools
import math

import numpy as np
import pytest

from made_up_profiles import made_up_profile
from seqodds.boltzmann.models.profile.hmmer_file import read_profiles
from seqodds.boltzmann.models.profile.plan7 import LN2, configure
from seqodds.boltzmann.models.profile.random_targets import RandomTargets
from seqodds.boltzmann.models.profile.sweep import Sweep
from seqodds.boltzmann.profiles.pvalues import ProfileSignificance
from seqodds.boltzmann.significance.tails import Effort, estimate_tail
from seqodds.boltzmann.significance.tuning import log_bound
from seqodds.io.sequences import Record

PROFILE = made_up_profile(8, "dna", seed=3, gaps=0.1, spread=0.1)
EVERY = np.array(list(itertools.product(range(4), repeat=9)), np.uint8)


def all_bits(statistic):
    return Sweep(configure(PROFILE, 9, statistic), statistic == "viterbi")(EVERY) / LN2


def holds(estimate, truth):
    return estimate.log_low <= math.log(truth) <= estimate.log_high


@pytest.mark.parametrize("statistic", ["forward", "viterbi"])
def test_intervals_hold_the_enumerated_p_value_and_sensitivity(statistic):
    bits, odds = all_bits(statistic), 2 ** all_bits("forward")
    threshold = np.sort(bits)[-20]
    reached, covered = bits >= threshold - 1e-4, []
    for seed in range(25):
        (found,) = ProfileSignificance(statistic, effort=Effort(seed=seed)).of_score([PROFILE], 9, threshold)
        covered.append((holds(found.p, reached.mean()), holds(found.sensitivity, odds[reached].sum() / odds.sum())))
    assert found.p.method == "importance"
    assert np.sum(covered, axis=0).min() >= 21


@pytest.mark.parametrize("statistic", ["forward", "viterbi"])
def test_the_composition_null_counts_the_target_itself(statistic):
    target = Record("best", PROFILE.consensus.letters + b"A")
    (found,) = ProfileSignificance(statistic, effort=Effort(0.02), both_strands=False).of_pairs([(PROFILE, target)])
    shares = np.array([target.letters.count(letter) for letter in b"ACGT"]) / 9
    truth = shares[EVERY[all_bits(statistic) >= found.question.score - 1e-4]].prod(axis=1).sum()
    assert found.p.log_p == pytest.approx(math.log(truth), abs=0.07)


def test_a_biased_target_is_significant_only_against_the_background():
    profile, rng = made_up_profile(40), np.random.default_rng(0)
    profile.emissions[:] = 0.5 * profile.emissions + 0.25 * np.isin(np.arange(20), [7, 14])
    pairs = [(profile, Record("low_complexity", bytes(rng.choice(list(b"GP"), 60).tolist())))]
    assert ProfileSignificance().of_pairs(pairs)[0].p.log10_p > -2
    assert ProfileSignificance(null="background", effort=Effort(0.3)).of_pairs(pairs)[0].p.log10_p < -15


def test_a_run_of_a_few_effective_samples_claims_only_the_proven_limit():
    model = RandomTargets(made_up_profile(15, spread=0.3, gaps=0.08), 3000)
    found = estimate_tail(model, 500, Effort(budget=0.5))
    assert not found.precise
    assert found.log_high == pytest.approx(log_bound(model, 500), abs=0.1)


def test_endless_insertions_leave_the_sensitivity_open():
    profile = made_up_profile(4, "dna")
    profile.transitions[2, 3:5] = 1e-6, 1 - 1e-6
    (found,) = ProfileSignificance(effort=Effort(0.3, 0.5)).of_score([profile], 11_000, -2)
    assert found.p.precise
    assert (found.sensitivity.log_p, found.sensitivity.status) == (0, "upper_bound")


def test_published_tails_of_fn3(shared):
    def rows(name):
        return [line.split("\t") for line in (shared / "data/oracles" / name).read_text().splitlines()]

    def answer(statistic, bits):
        return ProfileSignificance(statistic).of_score(profiles, 100, float(bits))[0]

    profiles = read_profiles(shared / "data/alignment/profiles/fn3.hmm")
    for bits, count, total, formula in rows("hmm_forward_fn3_L100.tsv")[5:19:3]:
        found, error = answer("forward", bits), math.hypot(0.05, int(count) ** -0.5)
        assert found.p.log_p == pytest.approx(math.log(int(count) / int(total)), abs=3 * error)
        assert math.exp(found.hmmer_log_p) == pytest.approx(float(formula), rel=1e-3)
    for statistic, bits, log10_p, error, *_, formula in rows("hmm_newberg_thermo_fn3_L100.tsv")[3::2]:
        found = answer(statistic, bits)
        assert found.p.log_p == pytest.approx(float(log10_p) * math.log(10), abs=3 * math.hypot(0.05, float(error)))
        assert found.hmmer_log_p / math.log(10) == pytest.approx(float(formula), abs=1e-3)
