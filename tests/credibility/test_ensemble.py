import math
import runpy
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from plain_ensembles import direct_distribution, distances, enumerate_ensemble, mutate, variation
from seqodds.boltzmann.credibility import fourier
from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.models.pairwise.ensemble import differences, ensemble, lattice
from seqodds.boltzmann.models.pairwise.ensemble.default_weights import default_weights
from seqodds.boltzmann.scoring import MODES, Scoring
from seqodds.errors import InputError, UsageError
from seqodds.io.sequences import read_sequences

DNA = Scoring.of("dna")
short = st.text("ACGTN", min_size=1, max_size=6)


def weighing(query, target, scoring, temperature, found):
    """What the oracles need to know of a result's ensemble."""
    default = None if temperature else default_weights(query, target, scoring, found.optimal.pairs.positions)
    return {"scoring": scoring, "temperature": temperature, "default": default}


def assert_direct_approach_agrees(query, target, scoring, temperature, found):
    for reference in set(found.references.values()):
        pairs = reference.pairs
        exact = direct_distribution(
            query, target, reference=pairs.positions, **weighing(query, target, scoring, temperature, found)
        )
        assert variation(reference.distribution, exact) <= reference.distribution.error + 1e-9 < 1e-6
        mean = len(pairs) + found.expected_pairs - 2 * pairs.posteriors.sum()
        assert mean == pytest.approx(exact @ np.arange(len(exact)), abs=1e-4)


@settings(max_examples=150)
@given(
    short,
    short,
    st.sampled_from(MODES),
    st.sampled_from([(12, 4), (0, 0), (0, 1.5), (3, 0)]),
    st.sampled_from([0.001, 0.3, 5, 1e4, None]),
)
def test_everything_agrees_with_enumeration(query, target, mode, gaps, temperature):
    gaps = gaps if temperature else (12, 4)
    scoring = Scoring.of("dna", gap_open=gaps[0], gap_extend=gaps[1], mode=mode)
    found = credibility(query, target, scoring, temperature=temperature, given=[(len(query) - 1, 0)], mask="none")
    codes = scoring.encode(query), scoring.encode(target)
    truth = enumerate_ensemble(*codes, **weighing(*codes, scoring, temperature, found))
    posteriors = np.zeros((len(query), len(target)))
    for pairs, probability in truth.items():
        for pair in pairs:
            posteriors[pair] += probability
    assert found.expected_pairs == pytest.approx(posteriors.sum(), abs=1e-9)
    assert np.array_equal(found.centroid.pairs.positions, np.argwhere(posteriors > 0.5 + 1e-9))
    assert np.array_equal(found.dots.positions, np.argwhere(posteriors > 0.01))
    for reference in found.references.values():
        exact = np.bincount(distances(truth, reference.pairs.positions), list(truth.values()))
        assert variation(reference.distribution, exact) <= reference.distribution.error + 1e-10 < 1e-6
        assert reference.pairs.posteriors == pytest.approx(posteriors[tuple(reference.pairs.positions.T)], abs=1e-9)


def hard_pairs():
    random = np.random.default_rng(5)
    a, b, c, d = random.integers(4, size=(4, 130), dtype=np.uint8)
    join = np.concatenate
    return {
        "related": (join([a, b]), mutate(join([a, b]), random)),
        "repeats": (np.tile(a[:23], 9), mutate(np.tile(a[:23], 13), random, 0.03)),
        "two alignments": (join([a, b]), join([b, c[:40], a])),
        "overtaken": (join([a[:100], b]), join([a[90:100], b, c[:50], a[:100]])),
        "unrelated": (join([a, b]), c),
        "long gap": (join([a[:80], b[:80]]), join([a[:80], c, d, b[:80]])),
        "read": (mutate(b[:30], random), join([a, c, d, b, c[::-1], a[::-1], b[:28]])),
        "one letter": (np.zeros(150, np.uint8), np.zeros(97, np.uint8)),
    }


