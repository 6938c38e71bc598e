"""`pvalue --rna` and `credibility --rna`, and the functions behind them."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
import RNA

from seqodds import rna_credibility, rna_folds, rna_pvalues
from seqodds.boltzmann.models.rna.shuffles import Shuffles
from seqodds.io.letters import base_codes

DATA = Path(__file__).resolve().parents[2] / "test-data"
RNAS, STRUCTURE = DATA / "rna.fasta", DATA / "rna_structures.dbn"
CLOVERLEAF, KNOWN = RNAS.read_text().split()[3], STRUCTURE.read_text().split()[3]


def rows_of(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def test_p_values_agree_with_shuffles_folded_by_vienna(shared):
    oracle = rows_of((shared / "data/oracles/rna_shuffles_76.tsv").read_text())
    for row, found in zip(oracle, rna_pvalues([row["sequence"] for row in oracle], precision=0.15), strict=True):
        count, (low, high) = int(row["as_stable"]), np.array(found.log10_interval) * math.log(10)
        assert found.energy == float(row["energy"])
        assert low - 2 / math.sqrt(count) < math.log(count / int(row["shuffles"])) < high + 2 / math.sqrt(count)


def test_splitting_agrees_with_counting():
    letters = "GGCAUCGAUCACAAUGAUCGAUGCC"
    (found,) = rna_pvalues(letters, threads=1)
    null = Shuffles.of(base_codes(letters.encode()))
    counted = np.mean(null.score(null.draw_null(200_000, np.random.default_rng(1))) >= round(100 * found.score))
    assert found.estimate.method == "splitting"
    assert found.p_value == pytest.approx(counted, rel=0.5)


def test_the_table_repeats_whatever_the_threads_order_and_spelling(seqodds, tmp_path):
    options = ("--rna", "--budget", 0.2)
    rows = rows_of(seqodds("pvalue", RNAS, *options, "--threads", 1).out)
    assert [row["query"] for row in rows] == ["hairpin", "cloverleaf", "unstructured"]
    assert float(rows[0]["log10_p_high"]) < -5 < -1 < float(rows[2]["log10_p_low"])
    assert float(rows[1]["energy"]) == pytest.approx(RNA.fold(CLOVERLEAF)[1])
    (alone := tmp_path / "dna.fasta").write_text(f">dna\n{CLOVERLEAF.lower().replace('u', 't')}\n")
    (again,) = rows_of(seqodds("pvalue", alone, *options, "--threads", 2).out)
    assert (again["log10_p"], again["structure"]) == (rows[1]["log10_p"], rows[1]["structure"])


def test_the_curve_falls_to_the_p_value(seqodds, tmp_path):
    curve, plot = tmp_path / "curve.tsv", tmp_path / "plot.pdf"
    (hairpin := tmp_path / "one.fasta").write_text(">one\nGGCAUCGAUCACAAUGAUCGAUGCC\n")
    (row,) = rows_of(seqodds("pvalue", "--rna", hairpin, "--precision", 0.2, "--curve", curve, "--plot", plot).out)
    points = rows_of(curve.read_text())
    assert float(points[-1]["score"]) == -float(row["energy"])
    assert float(points[0]["log10_p"]) > -0.3
    assert float(points[-1]["log10_p"]) == pytest.approx(float(row["log10_p"]), abs=0.4)
    assert b"/Count 1" in plot.read_bytes()


@pytest.mark.parametrize("letters", ["A", "AAAAAAAAAA", "NNNNNNNN", "GC"])
def test_a_sequence_that_cannot_fold(letters):
    assert rna_pvalues(letters)[0].p_value == 1
    found = rna_credibility(letters)
    assert (found.energy, found.centroid.structure, found.optimal.limit()) == (0, "." * len(letters), 0)


def test_ambiguous_letters_pair_with_nothing():
    assert rna_folds(">x\nGGGGRGGGAAAACCCYCCCC")[0].structure == "((((.(((....))).))))"


def test_the_outputs_agree_with_vienna_and_each_other(seqodds, tmp_path):
    paths = {name: tmp_path / name for name in ("pairs", "distribution", "fasta", "pdf")}
    flags = [part for name, path in paths.items() for part in (f"--{name}", path)]
    options = ("--temperature", 0.61632, "--level", "0.9,0.5", "--samples", 3)
    (known := tmp_path / "known.dbn").write_text(f">cloverleaf\n{CLOVERLEAF}\n{KNOWN}\n")
    (row,) = rows_of(seqodds("credibility", "--rna", "--structure", known, *options, *flags).out)
    vienna = RNA.fold_compound(CLOVERLEAF)
    assert float(row["ensemble_energy"]) == pytest.approx(vienna.pf()[1], abs=1e-4)
    centroid, mean_distance = vienna.centroid()
    assert (row["centroid_structure"], row["given_structure"]) == (centroid, KNOWN)
    assert float(row["centroid_mean_differences"]) == pytest.approx(mean_distance, abs=1e-4)

    pairs, listed = rows_of(paths["pairs"].read_text()), np.zeros((len(KNOWN) + 1,) * 2)
    for pair in pairs:
        listed[int(pair["first_position"]), int(pair["second_position"])] = float(pair["posterior"])
    assert np.abs(listed - vienna.bpp()).max() < 1.01e-4
    assert sum(pair["in_given"] == "1" for pair in pairs) == KNOWN.count("(") == int(row["given_pairs"])

    given = [each for each in rows_of(paths["distribution"].read_text()) if each["reference"] == "given"]
    below = np.cumsum([float(each["probability"]) for each in given])
    limits = [given[np.searchsorted(below, level)]["differences"] for level in (0.9, 0.5)]
    assert limits == [row["given_limit"], row["given_limit_0.5"]]
    assert b"/Count 1" in paths["pdf"].read_bytes()
    again = rows_of(seqodds("credibility", "--rna", "--structure", paths["fasta"]).out)
    assert [each["given_structure"] for each in again[:3]] == [row["optimal_structure"], centroid, KNOWN]
    assert len(again) == 6


def test_the_command_has_the_defaults_of_the_function(seqodds):
    row, found = rows_of(seqodds("credibility", "--rna", RNAS).out)[1], rna_credibility(CLOVERLEAF)
    assert (int(row["centroid_limit"]), row["centroid_structure"]) == (found.centroid.limit(), found.centroid.structure)
    assert found.ensemble_energy == pytest.approx(RNA.fold_compound(CLOVERLEAF).pf()[1], abs=1e-4)


def test_a_given_pair_that_cannot_form_always_differs():
    found = rna_credibility("AAAAAAAA", "(.[.).].").references["given"]
    assert (found.limit(), found.pairs.posteriors.tolist(), found.structure) == (2, [0, 0], "(.[.).].")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("pvalue", "--rna", RNAS, RNAS), 2, "TARGET does not go with --rna"),
        (("pvalue", "--rna", RNAS, "--gap-open", 3), 2, "--gap-open does not go with --rna"),
        (("pvalue", "--rna", DATA / "protein_pair.fasta"), 1, "no usable sequence"),
        (("pvalue", "--rna", DATA / "genome.fasta"), 1, "past the limit of 3,000"),
        (("credibility", "--rna"), 2, "give a QUERY"),
        (("credibility", "--structure", STRUCTURE), 2, "--structure needs --rna"),
        (("credibility", "--rna", RNAS, "--temperature", 0), 2, "--temperature 0.61632"),
        (("credibility", "--rna", RNAS, "--temperature", 37), 2, "--temperature 0.61632"),
        (("credibility", "--rna", "--structure", STRUCTURE), 1, "a structure has no sequence"),
    ],
)
def test_mistakes_get_one_line(seqodds, arguments, status, cause):
    printed = seqodds(*arguments, status=status)
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
