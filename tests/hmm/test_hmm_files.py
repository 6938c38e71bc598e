"""Model files, right and wrong, and the two commands."""

from pathlib import Path

import numpy as np
import pytest

from seqodds import hmm_credibility, read_hmm
from seqodds.errors import InputError

DATA = Path(__file__).parents[2] / "test-data"
MODEL, TOSSES = DATA / "fair_and_loaded.toml", DATA / "tosses.fasta"
LOOP = "\n[states.x]\ntransitions = { y = 1 }\n[states.y]\ntransitions = { x = 0.5, fair = 0.5 }\n"


def table(text):
    header, *rows = (line.split("\t") for line in text.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("loaded = 0.05", "loaded = 0.5", "state 'fair', transitions: the probabilities sum to 1.45"),
        ("loaded = 0.05", "laoded = 0.05", "state 'fair', transitions: there is no state 'laoded'"),
        ("[0.9, 0.1]", "[0.9, 0.05, 0.05]", "state 'loaded', emissions: 3 probabilities for the 2 letters"),
        ("[0.9, 0.1]", "{ H = 0.9, X = 0.1 }", "there is no letter 'X'"),
        ("[0.9, 0.1]", "[1.1, -0.1]", "'H' has 1.1"),
        ("[0.9, 0.1]", "[.9, .1]", "line 10.*0.5"),
        ("emissions = [0.9", "emission = [0.9", "unknown key 'emission'"),
        ("start = { fair = 1 }", "start = { x = 1 }" + LOOP, "silent states form a loop: '.' -> '.' -> '.'"),
        ("start = { fair = 1 }", "", "no 'start'"),
        ("background = [0.5, 0.5]", "background = [1, 0]", "'T' needs a probability above 0"),
        ('"HT"', '"HH"', "the alphabet must be"),
    ],
)
def test_a_wrong_model_gets_a_line_that_says_where(right, wrong, message, tmp_path):
    (path := tmp_path / "model.toml").write_text(MODEL.read_text().replace(right, wrong, 1))
    with pytest.raises(InputError, match=f"model.toml: .*{message}"):
        read_hmm(path)


def test_digits_can_be_letters(tmp_path):
    (path := tmp_path / "dice.toml").write_text(MODEL.read_text().replace('"HT"', '"61"'))
    (rolls := tmp_path / "rolls.fa").write_text(TOSSES.read_text().translate(str.maketrans("HT", "61")))
    assert hmm_credibility(path, rolls).forward_score == hmm_credibility(MODEL, TOSSES).forward_score
    assert hmm_credibility(path, "6616").forward_score == hmm_credibility(MODEL, ">x\nhhth").forward_score


def test_the_commands_work_together(seqodds, tmp_path):
    listed, bed, posteriors, pdf = (tmp_path / name for name in ("p.tsv", "s.bed", "posteriors.tsv", "plots.pdf"))
    seqodds("pvalue", "--hmm", MODEL, TOSSES, "-o", listed)
    outputs = "--bed", bed, "--posteriors", posteriors, "--pdf", pdf, "--level", "0.95,0.5"
    outputs += "--distribution", tmp_path / "distribution.tsv"
    (row,) = table(seqodds("credibility", "--hmm", MODEL, TOSSES, "--significance", listed, *outputs).out)
    (p,) = table(listed.read_text())
    assert (row["forward_score"], float(row["log10_p"])) == (p["score"], float(p["log10_p"]))
    segments = [line.split("\t") for line in bed.read_text().splitlines()]
    labels = [label for _, start, end, label, _ in segments for _ in range(int(start), int(end))]
    positions = table(posteriors.read_text())
    assert labels == [each["centroid"] for each in positions] and len(segments) == int(row["centroid_segments"]) == 3
    wrong = sum(1 - float(each[f"posterior_{each['centroid']}"]) for each in positions)
    assert wrong == pytest.approx(float(row["centroid_mean_differences"]), abs=1e-3)
    counts = [each for each in table((tmp_path / "distribution.tsv").read_text()) if each["reference"] == "centroid"]
    assert sum(int(each["differences"]) * float(each["probability"]) for each in counts) == pytest.approx(
        wrong, abs=1e-3
    )
    assert int(row["centroid_limit_0.5"]) < int(row["centroid_limit"])
    assert b"/Count 1" in pdf.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["pvalue", "--hmm", MODEL, DATA / "proteins.fasta"], 1, "not in the alphabet HT"),
        (["pvalue", "--hmm", "membrane-helices", DATA / "genome.fasta"], 1, "not all sequences of protein"),
        (["pvalue", "--hmm", "cpg", TOSSES], 1, "cpg-islands"),
        (["pvalue", "--hmm", DATA / "dna_profiles.hmm", TOSSES], 1, "HMMER profile"),
        (["pvalue", "--hmm", MODEL, TOSSES, "--mode", "global"], 2, "--mode does not go with --hmm"),
        (["credibility", TOSSES, "--bed", "x.bed"], 2, "--bed needs --hmm"),
    ],
)
def test_a_mismatch_is_refused(seqodds, arguments, status, message):
    assert message in seqodds(*arguments, status=status).err


def test_a_planted_island_is_found_within_its_limit():
    rng, model = np.random.default_rng(1), read_hmm("cpg-islands")
    sea = [0]
    for _ in range(4000):
        sea.append(rng.choice(4, p=model.background[sea[-1]]))
    codes = [*sea[:2000], *rng.choice(4, 600, p=[0.17, 0.33, 0.33, 0.17]), *sea[2000:]]
    found = hmm_credibility(model, "".join("ACGT"[code] for code in codes)).centroid
    assert [segment.label for segment in found.segments()] == ["sea", "island", "sea"]
    assert np.count_nonzero(found.codes != np.repeat([0, 1, 0], [2000, 600, 2001])) <= found.limit(0.99) < 300
