"""The default export, through the tools that people call SNPs with."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from made_up_calls import read_of, tile_of


def needs(*programs):
    lacking = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(lacking), reason=f"{', '.join(lacking)} not installed")


def shell(script, folder):
    command = ["bash", "-c", f"set -euo pipefail; {script}"]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@needs("bwa", "samtools", "freebayes")
def test_every_planted_snp_and_no_false_one(seqodds, shared, tmp_path):
    subprocess.run([sys.executable, shared / "bench/make_tile.py", "ga36", tmp_path, "--variants", "0.1"], check=True)
    seqodds("call", tmp_path / "s_1_0001.cif", "-o", tmp_path / "calls.h5")
    seqodds("fastq", tmp_path / "calls.h5", "-o", tmp_path / "reads.fastq")
    assert (tmp_path / "reads.fastq").read_text().count("\n") / 4 >= 0.85 * 30_000
    assert shell(f"bash '{shared}/bench/count_snps.sh' reads.fastq", tmp_path) == "planted=20 false=0\n"


@needs("bwa", "bowtie2", "samtools", "bcftools")
def test_pairs_pass_through_both_aligners_and_bcftools(seqodds, tmp_path):
    tile, genome, variants = (tmp_path / name for name in ("tile.cif", "genome.fa", "variants.tsv"))
    library = ["--genome-length", 1000, "--insert-size", 120, "--variants", 5, "--clusters", 1500]
    seqodds("simulate", "-o", tile, "--reads", "40,I6,40", *library, "--genome", genome, "--variant-table", variants)
    seqodds("call", tile, "--reads", "40,I6,40", "-o", tmp_path / "calls.h5")
    seqodds("fastq", tmp_path / "calls.h5", "-o", tmp_path / "reads.fastq.gz")
    planted = [line.split("\t")[1] for line in variants.read_text().splitlines()[1:]]
    for aligner in (
        "bwa index genome.fa; bwa mem -p genome.fa reads.fastq.gz",
        "bowtie2-build -q genome.fa genome >&2; bowtie2 -x genome --interleaved reads.fastq.gz",
    ):
        shell(f"{aligner} | samtools sort -o reads.bam", tmp_path)
        assert int(shell("samtools view -c -f 2 reads.bam", tmp_path)) > 0.9 * 3000
        caller = "bcftools mpileup -f genome.fa reads.bam | bcftools call -mv --ploidy 1 | bcftools query -f '%POS\\n'"
        assert shell(caller, tmp_path).split() == planted


@pytest.mark.parametrize("model", ["full", "seraphim"])
def test_a_failed_tile_is_dropped(seqodds, shared, tmp_path, model):
    seqodds("call", shared / "data/illumina/failed_tile/s_2_0001.cif", "--model", model, "-o", tmp_path / "calls.h5")
    assert seqodds("fastq", tmp_path / "calls.h5").out.count("\n") / 4 < 0.02 * 365


def exported(seqodds, stored, folder, poorest):
    """Reads that are nearly all far above Q41, and what the export said of them."""
    errors = np.full((300, 40), 1e-6)
    errors[::10, 20] = poorest
    calls = stored(tile_of(read_of(np.random.default_rng(1).integers(4, size=errors.shape), errors)))
    return seqodds("fastq", calls, "-o", folder / "reads.fastq").err


@needs("TrimmomaticSE")
@pytest.mark.parametrize(("poorest", "flag"), [(0.003, ""), (1e-3, "-phred33")])
def test_trimmomatic_keeps_good_reads(seqodds, stored, tmp_path, poorest, flag):
    assert ("-phred33" in exported(seqodds, stored, tmp_path, poorest)) == bool(flag)
    shell(f"TrimmomaticSE -threads 1 {flag} reads.fastq kept.fastq SLIDINGWINDOW:4:30 MINLEN:40", tmp_path)
    assert (tmp_path / "kept.fastq").read_text() == (tmp_path / "reads.fastq").read_text()


@needs("fastqc")
def test_fastqc_shows_the_qualities_that_were_written(seqodds, stored, tmp_path):
    exported(seqodds, stored, tmp_path, 0.003)
    report = shell("fastqc -q --extract reads.fastq; cat reads_fastqc/fastqc_data.txt", tmp_path)
    assert "Encoding\tSanger" in report and "\n1\t41.0\t41.0" in report
