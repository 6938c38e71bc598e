"""Folding, the ensemble and the shuffles, against ViennaRNA and enumeration."""

import re
from collections import Counter
from itertools import pairwise, permutations

import numpy as np
import pytest
import RNA
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import chisquare

from seqodds.boltzmann.credibility.fourier import difference_distribution
from seqodds.boltzmann.models.rna import ensemble, turner2004
from seqodds.boltzmann.models.rna.ensemble import Ensemble
from seqodds.boltzmann.models.rna.folding import least_energies, optimal_structure
from seqodds.boltzmann.models.rna.shuffles import Shuffles
from seqodds.boltzmann.models.rna.weighting import CALIBRATED, PHYSICAL_TEMPERATURE, Weighting
from seqodds.io.letters import base_codes

PHYSICAL = Weighting(PHYSICAL_TEMPERATURE)
FORKED = "GGGCGAAAGCGCUUCGACCCGA"  # short enough to enumerate, with multiloops and both motifs


def codes(letters):
    return base_codes(letters.encode())


def random_rna(seed, length, letters="ACGU"):
    return "".join(np.random.default_rng(seed).choice(list(letters), length))


def brackets(length, pairs):
    marks = np.full(length, ".")
    marks[pairs[:, 0]], marks[pairs[:, 1]] = "(", ")"
    return "".join(marks)


rnas = st.builds(
    random_rna, st.integers(0, 999), st.integers(1, 100), st.sampled_from(["ACGU", "ACGU" * 3 + "N", "GCU"])
)


def assert_folds_as_vienna_does(letters):
    energy, pairs = optimal_structure(codes(letters))
    vienna = RNA.fold_compound(letters)
    assert energy == round(100 * vienna.mfe()[1]) == round(100 * vienna.eval_structure(brackets(len(letters), pairs)))
    assert least_energies(codes(letters)[None]) == [energy]


@given(rnas)
@example("GGGG" + "A" * 47 + "CCCC")
@example("GGGGGGGG" + "A" * 30 + "GCGCGGAAACGCGCCCCCCCCC")
@example("GGGGGGGG" + "A" * 31 + "GCGCGGAAACGCGCCCCCCCCC")
@example("GC" * 125)  # past 16 bits
def test_the_optimum_is_viennas(letters):
    assert_folds_as_vienna_does(letters)


def test_special_hairpins_are_viennas():
    for loop in turner2004.SPECIAL_HAIRPINS:
        assert_folds_as_vienna_does(f"GGGG{loop}CCCC")


def test_small_loops_of_every_kind_are_viennas():
    rng = np.random.default_rng(1)
    for seed in range(600):
        (a, b), (c, d) = rng.choice(turner2004.PAIRS, 2)
        left, right = (random_rna([seed, side], rng.integers(5), "ACGUACGUN") for side in (0, 1))
        assert_folds_as_vienna_does(f"GGGC{a}{left}{c}GCCGAAAGGC{d}{right}{b}GCCC")


def test_a_batch_is_folded_as_its_members_are():
    batch = [random_rna(seed, 65) for seed in range(40)]
    expected = [round(100 * RNA.fold(letters)[1]) for letters in batch]
    assert least_energies(np.array([codes(letters) for letters in batch])).tolist() == expected


@given(rnas)
@example("UGGGGAAACCCC")  # a dangle of 0
@example("GGGG" + "A" * 47 + "CCCC")
def test_the_ensemble_is_viennas(letters):
    vienna, ours = RNA.fold_compound(letters), Ensemble(codes(letters), PHYSICAL)
    assert ours.energy == pytest.approx(vienna.pf()[1], abs=1e-4)
    pairs, probabilities = ours.pairs(), np.zeros((len(letters), len(letters)))
    probabilities[tuple(pairs.positions.T)] = pairs.posteriors
    assert np.abs(probabilities - np.array(vienna.bpp())[1:, 1:]).max() < 1e-5


def structures(letters, i, j):
    if j - i < 4:
        yield ()
        return
    yield from structures(letters, i + 1, j)
    for k in range(i + 4, j + 1):
        if letters[i] + letters[k] in turner2004.PAIRS:
            for inside in structures(letters, i + 1, k - 1):
                yield from (((i, k), *inside, *rest) for rest in structures(letters, k + 1, j))


