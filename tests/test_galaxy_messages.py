"""What a Galaxy user reads when a job fails."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def job(seqodds, tmp_path, monkeypatch):
    """Run a command as a wrapper does, with each dataset linked under its name in a folder of the job's."""
    monkeypatch.setenv("SEQODDS_WRAPPERS", str(ROOT / "tools"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "input").mkdir()

    def run(command, datasets, *options, status=1):
        for name, source in datasets.items():
            (tmp_path / "input" / name).symlink_to(ROOT / "test-data" / source)
        printed = seqodds(command, *(f"input/{name}" for name in datasets), *options, status=status)
        assert printed.err.count("\n") == bool(status)
        assert not re.search(r"--\w|input/|seqodds:|TARGET|CALLS|/tmp", printed.err)
        return printed

    return run


def test_the_remedy_comes_first_in_the_words_of_the_form(job):
    message = job("call", {"Zoë's spots": "spots_wide.tsv"}, "-o", "calls.h5").err
    remedy, cause = message.split(". Cause: ")
    assert "“The base of each channel”" in remedy and cause.startswith("Zoë's spots: ")


def test_a_wrong_dataset_is_named(job):
    message = job("split", {"My genome": "genome.fasta"}, "-o", "tiles").err
    assert message.startswith("Give ") and "My genome: not an intensity file" in message


def test_an_empty_collection_points_to_the_step_before(job):
    assert job("qc", {}, "--pdf", "report.pdf", status=2).err.startswith("Open the first red item")


def test_a_value_out_of_range_names_its_field(job):
    assert "“Highest quality score”" in job("fastq", {"calls": "tile_calls.h5"}, "--max-quality", 99, status=2).err


def test_progress_stays_out_of_the_way_of_an_error(job):
    printed = job("fastq", {"calls": "tile_calls.h5"}, "-o", "reads.fastq", status=0)
    assert "kept" in printed.out
