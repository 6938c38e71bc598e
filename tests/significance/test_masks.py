"""Masks, strands and frames: the model of repeats against a plain twin, and what users see of them."""

import csv
import re

import numpy as np
import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import Seq

import seqodds
from made_up_profiles import made_up_profile, member, unrelated
from seqodds.boltzmann.masking import repeats
from seqodds.boltzmann.masking.repeat_kernels import background_posteriors
from seqodds.boltzmann.models.profile.best_hit import locate_best_hit
from seqodds.boltzmann.profiles.credibility import profile_credibility
from seqodds.errors import InputError, UsageError
from seqodds.io.letters import background, decode, encode
from seqodds.io.sequences import Record
from seqodds.io.translation import translate

ROUGH = {"precision": 0.2, "threads": 1}


def random_letters(alphabet, *lengths, seed=1):
    rng = np.random.default_rng(seed)
    return [unrelated(alphabet, length, rng) for length in lengths]


def turned(dna):
    return str(Seq(dna).reverse_complement())


def coding(protein):
    return "".join(unambiguous_dna_by_id[1].back_table[letter] for letter in protein)


def cells(row):
    return dict(zip(row.columns(), row.cells(), strict=True))


def plain_posteriors(codes, frequencies, model):
    """Forward and backward with a whole matrix of transitions. State 0 is the background, and the last is biased."""
    periods = (model.longest_periods[:, None] - np.arange(16)).ravel()
    fidelities, entries = model.fidelities.repeat(16), np.append(model.entries, model.bias_entry)
    steps = np.diag(np.full(len(entries) + 1, 1 - model.leave))
    steps[0], steps[1:, 0] = [1 - entries.sum(), *entries], model.leave
    odds = []
    for i, letter in enumerate(codes):
        copies = np.array([i >= period and codes[i - period] == letter for period in periods])
        weights = np.exp(-np.arange(i)[::-1] / model.bias_memory)
        biased = weights @ (codes[:i] == letter) / frequencies[letter] + model.bias_prior
        tandem = 1 - fidelities + fidelities * copies / frequencies[letter]
        odds.append([1, *tandem, biased / (weights.sum() + model.bias_prior)])
    forward, backward = [steps[0] * odds[0]], [np.ones(len(steps))]
    for i in range(1, len(codes)):
        forward.append(forward[-1] @ steps * odds[i])
        backward.append(steps @ (backward[-1] * odds[-i]))
    return (np.array(forward) * backward[::-1])[:, 0] / forward[-1].sum(), np.log(forward[-1].sum())


@pytest.mark.parametrize("alphabet", ["dna", "protein"])
def test_posteriors_equal_the_plain_twins(alphabet):
    left, unit, right = random_letters(alphabet, 200, 21, 150)
    codes = encode(left + "CA" * 25 + right + unit * 4 + "AAGAAAGAAGGAAAAGAGAA", alphabet)
    frequencies, found = background(alphabet).clip(0.002), np.empty(len(codes), np.float32)
    log_odds = background_posteriors(codes, frequencies, repeats.MODELS[alphabet], found)
    expected, expected_log_odds = plain_posteriors(codes, frequencies, repeats.MODELS[alphabet])
    assert found == pytest.approx(expected, abs=1e-3)
    assert log_odds == pytest.approx(expected_log_odds, abs=1e-2)


def test_repeats_are_found_but_not_a_bias_of_the_whole(monkeypatch):
    def found(letters):
        return repeats.find_repeats(encode(letters, "dna"), "dna", background("dna"))

    (ordinary,) = random_letters("dna", 3000)
    assert found("".join(np.random.default_rng(1).choice(list("ACGT"), 3000, p=[0.43, 0.07, 0.07, 0.43]))).mean() < 0.01
    tailed = found(ordinary[:60] + "A" * 1000)
    assert (tailed[:55].any(), tailed[65:].all()) == (False, True)
    whole = found(letters := ordinary[:1480] + "GATA" * 12 + ordinary[1480:])
    assert whole[1490:1520].all() and whole.sum() < 70
    monkeypatch.setattr(repeats, "_PIECE", 500)
    assert np.array_equal(found(letters), whole)


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal"])
@pytest.mark.parametrize("alphabet", ["dna", "protein"])
def test_runs_of_unknown_letters_change_no_p_value(alphabet, mode):
    a, b = random_letters(alphabet, 60, 70)
    run = "N" * 100 if alphabet == "dna" else "X" * 100
    plain, padded = (seqodds.pvalue(*pair, mode=mode, **ROUGH) for pair in [(a, b), (a + run, run + b)])
    assert padded.log10_p == plain.log10_p
    assert (plain.hit.masking, padded.hit.masking) == ("none", "outside" if mode == "local" else "inside")


