import io
from pathlib import Path

import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from seqodds.errors import InputError, as_flag, option, options_spelled
from seqodds.io.sequences import Record, as_records


def named(source):
    return [(record.number, record.name, record.letters) for record in as_records(source, "q")]


def test_every_kind_of_input_gives_records(tmp_path):
    path = tmp_path / "two.fa"
    path.write_text(">a\nACGT\n>b\nGG\n")
    both = [(1, "a", b"ACGT"), (2, "b", b"GG")]
    for source in (path, str(path), path.read_text(), io.StringIO(path.read_text()), {"a": "ACGT", "b": Seq("GG")}):
        assert named(source) == both
    for source in ("ACGT", "ac gt\n", b"ACGT", Seq("ACGT"), SeqRecord(Seq("ACGT")), "1 AC\n3 GT"):
        assert named(source) == [(1, "q", b"ACGT")]
    mixed = iter([path, "MKV", SeqRecord(Seq("W"), id="w"), Record("r", b"C", 9)])
    assert named(mixed) == [*both, (3, "q_2", b"MKV"), (4, "w", b"W"), (5, "r", b"C")]


def test_a_string_is_never_misread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("GAG").write_text(">a\nACGT\n")
    for doubtful in ("GAG", "reads", "My-genes"):
        with pytest.raises(InputError, match="could be"):
            as_records(doubtful)
    for missing in ("reads.fa", "DATA/READS", "SEQ1"):
        with pytest.raises(FileNotFoundError):
            as_records(missing)
    assert named(Path("GAG")) == [(1, "a", b"ACGT")]
    assert named("mkvlaagiv" * 500) == [(1, "q", b"MKVLAAGIV" * 500)]


def test_options_are_named_as_the_user_would_give_them():
    def spelled():
        return [option("alphabet", "dna"), option("gap_open"), option("both_strands", True)]

    with options_spelled(as_flag):
        assert spelled() == ["--alphabet dna", "--gap-open", "--both-strands"]
    assert spelled() == ['alphabet="dna"', "gap_open=", "both_strands=True"]
