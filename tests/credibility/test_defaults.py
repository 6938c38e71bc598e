import numpy as np
import pytest

from homologues import Homologues, appraise, are_true, evolved, family_pairs, flanked, shared_domain, summarise
from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.models.pairwise.ensemble.default_weights import substitution_models
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import UsageError

DNA = Scoring.of("dna")
SCHEMES = [
    {"alphabet": "protein"},
    {"alphabet": "dna"},
    {"matrix": "PAM30", "gap_open": 9, "gap_extend": 1},
    {"match": 1, "mismatch": -3, "gap_open": 5, "gap_extend": 2},
]


@pytest.mark.parametrize(
    ("scheme", "shares"), [*((scheme, None) for scheme in SCHEMES), (SCHEMES[1], [0.4, 0.1, 0.1, 0.4])]
)
def test_the_ensemble_keeps_out_of_unrelated_flanks(scheme, shares):
    random, scoring = np.random.default_rng(1), Scoring.of(**scheme)
    pairs = [shared_domain(shares or scoring.background, random) for _ in range(15)]
    true = np.concatenate([are_true(credibility(*pair[:2], scoring).centroid.pairs, pair.truth) for pair in pairs])
    assert true.sum() > 15 * 97
    assert (~true).sum() <= 15 * 5


def summary(pairs, scoring):
    return summarise([appraise(credibility(*pair[:2], scoring).centroid, pair, scoring.mode) for pair in pairs])


@pytest.mark.parametrize("mode", ["local", "global"])
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_limits_hold_on_simulated_relatives(scheme, mode):
    random, scoring = np.random.default_rng(2), Scoring.of(**scheme, mode=mode)
    found = summary([evolved(scoring.alphabet, random, 120) for _ in range(80)], scoring)
    assert found["held"] >= 0.88
    assert found["posterior"] == pytest.approx(found["accuracy"], abs=0.03)


@pytest.mark.parametrize("mode", ["local", "semiglobal", "global"])
def test_limits_hold_structural_alignments(shared, mode):
    found = summary(family_pairs(shared, 6), Scoring.of("protein", mode=mode))
    assert found["held"] >= 0.88
    assert found["posterior"] == pytest.approx(found["accuracy"], abs=0.035)


def test_a_masked_repeat_draws_no_alignment_to_itself():
    random = np.random.default_rng(5)
    query, target = (np.insert(random.integers(4, size=200, dtype=np.uint8), 100, [0, 1] * 40) for _ in range(2))
    assert credibility(query, target, DNA, mask="none").expected_pairs > 70
    assert not len(credibility(query, target, DNA).centroid.pairs)


def test_gaps_are_learned_from_the_pair():
    random, scoring = np.random.default_rng(6), Scoring.of("dna", mode="global")
    noisy_reads = []
    for letters in random.integers(4, size=(60, 200), dtype=np.uint8):
        kept = np.flatnonzero(random.random(200) > 0.08)
        noisy_reads.append(Homologues(letters, letters[kept], np.column_stack([kept, np.arange(len(kept))])))
    assert summary(noisy_reads, scoring)["held"] >= 0.88


def test_a_long_overhang_does_not_upset_a_global_alignment():
    random = np.random.default_rng(4)
    pair = flanked(shared_domain(DNA.background, random, 60, 0), DNA.background, random, 0, 500)
    centroid = credibility(*pair[:2], Scoring.of("dna", mode="global")).centroid
    assert are_true(centroid.pairs, pair.truth).sum() >= 58


def test_the_substitution_models_agree_with_a_closed_form():
    models = substitution_models(Scoring.of(match=1, mismatch=-1))
    identity = 1 / (1 + 3 * np.exp(-2 / models.temperatures))
    entropies = identity * np.log2(4 * identity) + (1 - identity) * np.log2(4 / 3 * (1 - identity))
    assert models.entropies == pytest.approx(entropies)
    assert models.divergences == pytest.approx(2 * (1 - identity))


def test_the_unit_of_the_scores_does_not_matter():
    query, target = evolved("dna", np.random.default_rng(3))[:2]
    scaled = Scoring.of(match=0.05, mismatch=-0.04, gap_open=0.12, gap_extend=0.04)
    usual, small = credibility(query, target, DNA), credibility(query, target, scaled)
    assert small.temperature == pytest.approx(usual.temperature / 100)
    assert small.centroid.pairs.posteriors == pytest.approx(usual.centroid.pairs.posteriors, abs=1e-3)


def test_a_scheme_that_forbids_gaps_is_believed():
    left, right = "ACGTTGCAAGGCTTAACCGGATATCGCGTAGC", "TTGACCATGGCAAGTCGATCGGATT"
    assert len(credibility(left + right, left + "CCC" + right, DNA).centroid.pairs) > 50
    ungapped = credibility(left + right, left + "CCC" + right, Scoring.of("dna", gap_open=1000)).centroid
    assert np.ptp(np.diff(ungapped.pairs.positions)) == 0


@pytest.mark.parametrize("options", [{"match": 0, "mismatch": -1}, {"match": 1, "mismatch": 0}, {"gap_extend": 0}])
def test_odd_schemes_have_a_default_too(options):
    letters = "ACGTTGCAAGGCTTAACCGGATATCGCGTAGC"
    assert len(credibility(letters, letters, Scoring.of("dna", mode="global", **options)).centroid.pairs) == 32


def test_scores_that_are_all_equal_ask_for_a_temperature(tmp_path):
    (tmp_path / "flat").write_text("A C G T\n" + "".join(f"{letter} 1 1 1 1\n" for letter in "ACGT"))
    with pytest.raises(UsageError, match="give temperature="):
        credibility("ACGT", "ACGT", Scoring.of(matrix=tmp_path / "flat"))
