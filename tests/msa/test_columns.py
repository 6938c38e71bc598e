"""The kernels against enumeration, and the scores against simulated truth."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from Bio.Align import substitution_matrices

from seqodds import columns
from seqodds.boltzmann.models.msa import kernels, sampling
from seqodds.boltzmann.models.msa.pair_model import _protein_exchange
from seqodds.errors import InputError
from seqodds.io.letters import PLAIN

ROOT = Path(__file__).parents[2]
families = runpy.run_path(ROOT / "benchmarks/families.py")


def family(alphabet="protein", rows=6, length=80, depth=0.3, seed=1):
    return families["simulate"](alphabet, rows, length, depth, 0.03, np.random.default_rng(seed))


def all_pairs(scores):
    return map(np.concatenate, zip(*scores.pairs(), strict=True))


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 4), (5, 3), (6, 6)])
def test_posteriors_match_enumeration(m, n):
    rng = np.random.default_rng(m + n)
    first, second = rng.normal(0, 0.5, (m, 3)).astype("f"), rng.normal(0, 1, (3, n + kernels.LANES)).astype("f")
    gaps, overhangs, scores = np.array([0.2, 0.5, 0.05, 0.9]), np.append(1, rng.random(6)), first @ second
    weights, total = np.zeros((m, n)), 0
    for count in range(1, min(m, n) + 1):
        for i, j in itertools.product(*(itertools.combinations(range(side), count) for side in (m, n))):
            inner = [0.2 * 0.5 ** (k - 1) + 0.05 * 0.9 ** (k - 1) for k in np.diff([i, j]).ravel() - 1 if k]
            weight = np.exp(scores[i, j].sum()) * np.prod(
                [*inner, *overhangs[[i[0], j[0], m - 1 - i[-1], n - 1 - j[-1]]]]
            )
            weights[i, j] += weight
            total += weight
    given = np.zeros(6, "f")
    work = kernels.workspace(6)
    count = kernels.pair_posteriors(first, second, np.arange(m), np.arange(n), gaps, overhangs, given, *work)
    places, found = (each[:count] for each in work[:2])
    assert given[: min(m, n)] == pytest.approx(np.diag(weights) / total, rel=0.02)
    assert found == pytest.approx(weights[tuple(places.T)] / total, rel=0.02)
    assert len(found) == pytest.approx(np.sum(weights / total > kernels.SMALLEST_POSTERIOR), abs=1)


def test_the_protein_model_is_built_on_blosum62():
    scores = substitution_matrices.load("BLOSUM62")
    assert np.log2(_protein_exchange()).tolist() == [[scores[a, b] for a in PLAIN["protein"]] for b in PLAIN["protein"]]


def test_consistency_is_a_product_of_posterior_matrices():
    rng = np.random.default_rng(1)
    dense = (rng.random((3, 5, 5)) * (rng.random((3, 5, 5)) < 0.4)).astype("f")
    entries, agreement = np.argwhere(dense).astype(np.int32), np.zeros((5, 3, 3), "f")
    work = np.full(5 + len(entries), -1, np.int32), np.zeros((5, 3), "f")
    kernels.add_consistency(
        entries[:, 0].copy(), entries[:, 1:].copy(), dense[dense > 0], np.float32(0.5), agreement, *work
    )
    assert agreement == pytest.approx(0.5 * np.einsum("ack,bck->cab", dense, dense), abs=1e-6)


@pytest.mark.parametrize("alphabet", ["protein", "dna"])
def test_a_slipped_stretch_and_a_stranger_stand_out(alphabet):
    rows = family(alphabet, length=200, depth=0.15)
    stranger = "".join(np.random.default_rng(1).permutation(list(rows[0])))
    scores = columns([rows[0][:100] + "--" + rows[0][100:-2], *rows[1:], stranger])
    assert scores.alphabet == alphabet
    assert np.nanmean(scores.letters[0, :90]) > 0.75 and np.nanmean(scores.letters[0, 110:]) < 0.1
    assert scores.rows[-1] < 0.25 and scores.rows[1:-1].min() > 0.65


def test_scores_are_means_of_the_pairs():
    scores = columns(family())
    column, first, second, chances = all_pairs(scores)
    assert scores.columns[20] == pytest.approx(chances[column == 20].mean())
    assert scores.letters[2, 20] == pytest.approx(chances[(column == 20) & ((first == 2) | (second == 2))].mean())
    assert np.array_equal(np.isnan(scores.letters), ~scores.filled | (scores.filled.sum(axis=0) < 2))


def test_many_rows_are_sampled_yet_every_pair_can_be_listed_once():
    rows = [row + ("WCHW" if number in (3, 50) else "----") for number, row in enumerate(family(rows=70, length=40))]
    scores = columns(rows, threads=1)
    column, first, second, chances = all_pairs(scores)
    counts = scores.filled.sum(axis=0)
    assert len(set(zip(column, first, second, strict=True))) == len(column) == (counts * (counts - 1)).sum() // 2
    assert (first < second).all() and scores.mean == pytest.approx(chances.mean(), abs=0.02)
    assert np.array_equal(np.isnan(scores.letters), ~scores.filled | (counts < 2))
    assert np.array_equal(scores.letters, columns(rows, threads=2).letters, equal_nan=True)


def test_windows_leave_no_seam(monkeypatch):
    rows = family("dna", rows=4, length=1200)
    whole = columns(rows).letters
    monkeypatch.setattr(sampling, "_WINDOW", 300)
    assert np.nanmean(np.abs(columns(rows).letters - whole)) < 0.005


def test_a_fragment_and_a_long_insertion_are_not_held_against_a_row():
    rows = [row.replace("-", "A") for row in family(length=400, depth=0.1)]
    extra = "".join(np.random.default_rng(1).choice(list("ACDEFGHIKLMNPQRSTVWY"), 700))
    rows = [row[:200] + ("-" * 700 if number else extra) + row[200:] for number, row in enumerate(rows)]
    rows[1] = ("-" * 60 + rows[1][60:120]).ljust(len(rows[0]), "-")
    assert columns([*rows, "-" * len(rows[0])]).rows[:-1].min() > 0.9


def test_missing_data_is_not_held_against_other_rows():
    rows = family("dna", rows=3, length=300, depth=0.1)
    scores = columns([*rows, *["N" * len(rows[0])] * 3])
    assert scores.rows[:3] == pytest.approx(columns(rows).rows, abs=0.02) and np.isnan(scores.rows[3:]).all()


def test_codons_are_judged_as_amino_acids_and_kept_whole():
    rows = family(length=120)
    rows[0] = rows[0][:60] + "-" + rows[0][60:-1]
    codons = columns([families["as_codons"](row, np.random.default_rng(1)) for row in rows])
    assert codons.alphabet == "codon"
    assert np.array_equal(codons.letters, np.repeat(columns(rows).letters, 3, axis=1), equal_nan=True)
    masked = codons.masked().rows[0]
    assert "NNN" in masked and all(masked[k : k + 3].count("N") in (0, 3) for k in range(0, len(masked), 3))
    kept = codons.kept_columns(0.8).reshape(-1, 3)
    assert 0 < kept.size < len(masked) and (kept % 3 == [0, 1, 2]).all()
    assert set(next(all_pairs(codons))) == set(np.flatnonzero(codons.filled.sum(axis=0) > 1))


@pytest.mark.parametrize(
    ("rows", "alphabet", "cause"),
    [
        (["MKV@E", "MKVLE"], None, "'@' in column 4"),
        (["MKVLE", "MKVLE"], "dna", "not a letter of DNA"),
        (["ACGT", "ACGT"], "codon", "whole number of codons"),
        (["AC--", "--GT"], None, "nothing is aligned"),
    ],
)
def test_bad_rows_are_named(rows, alphabet, cause):
    with pytest.raises(InputError, match=cause):
        columns(rows, alphabet=alphabet)


def test_an_interrupt_within_a_kernel_gets_one_line(seqodds, monkeypatch):
    def interrupted(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt(15)

    monkeypatch.setattr(sampling, "evidence", interrupted)
    assert seqodds("columns", ROOT / "test-data/family.fasta", status=143).err == "seqodds: error: interrupted\n"


def test_the_command_maps_trimmed_columns_to_the_old_ones(seqodds, tmp_path):
    source, trimmed = ROOT / "test-data/family.fasta", tmp_path / "trimmed.fa"
    printed = seqodds("columns", source, "--trimmed", trimmed, "--min-probability", 0.8)
    table = [line.split("\t") for line in printed.out.splitlines()[1:]]
    kept = [int(row[0]) - 1 for row in table if row[4]]
    assert 0 < len(kept) < len(table) and all((float(row[1]) >= 0.8) == bool(row[4]) for row in table)
    assert families["read_rows"](trimmed) == ["".join(row[k] for k in kept) for row in families["read_rows"](source)]
    assert "'slipped'" in printed.err
    assert "no column is left" in seqodds("columns", source, "--trimmed", trimmed, "--min-probability", 1, status=1).err
