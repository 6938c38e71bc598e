import numpy as np
import pytest
from Bio import SeqIO

from seqodds import open_calls
from seqodds.calls.quality import error_probabilities


@pytest.fixture
def run_folder(seqodds, tmp_path):
    seqodds("simulate", "-o", tmp_path / "run.tar", "--clusters", 200, "--tiles", 2, "--reads", "12,I4,12")
    return tmp_path / "run.tar"


def test_reads_are_fitted_apart_and_provenance_is_kept(seqodds, run_folder, tmp_path):
    seqodds("call", run_folder, "-o", tmp_path / "calls.h5", "--reads", "12,I4,12", "--base-frequencies", "3,2,2,3")
    calls = open_calls(tmp_path / "calls.h5")
    assert [[(read.cycles, read.is_index) for read in tile.reads] for tile in calls] == [
        [(12, False), (4, True), (12, False)]
    ] * 2
    assert calls[0].reads[0].parameters["base_frequencies"] == pytest.approx([0.3, 0.2, 0.2, 0.3])
    assert calls.provenance["reads"] == "12,I4,12"


def test_cycles_are_counted_across_the_reads(seqodds, run_folder, tmp_path):
    seqodds("call", run_folder, "-o", tmp_path / "calls.h5", "--reads", "12,I4,12", "--cycles", "3-15", "--independent")
    tile = open_calls(tmp_path / "calls.h5")[0]
    assert [(read.cycles, read.is_index) for read in tile.reads] == [(10, False), (3, True)]
    assert len(tile.sample_intensities) == 13


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--reads", "12,12"], 1, "has 28 cycles"),
        (["--reads", "12;12"], 2, "reads must look like"),
        (["--base-frequencies", "1,2,3"], 2, "four positive numbers"),
        (["--cycles", "9-3"], 2, "a first and a last cycle"),
        (["--cycles", "1-29"], 1, "has only 28 cycles"),
        (["--column", "barcode"], 2, "--library"),
    ],
)
def test_bad_options_get_one_line_and_no_file(seqodds, run_folder, tmp_path, options, status, cause):
    printed = seqodds("call", run_folder, "-o", tmp_path / "calls.h5", *options, status=status).err
    assert cause in printed
    assert printed.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["run.tar"]


@pytest.mark.parametrize(("model", "perfect"), [("full", 35), ("seraphim", 27)])
def test_real_phix_clusters(seqodds, shared, tmp_path, model, perfect):
    seqodds("call", shared / "data/illumina/phix_100/test100_int.txt", "-o", tmp_path / "calls.h5", "--model", model)
    seqodds("fastq", tmp_path / "calls.h5", "-o", tmp_path / "reads.fastq", "--keep-all")
    genome = SeqIO.read(shared / "data/phix/phiX174_illumina.fa", "fasta").seq
    strands = f"{genome * 2} {genome.reverse_complement() * 2}"
    assert sum(str(read.seq) in strands for read in SeqIO.parse(tmp_path / "reads.fastq", "fastq")) >= perfect


def test_real_failed_tile_says_so(seqodds, shared, tmp_path):
    printed = seqodds("call", shared / "data/illumina/failed_tile", "-o", tmp_path / "calls.h5").err
    tile = open_calls(tmp_path / "calls.h5")[0]
    assert "no positions" in printed
    assert "no positions" in tile.notes[0]
    errors = error_probabilities(tile.reads[0].bases, tile.reads[0].odds)
    assert errors.mean() > 0.5
    assert np.mean((errors < 0.01) & (tile.reads[0].bases == 0)) < 0.02


def test_real_run_goes_through_to_fastq(seqodds, shared, tmp_path):
    seqodds("call", shared / "data/illumina/rta_run", "-o", tmp_path / "calls.h5", "--model", "seraphim")
    seqodds("fastq", tmp_path / "calls.h5", "-o", tmp_path / "reads.fastq", "--keep-all")
    assert (tmp_path / "reads.fastq").read_bytes().count(b"\n") == 4 * (153_010 + 149_900)