def enumerated(letters, weighting):
    vienna, weights = RNA.fold_compound(letters), {}
    for pairs in structures(letters, 0, len(letters) - 1):
        text = brackets(len(letters), np.array(pairs, int).reshape(-1, 2))
        stacks = sum((i + 1, j - 1) in pairs for i, j in pairs)
        loops = [letters[found.start() + 1 : found.end() - 1] for found in re.finditer(r"\(\.+\)", text)]
        motifs = sum(bool(re.fullmatch("G.[AG]A|U.[CG][AG]A..", loop)) for loop in loops)
        factor = weighting.stack**stacks * weighting.motif**motifs
        weights[pairs] = factor * np.exp(-round(vienna.eval_structure(text), 2) / weighting.temperature)
    return list(weights), np.array(list(weights.values())) / sum(weights.values())


@pytest.mark.parametrize("weighting", [PHYSICAL, CALIBRATED, Weighting(8.0)])
def test_distances_equal_enumeration(weighting):
    every, probabilities = enumerated(FORKED, weighting)
    found = Ensemble(codes(FORKED), weighting)
    for reference in (optimal_structure(codes(FORKED))[1], np.empty((0, 2), int), np.array([[0, 9], [5, 6], [7, 20]])):
        distances = [len(set(pairs) ^ set(map(tuple, reference.tolist()))) for pairs in every]
        distribution = difference_distribution(found.differences(reference))
        assert distribution.dense(30) == pytest.approx(np.bincount(distances, probabilities, 30), abs=1e-11)


def test_samples_follow_the_enumerated_weights():
    hot, draws = Weighting(8.0), 20_000
    every, probabilities = enumerated(FORKED, hot)
    samples = Ensemble(codes(FORKED), hot).samples(draws, np.random.default_rng(1))
    counts = Counter(tuple(map(tuple, pairs.tolist())) for pairs in samples)
    assert chisquare([counts[pairs] for pairs in every], draws * probabilities).pvalue > 0.001


def test_leaving_out_high_angles_changes_nothing(monkeypatch):
    long = codes(random_rna(3, 300))
    found, reference = Ensemble(long, Weighting(1.6)), optimal_structure(long)[1]
    quick = found.differences(reference)
    monkeypatch.setattr(ensemble, "_SHORTEST_TO_PROBE", 301)
    whole = found.differences(reference)
    assert quick.cells < 0.7 * whole.cells
    assert difference_distribution(quick).dense(300) == pytest.approx(
        difference_distribution(whole).dense(300), abs=1e-10
    )


def test_a_very_uneven_sequence_stays_in_range():
    letters = "A" * 250 + "G" * 250 + "AAAA" + "C" * 250
    found = Ensemble(codes(letters), Weighting(0.3))
    assert found.energy == pytest.approx(optimal_structure(codes(letters))[0] / 100, abs=1)
    assert found.pairs().posteriors.sum() == pytest.approx(250, abs=1)


def every_shuffle(letters):
    def steps(text):
        return Counter(pairwise(text))

    middles = set(permutations(letters[1:-1]))
    return [text for middle in middles if steps(text := letters[0] + "".join(middle) + letters[-1]) == steps(letters)]


def assert_uniform(drawn, letters):
    counts = Counter(row.tobytes() for row in drawn)
    assert counts.keys() == {codes(shuffle).tobytes() for shuffle in every_shuffle(letters)}
    assert len(counts) == 1 or chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("letters", ["AACAGCCGAU", "ACANCAACNA", "AAAACCCG", "GC"])
def test_shuffles_are_uniform_and_moves_lead_to_that(letters):
    null, rng = Shuffles.of(codes(letters)), np.random.default_rng(2)
    assert_uniform(null.draw_null(3000, rng), letters)
    walkers = np.tile(codes(letters), (1500, 1))
    for _ in range(40):
        walkers = null.move(walkers, np.zeros(len(walkers)), 0, rng)[0]
    assert_uniform(walkers, letters)


def test_moves_keep_to_their_level_and_report_true_scores():
    null, rng = Shuffles.of(codes(random_rna(4, 60))), np.random.default_rng(5)
    drawn = null.draw_null(100, rng)
    scores = null.score(drawn)
    kept = scores >= np.median(scores)
    moved, found, _ = null.move(drawn[kept], scores[kept], np.median(scores), rng)
    assert found.min() >= np.median(scores)
    assert np.array_equal(found, null.score(moved))
    assert np.mean(found != scores[kept]) > 0.5