@pytest.mark.parametrize("case", hard_pairs())
@pytest.mark.parametrize(
    ("mode", "temperature", "gap_extend"),
    [("local", None, 4), ("local", 0.05, 0.2), ("overlap", 9, 4), ("global", None, 4), ("semiglobal", 2, 0.5)],
)
def test_hard_pairs_agree_with_the_direct_approach(case, mode, temperature, gap_extend, monkeypatch):
    monkeypatch.setattr(fourier, "_SMALL_WORK", 0)
    query, target = hard_pairs()[case]
    scoring = Scoring.of("dna", mode=mode, gap_extend=gap_extend)
    far = np.column_stack([np.arange(20), len(target) - 20 + np.arange(20)])
    found = credibility(query, target, scoring, temperature=temperature, given=far, mask="none", threads=1)
    assert_direct_approach_agrees(query, target, scoring, temperature, found)


@pytest.mark.parametrize(("mode", "temperature"), [("local", None), ("semiglobal", None), ("local", 3)])
@pytest.mark.parametrize(("copies", "windowed"), [([700], True), ([0], True), ([300, 1400], False)])
def test_a_read_is_placed_in_a_window_unless_it_fits_elsewhere_too(mode, temperature, copies, windowed, monkeypatch):
    random, scoring = np.random.default_rng(6), Scoring.of("dna", mode=mode)
    read, genome = (random.integers(4, size=size, dtype=np.uint8) for size in (45, 1500))
    for place in copies:
        genome[place : place + 44] = np.delete(read, 20)
    lattices, build = [], ensemble.build_lattice
    monkeypatch.setattr(ensemble, "build_lattice", lambda *given: lattices.append(build(*given)) or lattices[-1])
    found = credibility(
        read, genome, scoring, temperature=temperature, given=[(5, 1000), (6, 1001)], samples=3, mask="none"
    )
    assert (lattices[-1].rows < len(genome)) == windowed
    assert_direct_approach_agrees(read, genome, scoring, temperature, found)
    assert all(np.mean(read[drawn[:, 0]] == genome[drawn[:, 1]]) > 0.8 for drawn in found.samples)


@pytest.mark.parametrize(("mode", "temperature"), [("local", None), ("semiglobal", 4)])
def test_over_a_long_unrelated_target_only_the_rows_near_a_reference_are_transformed(mode, temperature, monkeypatch):
    monkeypatch.setattr(ensemble, "_KEPT_CELLS", 0)
    monkeypatch.setattr(ensemble, "_PIECE_CELLS", 3000)
    query, target = (np.random.default_rng(size).integers(4, size=size, dtype=np.uint8) for size in (20, 7000))
    scoring, given = Scoring.of("dna", mode=mode), [(3, 10), (4, 11), (9, 6500)]
    found = credibility(query, target, scoring, temperature=temperature, given=given, mask="none")
    assert found.optimal.distribution.error > 3e-7  # as that way of working declares
    assert_direct_approach_agrees(query, target, scoring, temperature, found)


@pytest.mark.parametrize("mode", ["local", "global"])
def test_stopping_a_transform_early_stays_within_the_error_bound(mode, monkeypatch):
    random, scoring = np.random.default_rng(7), Scoring.of("dna", mode=mode)
    query = random.integers(4, size=1500, dtype=np.uint8)
    target, started, start = mutate(query, random, 0.25, 0.08), [], differences.Progress
    monkeypatch.setattr(differences, "Progress", lambda *given: started.append(start(*given)) or started[-1])
    found = credibility(query, target, scoring, threads=1).optimal.distribution
    assert np.concatenate([progress.live for progress in started]).mean() < 0.5
    monkeypatch.setattr(ensemble, "_LONG_COLUMNS", 10**6)
    assert variation(found, credibility(query, target, scoring).optimal.distribution.dense(3000)) < found.error / 2


@pytest.mark.parametrize("case", ["two alignments", "unrelated", "read"])
def test_large_tiles_a_band_in_pieces_and_threads_change_nothing(case, monkeypatch):
    query, target = hard_pairs()[case]
    usual = credibility(query, target, DNA, samples=50, threads=1)
    monkeypatch.setattr(fourier, "_SMALL_WORK", 0)
    one, three = (credibility(query, target, DNA, threads=threads).optimal.distribution for threads in (1, 3))
    assert np.array_equal(one.probabilities, three.probabilities)
    monkeypatch.setattr(ensemble, "_KEPT_CELLS", 0)
    monkeypatch.setattr(ensemble, "_PIECE_CELLS", 100)
    for shape in ((16, 16), (256, 512)):
        monkeypatch.setattr(lattice, "_tile_shape", lambda *_, shape=shape: shape)
        found = credibility(query, target, DNA).optimal.distribution
        assert variation(found, usual.optimal.distribution.dense(1000)) < 1e-6


