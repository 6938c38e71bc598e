"""Every format gives the same rows, is written back as it was read, and fails in one line when it is cut short."""

import io

import pytest
from Bio import Align, AlignIO

from seqodds.boltzmann.jobs.user_alignments import read_given
from seqodds.errors import InputError
from seqodds.io.alignments import as_alignment, read_alignments

ROWS = {"first": "MKVLE--FGHIKLMNPQRSTVWY" * 3, "second": "MKILEQQFGH-KLMNPQRSTVWY" * 3}
A, B = ROWS.values()


def written_by_biopython(format):
    records = AlignIO.read(io.StringIO("".join(f">{name}\n{row}\n" for name, row in ROWS.items())), "fasta")
    for record in records:
        record.annotations["molecule_type"] = "protein"
    AlignIO.write(records, text := io.StringIO(), format)
    return text.getvalue()


NEEDLE = """########################################
# Program: needle
# Align_format: srspair
########################################

#=======================================
#
# Aligned_sequences: 2
# 1: first
# 2: second
# Matrix: EBLOSUM62
#
# Length: 69
# Score: 250.5
#
#=======================================

""" + (
    f"first              1 {A[:50]}     46\n{' ' * 21}{'|' * 50}\nsecond             1 {B[:50]}     48\n\n"
    f"first             47 {A[50:]}     63\n{' ' * 21}{'|' * 19}\nsecond            49 {B[50:]}     66\n\n\n"
    f"#{'-' * 39}\n#{'-' * 39}\n"
)
FORMATS = "fasta clustal stockholm phylip phylip-relaxed phylip-sequential nexus"
TEXTS = {format: written_by_biopython(format) for format in FORMATS.split()} | {
    "emboss": NEEDLE,
    "seqret": f"CLUSTAL\n\nfirst   {A[:60]}\nsecond  {B[:60]}\n        \n\nfirst   {A[60:]}\nsecond  {B[60:]}\n  \n",
    "paml": f"  2  69  S\n\nfirst\n{A[:30]}\n{A[30:]}\n\nsecond\n{B[:30]}\n{B[30:]}\n",
    "dittos": f">first\n{A}\n>second\n" + "".join("." if a == b else b for a, b in zip(A, B, strict=True)) + "\n",
}


@pytest.mark.parametrize("format", TEXTS)
def test_a_format_is_read_and_written_back(format, tmp_path):
    (path := tmp_path / "in").write_bytes(b"\xef\xbb\xbf" + TEXTS[format].replace("\n", "\r\n").encode())
    alignment = as_alignment(path)
    assert dict(zip(alignment.names, alignment.rows, strict=True)) == ROWS
    alignment.write(out := tmp_path / "out")
    assert [str(record.seq) for record in AlignIO.read(out, alignment.format)] == [A, B]
    assert as_alignment(out).rows == [A, B]
    assert len(read_given(path)[0][0].given) == 60


@pytest.mark.parametrize("format", TEXTS)
def test_a_file_cut_short_never_crashes(format):
    text, refused = TEXTS[format], 0
    for length in range(0, len(text), 3):
        try:
            as_alignment(text[:length] + "\n")
        except InputError:
            refused += 1
    assert refused > len(text) / 6


@pytest.mark.parametrize("format", ["fasta", "clustal", "stockholm", "phylip", "nexus"])
def test_long_names_are_written_whole(format, tmp_path):
    names = [f"sp|P12345.1|a_name_of_more_than_thirty_characters_{end}" for end in "ab"]
    as_alignment(dict(zip(names, [A, B], strict=True))).write(tmp_path / "out", format)
    assert as_alignment(tmp_path / "out").names == names


def test_strict_phylip_names_may_hold_spaces_and_touch_the_letters(tmp_path):
    alignment = as_alignment(text := "2 5\nH. sapiensACG-T\nMouse     ACGGT\n")
    assert (alignment.names, alignment.rows) == (["H. sapiens", "Mouse"], ["ACG-T", "ACGGT"])
    alignment.write(tmp_path / "out")
    assert (tmp_path / "out").read_text() == text


def test_biopython_alignments_are_taken():
    for module in (Align, AlignIO):
        alignment = as_alignment(module.read(io.StringIO(TEXTS["fasta"]), "fasta"))
        assert (alignment.names, alignment.rows) == (list(ROWS), [A, B])


def test_a3m_is_told_from_masked_fasta_even_when_its_rows_are_equally_long(tmp_path):
    a3m = as_alignment(">a\nMKVrqLEFGHW\n>b\nMKVLEFGggHW\n")
    assert a3m.rows == ["MKVrqLEFG..HW", "MKV..LEFGggHW"]
    a3m.write(tmp_path / "out")
    assert (tmp_path / "out").read_text() == ">a\nMKVrqLEFGHW\n>b\nMKVLEFGggHW\n"
    assert as_alignment(">a\nACgtACGTAC\n>b\nACGTACgtAC\n").rows == ["ACgtACGTAC", "ACGTACgtAC"]


@pytest.mark.parametrize(("name", "insert", "pairs"), [("x", "r", 6), ("x.a2m", "r.", 6), ("x.fa", "r.", 7)])
def test_insertions_are_unaligned_but_not_in_fasta(name, insert, pairs, tmp_path):
    (path := tmp_path / name).write_text(f">a\nMKVrqLEF\n>b\nMKV{insert}LEF\n")
    assert len(read_given(path)[0][0].given) == pairs


def test_equal_a3m_means_the_same_as_dotted_a2m(shared, tmp_path):
    (unnamed := tmp_path / "dataset.dat").write_bytes((shared / "cases/sequences/equal.a3m").read_bytes())
    assert read_alignments(unnamed)[0].rows == read_alignments(shared / "cases/sequences/dotted.a2m")[0].rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">a\nACGT\n>b\nACG\n", "not aligned"),
        (">a\nACGT\n", "two rows"),
        ("a,b\n1,2\n", "none of them"),
        ("3 4\na ACGT\nb ACGT\n", "3 rows of 4"),
        (TEXTS["stockholm"] * 2, "2 alignments"),
    ],
)
def test_what_is_not_one_alignment_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        as_alignment(text)
