"""Faults lose nothing, broken input gets one line, and users' text stays text: across all the commands."""

import csv
import gzip
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from seqodds.boltzmann.scoring import Scoring
from seqodds.calls.store import write_calls
from seqodds.errors import UsageError
from seqodds.intensities.read import read_tiles
from seqodds.outputs import atomic_output, together
from seqodds.plotting import write_pdf
from seqodds.tables import cell, text_of

DATA = Path(__file__).parents[1] / "test-data"
COMMAND = [sys.executable, "-m", "seqodds"]
FILES = {
    "cif": "tile.cif",
    "positions": "tile_pos.txt",
    "calls": "run_calls.h5",
    "spot_calls": "spot_calls.h5",
    "library": "barcode_library.tsv",
    "spots": "spots_wide.tsv",
    "fasta": "protein_pair.fasta",
    "genome": "genome.fasta",
    "matrix": "dna_matrix.txt",
    "frequencies": "dna_frequencies.tsv",
    "profile": "dna_profiles.hmm",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES.values():
        shutil.copy(DATA / name, name)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("call {} -o out", "cif spots"),
        ("call tile.cif --positions {} -o out", "positions"),
        ("split {} -o out", "cif spots"),
        ("fastq {} -o out", "calls spot_calls"),
        ("barcodes {} --library barcode_library.tsv -o out", "calls spot_calls"),
        ("barcodes spot_calls.h5 --library {} -o out", "library genome"),
        ("qc {} --json out", "calls spot_calls"),
        ("qc spot_calls.h5 --reference {} --json out", "genome"),
        ("simulate --reference {} -o out.cif", "genome"),
        ("pvalue {} -o out", "fasta"),
        ("pvalue genome.fasta genome.fasta --matrix {} -o out", "matrix"),
        ("pvalue genome.fasta genome.fasta --frequencies {} -o out", "frequencies"),
        ("pvalue --profile {} genome.fasta -o out", "profile"),
        ("credibility protein_pair.fasta --significance {} -o out", ""),
        ("credibility --alignment {} -o out", ""),
    ],
)
def test_a_broken_or_foreign_file_gets_one_line_and_no_output(seqodds, command, kinds):
    whole = {kind: Path(name).read_bytes() for kind, name in FILES.items()}
    broken = [gzip.compress(data, 1)[:-9] if kind in kinds.split() else data for kind, data in whole.items()]
    broken += [b"", b"x" * 99_999, b"@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII", b">a\nACGT\n>b\nACGT\n>c", None, "folder"]
    broken += [b"# STOCKHOLM 1.0\n#=GC RF xxxxxxxx\n//\n", b"CLUSTAL W\n\n"]
    broken += [b">a\nACGT\n>b\n"] * (command == "pvalue {} -o out")
    path = Path("dataset_1.dat")
    for data in broken:
        if isinstance(data, bytes):
            path.write_bytes(data)
        elif data:
            path.mkdir()
        printed = seqodds(*command.format(path).split(), status=1)
        assert printed.err.count("\n") == 1 and len(printed.err) < 1100 and not printed.out
        assert {entry.name for entry in Path().iterdir()} - {path.name} == set(FILES.values())
        path.rmdir() if path.is_dir() else path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    "command",
    [
        "call tile.cif -o tile.cif",
        "call tile.cif -o tile_pos.txt",
        "call . -o tile.cif",
        "call . -o tile_pos.txt",
        "call tile.cif -o soft",
        "call tile.cif -o hard",
        "fastq reads_1 -o reads_{read}",
        "fastq run_calls.h5 -o new_{read} --counts new_2",
        "barcodes spot_calls.h5 --library barcode_library.tsv -o new --summary barcode_library.tsv",
        "qc run_calls.h5 --json new --tiles ./new",
        "simulate --reference genome.fasta -o new.cif --genome genome.fasta",
        "pvalue genome.fasta genome.fasta --matrix dna_matrix.txt -o dna_matrix.txt",
        "pvalue genome.fasta genome.fasta --frequencies dna_frequencies.tsv --curve dna_frequencies.tsv",
        "credibility protein_pair.fasta --fasta protein_pair.fasta",
    ],
)
def test_an_output_overwrites_no_input_and_no_other_output(seqodds, command):
    Path("soft").symlink_to("tile_pos.txt")
    os.link("tile.cif", "hard")
    shutil.copy("run_calls.h5", "reads_1")
    before = contents()
    message = seqodds(*command.split(), status=2).err
    assert "is an input" in message or "two outputs" in message
    assert contents() == before


def test_the_library_guards_its_inputs_too():
    with pytest.raises(UsageError, match="is an input"):
        write_calls("tile_pos.txt", read_tiles(["tile.cif"]), {})


