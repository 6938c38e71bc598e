import numpy as np
import pytest

from plain_barcodes import enumerated_posteriors, noisy_odds
from seqodds.calls import odds
from seqodds.calls.barcodes import search_kernels
from seqodds.calls.barcodes.assigner import Assigner, Sample
from seqodds.calls.barcodes.decoys import decoy_false_rate
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search import LeaveOneOut, Prior


def random_codes(rng, count, cycles):
    return np.unique(rng.integers(4, size=(count, cycles), dtype=np.uint8), axis=0)


def assigned(codes, coded, **options):
    assigner = Assigner(codes, Sample(coded, np.arange(len(coded))), **options)
    return assigner, assigner.assign(coded, np.arange(len(coded)))


def screen(rng, codes, reads, unlisted, spread=1.0):
    """Coded odds, and each read's barcode or -1."""
    abundances = rng.lognormal(0, spread, len(codes))
    truth = np.where(rng.random(reads) < unlisted, -1, rng.choice(len(codes), reads, p=abundances / abundances.sum()))
    bases = np.where(truth[:, None] < 0, rng.integers(4, size=(reads, codes.shape[1])), codes[truth])
    return noisy_odds(bases, rng.uniform(1.5, 4.5, reads), rng), truth


def combinatorial(rng):
    first, second = random_codes(rng, 40, 5), random_codes(rng, 40, 5)
    return np.array([[*a, 1, 2, 3, *b] for a in first for b in second], np.uint8)


def of_mixed_lengths(rng):
    codes = random_codes(rng, 1500, 10)
    codes[np.arange(10) >= rng.integers(6, 11, (len(codes), 1))] = ANY_BASE
    return np.unique(codes, axis=0)


@pytest.mark.parametrize("draw", [lambda rng: random_codes(rng, 2000, 9), combinatorial, of_mixed_lengths])
def test_the_search_keeps_its_bounds_against_enumeration(draw):
    rng = np.random.default_rng(1)
    codes = draw(rng)
    weights = rng.lognormal(0, 1, len(codes))
    prior, outside = Prior(codes, np.ones(len(codes)), 0.8 * weights / weights.sum()), rng.uniform(0.1, 0.3, 500)
    coded = noisy_odds(codes[rng.integers(len(codes), size=500)] % 4, rng.uniform(0.5, 5, 500), rng)
    coded[rng.random(coded.shape[:2]) < 0.05] = 0
    exact = enumerated_posteriors(prior, coded, outside)
    found, _, posteriors, *_ = prior.search(coded, outside, LeaveOneOut.none(500), np.ones(len(codes)), 0.5)

    sure = posteriors[:, 0] >= 0.5
    assert 100 < sure.sum() < 450
    assert (found[sure, 0] == exact.argmax(axis=1)[sure]).all()
    error = np.abs(posteriors[:, 0] - exact.max(axis=1))
    assert (error <= np.maximum(1 - posteriors[:, 0], search_kernels.MOST_LEFT_OUT))[sure].all()
    assert error[posteriors[:, 0] > 0.9].max() < 0.01
    assert error.mean() < 0.01
    has_rival = sure & (np.sort(exact)[:, -2] > np.maximum(0.2 * (1 - exact.max(axis=1)), 1e-3))
    assert has_rival.sum() > 20
    assert (found[has_rival, 1] == np.argsort(exact)[has_rival, -2]).all()


@pytest.mark.parametrize(("barcodes", "cycles", "unlisted"), [(3000, 9, 0.3), (40, 5, 0.5), (20_000, 11, 0.05)])
def test_probabilities_and_the_unlisted_share_are_true(barcodes, cycles, unlisted):
    rng = np.random.default_rng(2)
    codes = random_codes(rng, barcodes, cycles)
    coded, truth = screen(rng, codes, 12_000, unlisted)
    assigner, found = assigned(codes, coded)
    assert assigner.no_library_share == pytest.approx(unlisted, abs=0.03)
    for low, high in [(0.2, 0.6), (0.6, 0.9), (0.9, 0.99), (0.99, 1)]:
        inside = (found.probability > low) & (found.probability <= high)
        expected, wrong = (1 - found.probability[inside]).sum(), (found.candidate != truth)[inside].sum()
        assert abs(wrong - expected) <= 0.1 * expected + 3 * np.sqrt(expected) + 1


