"""The kernels against enumeration and pyhmmer."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO

from made_up_profiles import as_text, calibrated, made_up_profile, with_domains
from plain_profiles import bit_scores, paths, posterior, pyhmmer_scores
from seqodds.boltzmann.models.profile.hmmer_file import read_profiles
from seqodds.boltzmann.models.profile.plan7 import LN2, configure
from seqodds.boltzmann.models.profile.random_targets import RandomTargets
from seqodds.boltzmann.models.profile.sweep import Sweep, bit_score
from seqodds.boltzmann.profiles.credibility import profile_credibility
from seqodds.errors import InputError
from seqodds.io.letters import encode
from seqodds.io.sequences import read_sequences

TINY = [(1, 4, "dna"), (2, 1, "protein"), (3, 5, "protein"), (4, 4, "dna"), (5, 3, "protein")]


def tiny(columns, length, alphabet):
    profile = made_up_profile(columns, alphabet, seed=columns, gaps=0.2)
    return profile, profile.emissions.argmax(axis=1)[np.arange(length) * 2 % columns].astype(np.uint8)


@pytest.mark.parametrize("shape", TINY)
def test_scores_equal_enumeration(shape):
    profile, letters = tiny(*shape)
    for statistic, bits in bit_scores(profile, letters).items():
        assert bit_score(profile, letters, statistic) == pytest.approx(bits, abs=1e-5)


@pytest.mark.parametrize("shape", TINY)
def test_credibility_equals_enumeration(shape):
    profile, letters = tiny(*shape)
    chances, result = posterior(profile, letters), profile_credibility(profile, letters)
    assert result.expected_pairs == pytest.approx(sum(len(pairs) * chance for pairs, chance in chances.items()))
    for pair, found in zip(result.dots.positions.tolist(), result.dots.posteriors, strict=True):
        assert found == pytest.approx(sum(chance for pairs, chance in chances.items() if tuple(pair) in pairs))
    best = max(paths(profile, letters), key=lambda path: path[1])[1]
    optimal = tuple(map(tuple, result.optimal.pairs.positions.tolist()))
    assert max(weight for pairs, weight in paths(profile, letters) if pairs == optimal) == pytest.approx(best)
    for reference in result.references.values():
        own, expected = set(map(tuple, reference.pairs.positions.tolist())), np.zeros(2 * len(letters) + 1)
        np.add.at(expected, [len(pairs ^ own) for pairs in chances], list(chances.values()))
        assert reference.distribution.dense(len(expected)) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("alphabet", "odd"), [("protein", "BZJXUO*"), ("dna", "NRYSWKMBDHVU")])
def test_forward_equals_pyhmmer_up_to_thousands_of_bits(tmp_path, alphabet, odd):
    path, rng = tmp_path / "profile.hmm", np.random.default_rng(0)
    path.write_text(as_text(calibrated(made_up_profile(150, alphabet, spread=0.1))))
    (profile,) = read_profiles(path)
    texts = [with_domains(profile, domains, 20, rng) for domains in (1, 2, 40)]
    texts.append(texts[0][:24] + odd + texts[0][24 + len(odd) :])
    theirs = pyhmmer_scores(path, texts)
    assert theirs[2] > 2000
    for place, text in enumerate(texts):
        assert bit_score(profile, encode(text, alphabet)) == pytest.approx(theirs[place], abs=0.01)


@pytest.mark.parametrize("name", ["fn3", "Pkinase", "globins4", "MADE1"])
def test_real_profiles_score_as_in_pyhmmer(shared, name):
    folder = Path(shared, "data/alignment")
    (profile,) = read_profiles(path := folder / f"profiles/{name}.hmm")
    texts = [with_domains(profile, 3, 50, np.random.default_rng(0))]
    if profile.alphabet == "protein":
        records = read_sequences(folder / "proteins/titin_hum.aa") + read_sequences(folder / "profiles/globins45.fa")
        texts += [str(SeqIO.read(folder / "profiles/7LESS_DROME", "swiss").seq), *(r.letters.decode() for r in records)]
    theirs = pyhmmer_scores(path, texts if name == "globins4" else texts[:3])
    assert 0 in theirs
    for place, bits in theirs.items():
        assert bit_score(profile, encode(texts[place], profile.alphabet)) == pytest.approx(bits, abs=0.01)


def test_a_score_does_not_depend_on_its_lane_or_neighbours():
    profile, rng = made_up_profile(37, spread=0.05), np.random.default_rng(0)
    rows = np.array([encode(with_domains(profile, n % 7, 10, rng).ljust(300, "A")[:300], "protein") for n in range(35)])
    sweep = Sweep(configure(profile, 300))
    assert sweep(rows).tolist() == [sweep(row[None])[0] for row in rows]


def test_cold_weights_are_summed_in_double_precision():
    profile, letters = tiny(4, 4, "dna")
    sweep = Sweep(configure(profile, 4, "viterbi").to_power(20), best=True)
    assert sweep.dtype is np.float64
    assert sweep(letters[None])[0] / LN2 / 20 == pytest.approx(bit_scores(profile, letters)["viterbi"])


@pytest.mark.parametrize("parameters", [(LN2, 0, 0, 0, 0), (1.2, 3, -0.3, 1.5, 0.3)])
def test_a_proposal_draws_as_it_weighs(parameters):
    shares, count = np.array([0.5, 0.2, 0.3]), 200_000
    proposal = RandomTargets(made_up_profile(4, "dna", gaps=0.2), 5, shares).tilt(np.array(parameters))
    draws = proposal.draw(count, np.random.default_rng(0))[0]
    seen = np.bincount(draws.letters @ 3 ** np.arange(4, -1, -1), minlength=3**5)
    draws.written = np.array(list(itertools.product(range(3), repeat=5)), np.uint8)
    chances = shares[draws.written].prod(axis=1) * np.exp(proposal.log_forward(draws) - proposal.log_total)
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert ((seen - count * chances) ** 2 / (count * chances)).sum() < 3**5 + 4 * math.sqrt(2 * 3**5)


def test_many_domains_keep_their_distribution_and_their_best_path():
    profile = made_up_profile(60, spread=0.05, gaps=0.08)
    letters = encode(with_domains(profile, 25, 10, np.random.default_rng(0)), "protein")
    result = profile_credibility(profile, letters)
    assert result.score > 1500
    for found in result.references.values():
        mean = result.expected_pairs + len(found.pairs) - 2 * found.pairs.posteriors.sum()
        assert found.distribution.mean == pytest.approx(mean, abs=1e-3)
    cold = profile_credibility(profile, letters, temperature=0.1)
    assert np.array_equal(cold.optimal.pairs.positions, result.optimal.pairs.positions)
    assert cold.optimal.pairs.posteriors.mean() > 0.98
    with pytest.raises(InputError, match="too low"):
        profile_credibility(profile, letters, temperature=0.001)