@pytest.mark.parametrize(("alphabet", "repeat"), [("dna", "CA" * 20), ("protein", "Q" * 20), ("protein", "GPP" * 9)])
def test_a_shared_repeat_is_no_evidence_to_either_command(alphabet, repeat):
    a, b, c, d = random_letters(alphabet, 100, 100, 100, 100)
    pair = a + repeat + b, c + repeat + d
    masked, plain = seqodds.pvalue(*pair, **ROUGH), seqodds.pvalue(*pair, mask="none", **ROUGH)
    assert (masked.score, masked.hit.cigar, masked.hit.masking) == (plain.score, plain.hit.cigar, "inside")
    assert plain.log10_p < -4 and masked.log10_p > -2
    gentle, blind = seqodds.credibility(*pair), seqodds.credibility(*pair, mask="none")
    assert (gentle.score, gentle.masking) == (plain.score, "inside")
    assert len(gentle.centroid.pairs) < 10 and gentle.expected_pairs < blind.expected_pairs / 2


def test_a_relative_is_found_behind_a_stronger_repeat():
    a, b, shared = random_letters("dna", 80, 80, 40)
    row = seqodds.pvalue(shared + a + "CA" * 40, "CA" * 40 + b + turned(shared), **ROUGH)
    assert row.hit.strand == "+" and re.fullmatch(r"1-[45]\d:1[56]\d-200:-", cells(row)["tested_region"])
    assert row.score >= 400 and row.log10_p < -12


def test_case_matters_only_when_asked():
    a, b, shared = random_letters("dna", 80, 80, 40)
    upper, soft = (a + shared, shared + b), (a + shared.lower(), shared + b)
    assert seqodds.pvalue(*soft, **ROUGH).cells() == seqodds.pvalue(*upper, **ROUGH).cells()
    assert seqodds.pvalue(*soft, mask="lower-case", **ROUGH).log10_p > -2
    nothing = seqodds.pvalues(a.lower(), a, mask="both", **ROUGH)
    assert nothing[0].p_value == 1 and len(nothing.curves(1)) == 1


def test_either_strand_of_a_query_gives_the_same_answer():
    a, b, c = random_letters("dna", 50, 50, 50)
    query, target = a + "AAG" * 14 + "AT" + b, c + a + "AAG" * 11 + b
    plus, minus = (seqodds.pvalue(each, target, **ROUGH) for each in (query, turned(query)))
    assert (plus.hit.strand, minus.hit.strand, seqodds.credibility(turned(query), target).strand) == ("+", "-", "-")
    assert (plus.score, plus.hit.tested.score) == (minus.score, minus.hit.tested.score)
    assert seqodds.pvalue(turned(query), target, both_strands=False, **ROUGH).log10_p > -2
    assert seqodds.pvalue(turned(query), query, mode="global", **ROUGH).hit.strand == "+"


@pytest.mark.parametrize("code", [1, 2, 6, 11])
def test_translation_equals_biopythons(code):
    dna = "".join(np.random.default_rng(code).choice(list("ACGTACGTACGTNRY"), 3000))
    expected = str(Seq(dna).translate(code)).translate(str.maketrans("BZJ", "XXX"))
    assert decode(translate(encode(dna, "dna"), code), "protein").decode() == expected


@pytest.mark.parametrize("frame", [1, 3, -2])
def test_dna_is_translated_and_placed(frame, seqodds, tmp_path):
    (protein,), (before, after) = random_letters("protein", 30), random_letters("dna", 29 + abs(frame), 20)
    dna = before + coding(protein) + after
    files = tmp_path / "dna", tmp_path / "protein"
    files[0].write_text(f">dna\n{dna if frame > 0 else turned(dna)}\n")
    files[1].write_text(f">protein\n{protein}\n")
    first = len(before if frame > 0 else after) + 1
    for role, inputs in [("query", files), ("target", files[::-1])]:
        seqodds("pvalue", *inputs, "--precision", 0.3, "-o", tmp_path / "p.tsv")
        (row,) = csv.DictReader((tmp_path / "p.tsv").read_text().splitlines(), delimiter="\t")
        assert [int(row[name]) for name in ("frame", f"{role}_start", f"{role}_end")] == [frame, first, first + 89]
        assert row["query_aligned"] == row["target_aligned"] == protein and float(row["log10_p"]) < -25
        for listed in ([], ["--significance", tmp_path / "p.tsv"]):
            printed = seqodds("credibility", *inputs, *listed, "--fasta", tmp_path / "aligned.fa")
            (limit,) = csv.DictReader(printed.out.splitlines(), delimiter="\t")
            assert (
                all(limit[name] == row[name] for name in ("score", "strand", "frame")) and "here but" not in printed.err
            )
        ends = (first, first + 89)[:: np.sign(frame)]
        assert ">dna/{}-{} optimal\n{}\n".format(*ends, protein) in (tmp_path / "aligned.fa").read_text()


def test_six_frames_are_counted_in_the_p_value():
    """At most one unrelated pair in ten may reach 0.1. One frame's own p-value would pass a third."""
    rng = np.random.default_rng(2)
    proteins, dna = [unrelated("protein", 40, rng) for _ in range(400)], random_letters("dna", *[120] * 400)
    rows = seqodds.pvalues(dna, proteins, pairing="zip", precision=0.3, threads=1)
    assert 0.03 < np.mean([row.p_value < 0.1 for row in rows]) < 0.12


