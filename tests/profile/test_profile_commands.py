"""`--profile` as a user meets it."""

import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest

from seqodds.boltzmann.models.profile.hmmer_file import read_profiles
from seqodds.errors import InputError

DATA = Path(__file__).parents[2] / "test-data"
PROFILES, TARGETS = DATA / "protein_profiles.hmm", DATA / "protein_profile_targets.fasta"
TEXT = PROFILES.read_text()


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode()),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", " \n\n").strip().encode(),
        re.sub(r"(d->d\n)", r"\1  COMPO " + " 2.99573" * 20 + "\n", TEXT).encode(),
    ],
    ids=["gzip", "windows", "spaced", "composition"],
)
def test_files_as_saved_give_the_same_profiles(tmp_path, content):
    (path := tmp_path / "dataset_1.dat").write_bytes(content)
    for found, clean in zip(read_profiles(path), read_profiles(PROFILES), strict=True):
        assert (found.name, found.calibration) == (clean.name, clean.calibration)
        assert np.array_equal(found.emissions, clean.emissions) and np.array_equal(found.transitions, clean.transitions)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (">a\nACGT\n", "not a HMMER3 profile"),
        ("HMMER2.0\n", "hmmconvert"),
        (TEXT[:60], "truncated"),
        (TEXT[:-3], "truncated"),
        (TEXT[:5000] + "\n" + TEXT, "truncated"),
        (TEXT.replace("LENG  50", "LENG  49"), "49 whole nodes"),
        (TEXT.replace("LENG  50", "LENG  4000000000"), "from 1 to"),
        (TEXT.replace("ALPH  amino", "ALPH  coins"), "alphabet"),
        (TEXT.replace("ALPH  amino", "ALPH  DNA"), "letters"),
        (re.sub(r"\n      7 +\S+", "\n      7  -0.50000", TEXT), "damaged"),
        (re.sub(r"\n      7 +\S+", "\n      7  nan", TEXT), "damaged"),
    ],
    ids=range(12),
)
def test_broken_files_name_their_fault(tmp_path, text, cause):
    (path := tmp_path / "p.hmm").write_text(text)
    with pytest.raises(InputError, match=f"p.hmm: .*{cause}"):
        read_profiles(path)


def test_pvalue_feeds_credibility(seqodds, tmp_path):
    listed, pairs = tmp_path / "p.tsv", tmp_path / "pairs.tsv"
    seqodds("pvalue", "--profile", PROFILES, TARGETS, "-o", listed, "--threads", 2)
    assert seqodds("pvalue", "--profile", PROFILES, TARGETS, "--threads", 1).out == listed.read_text()
    rows = table(listed.read_text())
    assert len(rows) == 6
    hits = [(row["query"], row["target"]) for row in rows if float(row["log10_p"]) < -3]
    assert hits == [("alpha", "one_domain"), ("alpha", "two_domains")]
    printed = seqodds("credibility", "--profile", PROFILES, TARGETS, "--significance", listed, "--pairs", pairs)
    assert not printed.err
    for row, limits in zip(rows, table(printed.out), strict=True):
        assert all(float(limits[name]) == float(row[name]) for name in ("score", "log10_p"))
    twice = [row for row in table(pairs.read_text()) if list(row.values())[:3] == ["alpha", "two_domains", "optimal"]]
    assert np.sum(np.diff([int(row["query_position"]) for row in twice]) < 0) == 1


def test_a_score_has_its_curve_and_an_uncalibrated_profile_no_formula(seqodds, tmp_path):
    (path := tmp_path / "p.hmm").write_text(re.sub("STATS.*\n", "", (DATA / "dna_profiles.hmm").read_text()))
    arguments = "--lengths", 40, "--score", 10, "--statistic", "viterbi", "--curve", tmp_path / "curve.tsv"
    (row,) = table(seqodds("pvalue", "--profile", path, *arguments).out)
    assert (row["null"], row["hmmer_p_value"]) == ("background", "")
    (point,) = (point for point in table((tmp_path / "curve.tsv").read_text()) if point["score"] == "10")
    assert float(point["log10_p"]) == pytest.approx(float(row["log10_p"]), abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["pvalue", TARGETS, "--both-strands"], 2, "DNA"),
        (["pvalue", "--lengths", 10, "--score", 500], 1, "none passes"),
        (["pvalue", "--lengths", 10**9, "--score", 5], 1, "letters"),
        (["pvalue", TARGETS, "--pairing", "zip"], 1, "as many"),
        (["pvalue", "--lengths", 10, 10, "--score", 5], 2, "only the target's"),
        (["pvalue", TARGETS, TARGETS], 2, "one file"),
        (["pvalue", TARGETS, "--gap-open", 0], 2, "--gap-open"),
        (["credibility"], 2, "targets"),
        (["credibility", TARGETS, "--temperature", 0], 2, "above 0"),
    ],
)
def test_refusals_are_one_line(seqodds, tmp_path, arguments, status, cause):
    error = seqodds(*arguments, "--profile", PROFILES, "-o", tmp_path / "out.tsv", status=status).err
    assert cause in error and error.count("\n") == 1
    assert not list(tmp_path.iterdir())
