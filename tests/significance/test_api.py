"""`seqodds.pvalue` and `seqodds.pvalues`."""

import csv
from pathlib import Path

import numpy as np
import pytest
from Bio import SeqIO

import seqodds
from seqodds.boltzmann.profiles.inputs import read_search
from seqodds.boltzmann.profiles.pvalues import ProfileSignificance
from seqodds.cli.main import main
from seqodds.errors import UsageError

DATA = Path(__file__).resolve().parents[2] / "test-data"
PAIR = DATA / "protein_pair.fasta"


def test_arrow_table_is_the_commands_table(tmp_path):
    assert main(["pvalue", str(PAIR), "-o", str(tmp_path / "out.tsv")]) == 0
    (written,) = csv.DictReader((tmp_path / "out.tsv").read_text().splitlines(), delimiter="\t")
    (row,) = seqodds.pvalues(PAIR).to_arrow().to_pylist()
    assert list(row) == list(written)
    assert row == {name: type(row[name])(cell) if cell else None for name, cell in written.items()}


def test_strings_records_and_paths_agree():
    first, second = SeqIO.parse(PAIR, "fasta")
    found = [seqodds.pvalue(*given).log10_p for given in [(PAIR,), (first, second), (str(first.seq), second.seq)]]
    assert len(set(found)) == 1


@pytest.mark.parametrize(
    ("options", "named"),
    [({"score": 3}, "lengths="), ({"statistic": "viterbi"}, "statistic="), ({"precision": 0}, "precision")],
)
def test_errors_name_arguments(options, named):
    with pytest.raises(UsageError, match=named) as error:
        seqodds.pvalue(PAIR, **options)
    assert "--" not in str(error.value)


def test_profile_pairs_honour_frequencies():
    pair = read_search(DATA / "dna_profiles.hmm", DATA / "dna_profile_targets.fasta").pairs()[0]
    judge = ProfileSignificance(frequencies=np.pad([0.7, 0.1, 0.1, 0.1], (0, 11)), both_strands=False)
    (answer,) = judge.of_pairs([pair])
    assert answer.p == judge.of_score([pair[0]], answer.question.length, answer.question.score)[0].p