def test_genetic_codes_and_declared_proteins(caplog):
    protein, dna = "MKWWHCDEFWYKLMWPQRW", coding("MKWWHCDEFWYKLMWPQRW").replace("TGG", "TGA")
    assert seqodds.pvalue(dna, protein, genetic_code=2, **ROUGH).hit.rows == (protein, protein)
    assert "*" in seqodds.pvalue(dna, protein, **ROUGH).hit.rows[0]
    with pytest.raises(UsageError, match="genetic_code="):
        seqodds.pvalue(dna, protein, genetic_code=7)
    assert seqodds.pvalue(dna, protein, alphabet="protein", **ROUGH).hit.frame is None
    assert "looks like DNA" in caplog.text
    assert [seqodds.pvalue(short, protein, **ROUGH).hit.frame for short in (coding(protein[4:10]), "GATCA")] == [
        1,
        None,
    ]


def test_profiles_get_masks_strands_frames_and_coordinates():
    rng = np.random.default_rng(3)
    for alphabet in ("dna", "protein"):
        profile = made_up_profile(40, alphabet, spread=0.05)
        inside = profile.consensus.letters.decode()[5:]
        before, after = random_letters("dna", 31, 20)
        dna = turned(before + (inside if alphabet == "dna" else coding(inside)) + after)
        row, limits = seqodds.pvalue(profile, dna, **ROUGH), profile_credibility(profile, dna)
        found = cells(row)
        assert row.log10_p < -8 and (found["strand"], found["frame"]) == ("-", None if alphabet == "dna" else -2)
        assert (found["query_end"], found["target_start"], found["target_length"]) == (40, 21, len(dna))
        assert (limits.score, limits.strand, limits.frame) == (round(row.score, 4), "-", found["frame"])
    target = member(profile, rng)[:20] + unrelated("protein", 40, rng)
    plain, padded = (seqodds.pvalue(profile, each, **ROUGH) for each in (target, target + "X" * 300))
    assert padded.log10_p == plain.log10_p
    assert seqodds.pvalue(profile, Record.of("soft", target.lower()), mask="lower-case", **ROUGH).p_value == 1


def test_a_profile_gains_nothing_from_a_repeat_of_its_own():
    profile = made_up_profile(40)
    profile.emissions[10:30] = 0.2 / 19 + (0.8 - 0.2 / 19) * (np.arange(20) == encode("Q", "protein"))
    target = ("Q" * 20).join(random_letters("protein", 100, 100))
    masked, plain = (seqodds.pvalue(profile, target, mask=mask, **ROUGH) for mask in ("repeats", "none"))
    assert masked.score == plain.score and plain.log10_p < -6 and masked.log10_p > -2
    gentle, blind = (profile_credibility(profile, target, mask=mask) for mask in ("repeats", "none"))
    assert (gentle.masking, len(gentle.centroid.pairs)) == ("inside", 0) and blind.expected_pairs > 18


def test_a_profiles_best_hit_is_where_viterbi_puts_it():
    rng, profile = np.random.default_rng(4), made_up_profile(50, gaps=0.1)
    for _ in range(5):
        target = unrelated("protein", 20, rng) + member(profile, rng)[8:] + unrelated("protein", 20, rng)
        pairs = profile_credibility(profile, target).optimal.pairs.positions
        assert locate_best_hit(profile, encode(target, "protein")) == tuple(zip(pairs[0], pairs[-1] + 1, strict=True))


@pytest.mark.parametrize("letters", ["HP", "AB", "HEC", "ACG"])
def test_a_small_matrix_has_an_alphabet_of_its_own(letters, tmp_path):
    matrix = tmp_path / "small.mat"
    rows = (" ".join([a, *("1" if a == b else "-2" for b in letters)]) for a in letters)
    matrix.write_text("\n".join(["  " + " ".join(letters), *rows]))
    perfect = seqodds.pvalue(lengths=(30, 30), score=30, matrix=matrix, threads=1)
    assert perfect.log10_p == pytest.approx(-30 * np.log10(len(letters)), abs=0.1)
    text = "".join(np.random.default_rng(0).choice(list(letters), 40))
    assert seqodds.pvalue(text, text, matrix=matrix, frequencies="uniform", **ROUGH).log10_p < -10
    assert len(seqodds.credibility(text, text, seqodds.Scoring.of(matrix=matrix)).centroid.pairs) > 30
    with pytest.raises(InputError, match="'W', which is not a letter of the matrix"):
        seqodds.pvalue(text, text + "W", matrix=matrix)


def test_an_overlap_shows_the_gaps_that_it_pays_for():
    a, b, c = random_letters("protein", 50, 40, 50)
    hit = seqodds.pvalue(a + b + "W", "PP" + b + c, mode="overlap", **ROUGH).hit
    own = seqodds.Scoring.of().matrix.diagonal()[encode(b, "protein")].sum()
    assert (hit.query_span[1], hit.target_span[0]) == (91, 0)
    assert own - 16 <= hit.score < own + 16
