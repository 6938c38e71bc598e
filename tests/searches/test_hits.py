"""`--hits`, on tables that the search tools themselves write."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest

import seqodds
from seqodds.boltzmann.searches.hit_table import read_hit_table
from seqodds.boltzmann.searches.named_records import named_records
from seqodds.cli.main import main
from seqodds.errors import InputError

DATA = Path(__file__).resolve().parents[2] / "test-data"
PROTEINS, HITS = DATA / "proteins.fasta", DATA / "protein_hits.tsv"
PROFILES, TARGETS = DATA / "protein_profiles.hmm", DATA / "protein_profile_targets.fasta"
NUMBERS = "30.0\t50\t35\t0\t1\t50\t1\t50\t1e-3\t25.0"


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run([str(part) for part in command], check=True, capture_output=True)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_hits_are_corrected_for_the_whole_search(tmp_path):
    hits = tmp_path / "hits.tsv"
    hits.write_text(f"kin_1\tkin_1\t{NUMBERS}\t=x\nkin_1\tkin_2\t{NUMBERS}\ta b\nkin_1\tkin_2\t{NUMBERS}\tsecond\n")
    out = tmp_path / "out.tsv"
    assert main(["pvalue", *map(str, (PROTEINS, PROTEINS, "--hits", hits, "--database-size", 1000, "-o", out))]) == 0
    _, row, again = rows = table(out)
    assert [each["hit_column_13"] for each in rows] == ["'=x", "a b", "second"] and row["hit_evalue"] == "1e-3"
    p = float(row["p_value"])
    assert (row["target_record"], again["p_value"]) == ("2", row["p_value"])
    assert float(row["query_e_value"]) / p == pytest.approx(1000, rel=0.01)
    # Neither the query's hit on itself nor the pair's second line counts as a further discovery.
    assert float(row["e_value"]) / p == pytest.approx(6000, rel=0.01) and row["q_value"] == row["e_value"]


def test_credibility_takes_the_significant_hits(tmp_path):
    kept, limits = tmp_path / "kept.tsv", tmp_path / "limits.tsv"
    options = "--max-q-value", "0.01", "--precision", "0.3"
    assert main(["pvalue", str(PROTEINS), "--hits", str(HITS), *options, "-o", str(kept)]) == 0
    assert main(["credibility", str(PROTEINS), "--significance", str(kept), "-o", str(limits)]) == 0
    pairs = [(row["query"], row["target"]) for row in table(limits)]
    assert len(pairs) == 6 and all("stranger" not in query + target for query, target in pairs)


@pytest.mark.parametrize("layout", ["6", "7", "10", "6 std qlen stitle", "7 evalue sseqid qseqid"])
def test_blast_tables(layout, tmp_path):
    for name, outfmt in (("plain", "6"), ("other", layout)):
        tool("blastp", "-query", PROTEINS, "-subject", PROTEINS, "-outfmt", outfmt, "-out", tmp_path / name)
    plain = [line.split("\t") for line in (tmp_path / "plain").read_text().splitlines()]
    found = read_hit_table(tmp_path / "other")
    assert list(zip(found.queries, found.targets, strict=True)) == [tuple(row[:2]) for row in plain]
    assert [row[found.names.index("evalue")] for row in found.rows] == [row[10] for row in plain]


@pytest.mark.parametrize("layout", ["--tblout", "--domtblout"])
@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
def test_hmmer_tables(program, layout, tmp_path):
    profiles, hits = shutil.copy(PROFILES, tmp_path), tmp_path / "hits"
    tool("hmmpress", profiles)
    tool(program, "-E", "1e-5", "--nonull2", layout, hits, profiles, TARGETS)
    results = seqodds.pvalues(seqodds.read_profiles(PROFILES), TARGETS, hits=hits, precision=0.5, budget=0.05)
    rows = results.to_arrow().to_pylist()
    assert len(rows) == sum(not line.startswith("#") for line in hits.read_text().splitlines()) > 0
    assert [row["score"] for row in rows] == pytest.approx([row["hit_score"] for row in rows], abs=0.1)


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("sp|P69905|HBA_HUMAN Hemoglobin", "P69905"),
        ("gi|4504347|ref|NP_000549.1|", "NP_000549.1"),
        ("NP_000549.1 alpha", "ref|NP_000549.1|"),
        ("pdb|1ABC|A", "1ABC_A"),
        ("contig_7", "lcl|contig_7"),
    ],
)
def test_names_as_search_tools_shorten_them(title, name, tmp_path):
    (tmp_path / "db").write_text(f">sp|Q1|OTHER\nAAAA\n>{title}\nMKV\n>last\nWW\n")
    found = named_records(tmp_path / "db", "target", [name])
    assert (found.by_name[name].letters, found.by_name[name].number, found.count) == (b"MKV", 2, 3)


@pytest.mark.parametrize("text", ["", "# BLASTP 2.16.0+\n# 0 hits found\n"])
def test_no_hits_give_no_rows(text, tmp_path):
    (tmp_path / "hits").write_text(text)
    assert seqodds.pvalues(PROTEINS, PROTEINS, hits=tmp_path / "hits").to_arrow().num_rows == 0


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (f"kin_1\tnobody\t{NUMBERS}\n", {}, "no target is named 'nobody'"),
        (f"kin_1\tkin_2\t{NUMBERS}\nkin_1\tkin_3\t30", {}, "line 2: truncated"),
        (">kin_1\nMKV\n", {}, "not a table of hits"),
        (f"kin_1\tkin_2\t{NUMBERS}\nkin_1\tkin_3\t{NUMBERS}\n", {"database_size": 1}, "too small"),
    ],
)
def test_bad_tables_are_refused(text, options, cause, tmp_path):
    (tmp_path / "hits").write_text(text)
    with pytest.raises(InputError, match=cause):
        seqodds.pvalues(PROTEINS, PROTEINS, hits=tmp_path / "hits", **options)


def test_a_name_of_two_different_records_is_refused():
    with pytest.raises(InputError, match="different records"):
        named_records(">a\nMKV\n>a\nWWW\n", "target", ["a"])
