import gzip

import numpy as np
import pytest

from seqodds.boltzmann.pairing import read_comparisons
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.sequences import Record, guess_alphabet, read_sequences

DNA = "ACGTTGCAAGCTTAGGCTAACGGTATCCGATGCA"
PROTEIN = "MVLSPADKTNVKAAWGKVGAHAGEYGAEALERMF"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="dataset_1.dat"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        ">a first\nacg-t\n\nA.C 10\n>b\nGG*\n",
        "\ufeff>a\r\nACGT\r\nAC\r\n\ufeff>b\r\nGG",
        "; a remark\n\n> a\rACGTAC\r>b\rGG\r",
        gzip.compress(b">a\nACGTAC\n>b\nGG\n"),
        ">a\nACGTAC\n>b\nGG\n".encode("utf-16"),
        "@a\nACGTAC\n+\n@IIIII\n@b x\nGG\n+b x\nII\n\n",
    ],
)
def test_files_as_people_save_them(saved, content):
    assert read_sequences(saved(content)) == [Record("a", b"ACGTAC", 1), Record("b", b"GG", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "empty"),
        ("ACGT\n", "not FASTA or FASTQ"),
        ("@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII", "truncated"),
        (gzip.compress(b">a\nACGT\n" * 99)[:-12], "truncated"),
        (">a\n\n>b\n", "no usable sequence"),
        (f">a\n{DNA}\n", "no pair"),
        (f">a\n{DNA}\n>b\n{PROTEIN}\n", "alphabet="),
        (">a\nMKVHAWS\n>b\nMRVHSWS\n", "alphabet="),
    ],
)
def test_broken_and_ambiguous_files_name_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_comparisons(saved(content))


def test_an_unusable_record_is_reported_and_keeps_zip_in_step(saved, caplog):
    queries, targets = saved(f">a\n{DNA}\n>b\nAC?T\n>c\n{DNA}\n"), saved(f">x\n{DNA}\n>y\n{DNA}\n>z\n{DNA}\n", "t")
    assert [(q.name, t.name) for q, t in read_comparisons(queries, targets, "zip")] == [("a", "x"), ("c", "z")]
    assert "record 2 ('b') holds '?'" in caplog.text


def test_the_alphabet_follows_from_the_letters_unless_the_scores_settle_it():
    def guess(*texts, expected=None):
        return guess_alphabet([Record.of("", text) for text in texts], expected)

    assert guess(DNA.replace("T", "U"), "NNNN", "ACGTRY") == "dna"
    assert guess(PROTEIN, "GAGAGA") == "protein"
    assert guess("GATTACA", expected="protein") == "protein"
    with pytest.raises(InputError, match='alphabet="dna"'):
        guess(DNA, expected="protein")


def test_ambiguous_letters_score_the_mean_of_what_they_stand_for():
    def score(scoring, pair):
        return scoring.matrix[tuple(scoring.encode(pair))]

    dna, protein = Scoring.of("dna"), Scoring.of("protein")
    assert [score(dna, pair) for pair in ("NN", "NA", "RA", "RC", "UT", "XA")] == [-2, -2, 1, -4, 5, -2]
    assert [score(protein, pair) for pair in ("UC", "OK", "XX", "*A")] == [9, 5, -1, -4]


@pytest.mark.parametrize(("file", "name"), [("EDNAFULL", "nuc.4.4"), ("PAM30", "pam30"), ("BLOSUM62", "blosum62")])
def test_matrix_files_as_their_makers_write_them(shared, file, name):
    read, known = Scoring.of(matrix=shared / "data" / "alignment" / "matrices" / file), Scoring.of(matrix=name)
    plain = known.background > 0
    assert np.array_equal(read.matrix[plain][:, plain], known.matrix[plain][:, plain])


def test_a_typed_matrix_in_any_order_and_a_cut_one(saved):
    text = "\ufeff# mine\r\n\r\n a c g u\r\nu 0 1 0 2,5\r\na 1 0 0 0\r\nc 0 1 0 0\r\ng 0 0 1 0\r\n"
    scoring = Scoring.of(matrix=saved(text))
    assert scoring.matrix[3, :4].tolist() == [0, 1, 0, 2.5]
    with pytest.raises(InputError, match="not a whole scoring matrix"):
        Scoring.of(matrix=saved(text[:-6]))


def test_frequencies_from_text_or_a_table(saved):
    expected = [0.3, 0.2, 0.2, 0.3]
    assert parse_frequencies("a=3,c=2,g=2,u=3", "dna")[:4] == pytest.approx(expected)
    table = saved("letter;share\r\nT;0,3\r\nA;0,3\r\nC;0,2\r\nG;2e-1\r\n")
    assert parse_frequencies(str(table), "dna")[:4] == pytest.approx(expected)
    with pytest.raises(InputError, match="no frequency for T"):
        parse_frequencies("A=1,C=1,G=1", "dna")