@pytest.mark.parametrize("mode", MODES)
def test_samples_follow_the_ensemble(mode):
    scoring = Scoring.of("dna", gap_open=2, gap_extend=1, mode=mode)
    truth = enumerate_ensemble(scoring.encode("ACG"), scoring.encode("AGGC"), scoring, 6)
    drawn = credibility("ACG", "AGGC", scoring, temperature=6, samples=10_000).samples
    counts = Counter(tuple(map(tuple, pairs.tolist())) for pairs in drawn)
    assert stats.chisquare([counts[pairs] for pairs in truth], 10_000 * np.array(list(truth.values()))).pvalue > 1e-3


@pytest.mark.parametrize("case", ["related", "two alignments", "long gap"])
def test_the_sampling_approach_agrees(case, monkeypatch):
    monkeypatch.setattr(ensemble, "_PIECE_CELLS", 1000)
    monkeypatch.setattr(ensemble, "_KEPT_CELLS", 0 if case == "long gap" else 10**6)
    found = credibility(*hard_pairs()[case], Scoring.of("dna", gap_extend=1), temperature=3, samples=1500)
    sampled = np.bincount(distances(found.samples, found.optimal.pairs.positions)) / 1500
    assert np.abs(np.cumsum(sampled - found.optimal.distribution.dense(len(sampled)))).max() < 0.045


def test_the_published_method_agrees(shared):
    plain = runpy.run_path(str(shared / "bench/plain_credibility.py"))["difference_distribution"]
    scoring = Scoring.of("protein")
    records = read_sequences(shared / "data/alignment/proteins/pair1_GSTM1_MOUSE_GSTT1_DROME.fa")
    query, target = (scoring.encode(record.letters) for record in records)
    found = credibility(query, target, scoring, temperature=2.7).optimal
    exact = plain(scoring.matrix[np.ix_(query, target)], found.pairs.positions, 11, 1, 2.7)
    assert variation(found.distribution, exact) < 1e-6


def test_weights_far_past_the_range_of_doubles():
    # With free gaps, every choice of k letters from each run of A weighs exp(5k / T).
    letters, temperature = 200, 1.0
    scoring = Scoring.of("dna", gap_open=0, gap_extend=0)
    found = credibility("A" * letters, "A" * letters, scoring, temperature=temperature, given=[])
    logs = np.array([2 * math.log(math.comb(letters, k)) + 5 * k / temperature for k in range(letters + 1)])
    assert logs.max() > 1000
    weights = np.exp(logs - logs.max())
    assert variation(found.references["given"].distribution, weights / weights.sum()) < 1e-6


def test_a_high_level_tightens_the_error():
    query, target = hard_pairs()["related"]
    found = credibility(query, target, DNA, temperature=5, levels=[1 - 1e-7]).optimal
    exact = direct_distribution(query, target, DNA, 5, found.pairs.positions)
    assert found.distribution.error < 1e-9
    assert found.limit(1 - 1e-7) == np.searchsorted(np.cumsum(exact), 1 - 1e-7)


def test_nothing_in_common():
    found = credibility("AAAA", "CCCC", DNA, temperature=0.01)
    assert (len(found.optimal.pairs), len(found.centroid.pairs)) == (0, 0)
    assert (found.centroid.limit(), found.centroid.relative_limit()) == (0, 0)


def test_refusals():
    with pytest.raises(InputError, match="past the limit"):
        credibility("A" * 70_000, "A" * 70_000, DNA)
    with pytest.raises(InputError, match="empty"):
        credibility("", "ACGT", DNA)
    with pytest.raises(InputError, match="rise along both"):
        credibility("ACGT", "ACGT", DNA, given=[(1, 1), (2, 0)])
    with pytest.raises(UsageError, match="must be at least"):
        credibility("ACGT", "ACGT", DNA, temperature=0)