def test_probabilities_stay_true_when_nine_spots_in_ten_are_junk():
    """Junk is faint and favours one channel, and the caller took it for signal."""
    rng = np.random.default_rng(9)
    codes = random_codes(rng, 10_000, 10)
    truth = np.r_[rng.integers(len(codes), size=1500), np.full(13_500, -1)]
    junk = rng.choice(4, (13_500, 10), p=[0.2, 0.2, 0.4, 0.2])
    signal = np.r_[rng.uniform(2, 5, 1500), rng.uniform(0.5, 3, 13_500)]
    _, found = assigned(codes, noisy_odds(np.r_[codes[truth[:1500]], junk], signal, rng))
    sure = found.barcode >= 0
    assert (found.barcode == truth)[sure].sum() > 900
    assert (found.barcode != truth)[sure].sum() < 1.5 * (1 - found.probability[sure]).sum() + 3


def test_decoys_estimate_the_false_assignments():
    rng = np.random.default_rng(3)
    codes = random_codes(rng, 3000, 9)
    coded, truth = screen(rng, codes, 15_000, 0.3)
    assigner, found = assigned(codes, coded, min_probability=0.8)
    false_rate = (found.barcode != truth)[found.barcode >= 0].mean()
    assert false_rate > 0.005
    assert 0.5 < decoy_false_rate(assigner) / false_rate < 1.5


@pytest.mark.parametrize("reads", [1, 30, 3000])
def test_the_wrong_library_gets_almost_no_reads(reads):
    rng = np.random.default_rng(4)
    codes = random_codes(rng, 500, 8)
    _, found = assigned(codes, screen(rng, codes, reads, 1.0)[0])
    assert (found.barcode >= 0).sum() <= reads / 1000


def test_an_unlisted_clone_does_not_lend_its_reads_to_the_barcode_beside_it():
    rng = np.random.default_rng(5)
    codes = random_codes(rng, 500, 14)
    clone = np.tile(codes[0], (300, 1))
    clone[:, 6] ^= 1
    coded = np.concatenate([noisy_odds(clone, 3.5, rng), screen(rng, codes, 2000, 0)[0]])
    assigner, found = assigned(codes, coded)
    assert (found.barcode[:300] >= 0).sum() <= 3
    assert assigner.no_library_share == pytest.approx(300 / 2300, abs=0.02)
    assert (found.barcode[300:] >= 0).mean() > 0.7


def test_a_read_does_not_vouch_for_itself():
    rng = np.random.default_rng(6)
    codes = rng.permutation(random_codes(rng, 5000, 8))
    bases = codes[[*rng.integers(50, size=500), *range(100, 120)]]
    coded = odds.encode(np.eye(4)[bases] + 1e-4)
    assigner, found = assigned(codes, coded)
    unseen = assigner.assign(odds.encode(np.eye(4)[codes[200:220]] + 1e-4), 1000 + np.arange(20))
    assert np.median(1 - found.probability[500:]) == pytest.approx(np.median(1 - unseen.probability), rel=0.2)
    assert found.probability[:500].min() > found.probability[500:].max()


def test_barcodes_that_the_cycles_cannot_tell_apart_are_never_assigned():
    codes = np.array([[0, 1, 2, 3, 0, 1], [0, 1, 2, 3, 0, 1], [3, 3, 2, 1, 0, 0], [3, 3, 2, 1, 0, 2]], np.uint8)
    coded = odds.encode(np.eye(4)[codes[[0] * 20 + [2, 3] * 10 + [2]]] + 1e-5)
    coded[-1, -1] = 0  # an N
    _, found = assigned(codes, coded, min_probability=0.3)
    assert found.barcode[:22].tolist() == [-1] * 20 + [2, 3]
    for read, pair in [(0, {0, 1}), (-1, {2, 3})]:
        assert {found.candidate[read], found.runner_up[read]} == pair
        assert [found.probability[read], found.runner_up_probability[read]] == pytest.approx([0.5, 0.5], abs=0.01)


def test_empty_spots_do_not_go_to_a_barcode_that_nearly_all_reads_show():
    rng = np.random.default_rng(8)
    codes = random_codes(rng, 30, 9)
    _, found = assigned(codes, noisy_odds(codes[[0] * 600], [5] * 500 + [0.1] * 50 + [0] * 50, rng))
    assert found.barcode.tolist() == [0] * 500 + [-1] * 100


def test_a_held_out_base_comes_from_the_other_cycles():
    rng = np.random.default_rng(7)
    codes = random_codes(rng, 30, 12)
    bases = codes[rng.integers(len(codes), size=200)]
    miscalled = bases.copy()
    miscalled[0, 3] ^= 2
    coded = odds.encode(np.eye(4)[miscalled] + 1e-6)
    truth, _ = assigned(codes, coded)[0].held_out_bases(coded, np.arange(200))
    assert truth[0, 3] == bases[0, 3]
    assert (truth[1:] == bases[1:]).all()
