import csv
import io

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from scipy.stats import false_discovery_control

from seqodds.boltzmann.reports.pvalue_table import log_q_values

GENOME = "".join(np.random.default_rng(1).choice(list("ACGT"), 2500))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))


def fasta(path, *sequences):
    path.write_text("".join(f">{number:03} remark\n{letters}\n" for number, letters in enumerate(sequences)))
    return path


def test_reads_against_a_reference_on_both_strands(seqodds, tmp_path):
    gapped = GENOME[100:120] + "TT" + GENOME[120:140] + GENOME[143:165]
    reads = [gapped, "GG" + reverse_complement(GENOME[500:530]), *(GENOME[at : at + 30] for at in range(0, 900, 45))]
    files = fasta(tmp_path / "reads", *reads), fasta(tmp_path / "genome", GENOME)
    printed = seqodds("pvalue", *files, "--both-strands", "--mode", "semiglobal", "--threads", 1).out
    assert printed == seqodds("pvalue", *files, "--both-strands", "--mode", "semiglobal", "--threads", 3).out
    first, second, *rest = rows_of(printed)
    assert (first["query"], first["score"], first["target_start"], first["target_end"]) == ("000", "266", "101", "165")
    assert first["query_aligned"].replace("-", "") == gapped
    assert first["target_aligned"].replace("-", "") == GENOME[100:165]
    assert ("2I" in first["cigar"], "3D" in first["cigar"]) == (True, True)
    assert (second["strand"], second["query_aligned"][:30], second["target_start"]) == ("-", GENOME[500:530], "501")
    for row in rest:
        # Two strands of 2,471 places, each matched with chance near 4^-30.
        assert float(row["log10_p"]) == pytest.approx(np.log10(2 * 2471 / 4**30), abs=0.35)
        assert float(row["e_value"]) == pytest.approx(22 * float(row["p_value"]), rel=0.02, abs=0)
        assert (row["method"], row["status"], row["identity"]) == ("windowed", "ok", "1.0000")


def test_trimmed_reads_give_the_same_table_on_any_threads(seqodds, tmp_path):
    reads = [GENOME[at : at + 25 + at % 12] for at in range(0, 2200, 17)]
    files = fasta(tmp_path / "reads", *reads, "N" * 30, "A" * 30), fasta(tmp_path / "genome", GENOME)
    printed = seqodds("pvalue", *files, "--threads", 1).out
    assert printed == seqodds("pvalue", *files, "--threads", 2).out
    *ordinary, blank, biased = rows_of(printed)
    assert {(row["method"], row["status"]) for row in ordinary} == {("interpolated", "ok")}
    assert (blank["p_value"], blank["method"]) == ("1", "exact")
    assert biased["method"] != "interpolated"


def test_no_reads_give_empty_tables_down_the_workflow(seqodds, tmp_path):
    files = fasta(tmp_path / "reads"), fasta(tmp_path / "genome", GENOME)
    seqodds("pvalue", *files, "-o", tmp_path / "table", "--plot", tmp_path / "plot")
    assert (tmp_path / "table").read_text().count("\n") == 1
    assert (tmp_path / "plot").read_bytes().startswith(b"%PDF")
    assert rows_of(seqodds("credibility", *files, "--significance", tmp_path / "table").out) == []


def test_biased_sequences_are_significant_only_under_the_background(seqodds, tmp_path):
    rng = np.random.default_rng(1)
    pair = fasta(tmp_path / "pair", *("".join(rng.choice(list("QPQPE"), 80)) for _ in range(2)))
    (own,), (standard,) = (rows_of(seqodds("pvalue", pair, *null).out) for null in ([], ["--null", "background"]))
    assert (own["null"], standard["null"]) == ("composition", "background")
    assert float(own["p_value"]) > 0.01
    assert float(standard["log10_p"]) < -20


def test_homopolymers_and_sequences_with_nothing_in_common(seqodds, tmp_path):
    same, none, _ = rows_of(seqodds("pvalue", fasta(tmp_path / "pair", "A" * 20, "A" * 30, "C")).out)
    assert (same["score"], same["p_value"], same["log10_p"]) == ("100", "1", "0.0000")
    assert (none["score"], none["p_value"], none["method"], none["cigar"]) == ("0", "1", "exact", "*")


def test_the_curve_and_its_plot(seqodds, tmp_path):
    curve, plot = tmp_path / "curve.tsv", tmp_path / "plot.dat"
    arguments = "--lengths", 30, 30, "--score", 150, "--match", 5, "--precision", 0.1
    (row,) = rows_of(seqodds("pvalue", *arguments, "--curve", curve, "--plot", plot).out)
    assert row["p_value"].endswith("e-19")
    points = rows_of(curve.read_text())
    assert points[-1]["score"] == "150"
    assert float(points[-1]["log10_p"]) == pytest.approx(-30 * np.log10(4), abs=0.15)
    assert float(points[3]["gumbel_log10_p"]) == pytest.approx(float(points[3]["log10_p"]), abs=0.25)
    assert plot.read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(("gaps", "warns"), [((11, 1), True), ((12, 4), False)])
def test_a_scheme_that_aligns_random_sequences_end_to_end_is_pointed_out(seqodds, gaps, warns):
    options = "--lengths", 9, 9, "--score", 20, "--match", 5, "--gap-open", gaps[0], "--gap-extend", gaps[1]
    assert ("end to end" in seqodds("pvalue", *options).err) == warns


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--lengths 10 10 --score 51 --match 5", 1, "the highest possible is 50"),
        ("--lengths 9999999 9999999 --score 50", 1, "past the limit"),
        ("--lengths 10 10 --score 5 --matrix NOSUCH", 1, "BLOSUM62"),
        ("--lengths 10 10", 2, "go together"),
        ("--lengths 10 10 --score 5 --both-strands", 2, "for DNA"),
        ("--lengths 10 10 --score 5 --match 1 --mismatch 3", 2, "usually negative"),
        ("", 2, "QUERY"),
    ],
)
def test_what_cannot_be_done_gets_one_line_and_no_output(seqodds, tmp_path, arguments, status, cause):
    (line,) = seqodds("pvalue", *arguments.split(), "-o", tmp_path / "out", status=status).err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_q_values_are_benjamini_and_hochbergs():
    p = np.random.default_rng(1).random(50) ** 4
    assert np.exp(log_q_values(np.log(p))) == pytest.approx(false_discovery_control(p))