@pytest.mark.parametrize("fault", [KeyboardInterrupt, PermissionError])
def test_a_fault_while_publishing_puts_back_what_was_there(monkeypatch, fault):
    replace = Path.replace

    def failing(path, target):
        if target.name == "last":
            raise fault
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    before = contents()
    with pytest.raises(fault), together():
        for name in ("tile.cif", "new", "last"):
            with atomic_output(name) as partial:
                partial.write_text("new")
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "call tile.cif --model seraphim -o earlier",
        "split tile.cif -o new/tiles",
        "fastq run_calls.h5 -o reads_{read}.gz --counts earlier",
        "barcodes spot_calls.h5 --library barcode_library.tsv -o new --summary earlier",
        "simulate --clusters 300 -o new --genome earlier --genome-length 500 --truth truth",
        "credibility protein_pair.fasta -o earlier --pairs new",
    ],
)
def test_a_full_disk_leaves_no_output_and_harms_no_earlier_one(seqodds, command):
    Path("earlier").write_text("earlier")
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        printed = seqodds(*command.split(), "--quiet", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert printed.err.count("\n") == 1 and "too large" in printed.err
    assert contents() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_output_and_harms_no_earlier_one(number):
    Path("earlier").write_text("earlier")
    os.mkfifo("pipe")  # nobody reads it, so the command waits there with its other output begun
    before = contents()
    with subprocess.Popen(
        [*COMMAND, "fastq", "run_calls.h5", "--counts", "earlier", "-o", "pipe"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(Path().glob(".partial-*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        message = process.stderr.read()
    if number == signal.SIGKILL:
        next(Path().glob(".partial-*")).unlink()
    else:
        assert (process.returncode, message) == (128 + number, b"seqodds: error: interrupted\n")
    assert contents() == before


def test_a_closed_pipe_is_quiet():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "fastq", "run_calls.h5", "--counts", "counts"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 128 + signal.SIGPIPE and not Path("counts").exists()


def test_standard_output_by_name_keeps_what_it_holds():
    with Path("log").open("a") as handle:
        print("earlier", file=handle, flush=True)
        subprocess.run([*COMMAND, "fastq", "run_calls.h5", "--quiet", "-o", "-"], stdout=handle, check=True)
    assert Path("log").read_text().startswith("earlier\n@SeqOdds")


def test_a_name_in_another_encoding_can_title_a_pdf():
    write_pdf("titled.pdf", [Figure((1, 1))], os.fsdecode(b"caf\xe9"))
    assert b"/Title (caf" in Path("titled.pdf").read_bytes()


@given(st.text("'\"=+-@1.eA(", max_size=6))
def test_a_cell_gives_back_its_text(text):
    assert text_of(cell(text)) == text
    assert next(csv.reader([f"{cell(text)}\tnext"], delimiter="\t")) == [cell(text), "next"]


def test_numbers_and_strands_are_left_alone():
    plain = ["-", "+", "-3.25", "-1e-5", "-inf", "3.4e-1314", "a=b"]
    assert list(map(cell, [*plain, -7, -0.5])) == [*plain, "-7", "-0.5"]


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


NAMES = ["=1+1", "-2+3", "+A1", "@SUM(A1)", '"open', "'=1+1"]


def test_ids_stay_text_and_are_found_again(seqodds):
    Path("q.fa").write_text("".join(f">{name}\nGGATTACAGATTACACC\n" for name in NAMES))
    Path("t.fa").write_text(">t\nTTTTTTGGATTACAGATTACACC\n")
    inputs, written = ["q.fa", "t.fa", "--mode", "global"], [f"'{name}" for name in NAMES]
    seqodds("pvalue", *inputs, "--precision", 0.5, "-o", "p.tsv")
    rows = table(Path("p.tsv").read_text())
    assert [row["query"] for row in rows] == written and rows[0]["query_aligned"].startswith("------G")
    rows = table(seqodds("credibility", *inputs, "--significance", "p.tsv", "--pairs", "pairs.tsv").out)
    assert [(row["query"], int(row["query_record"])) for row in rows] == list(zip(written, range(1, 7), strict=True))
    assert {row["query"] for row in table(Path("pairs.tsv").read_text())} == set(written)


def test_a_librarys_labels_stay_text(seqodds):
    labels = [*NAMES, "-", "-1.5"]
    barcodes = [row["barcode"] for row in table(Path("barcode_library.tsv").read_text())]
    with Path("library.csv").open("w", newline="") as handle:
        csv.writer(handle).writerows([("barcode", "=gene"), *zip(barcodes, labels * len(barcodes), strict=False)])
    rows = table(seqodds("barcodes", "spot_calls.h5", "--library", "library.csv").out)
    assert {row["'=gene"] for row in rows} == {"", *map(cell, labels)}


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (", ", "."), (" ,", "."), (";", ","), ("\t", ",")])
@pytest.mark.parametrize("corner", ["", "from"])
def test_a_matrix_saved_by_a_spreadsheet(separator, mark, corner):
    rows = [["My matrix"], [corner, *"ACGT"], *([a, *("2.5" if a == b else "-1" for b in "ACGT")] for a in "ACGT")]
    Path("matrix").write_text("".join(separator.join(row).replace(".", mark) + "\r\n" for row in rows))
    assert np.array_equal(Scoring.of(matrix="matrix").matrix[:4, :4], 3.5 * np.eye(4) - 1)


def test_ids_saved_as_floats():
    Path("spots.csv").write_text("spot,tile,c1_A,c1_C,c1_G,c1_T\n1.0,7.0,1,2,3,4\n2.0,7,1,2,3,4\n1.5,7.10,1,2,3,4\n")
    found = {tile.identity.tile: tile.annotations["spot"].tolist() for tile in read_tiles(["spots.csv"])}
    assert found == {"7": [1, 2], "7.10": ["1.5"]}
