import csv
import gzip
import io
import shutil
import subprocess

import numpy as np
import pytest
from Bio.SeqIO.QualityIO import FastqGeneralIterator

from made_up_calls import random_read, read_of, tile_of
from seqodds.cli.main import main
from seqodds.intensities.tile import TileIdentity


@pytest.fixture
def paired(stored):
    index = [random_read(200, 6, seed, is_index=True) for seed in (3, 4)]
    return stored(tile_of(random_read(200, 20), *index, random_read(200, 15, seed=2)))


def parse(text):
    return list(FastqGeneralIterator(io.StringIO(text)))


def plain_export(read, trim_quality, min_length, max_error_rate, max_expected_errors, max_entropy, min_snr):
    """One read at a time, from the manual: (number, sequence, quality) of each that is kept."""
    for number, (bases, codes) in enumerate(zip(read.bases.tolist(), read.odds, strict=True)):
        odds = 10 ** (-0.03 * codes.astype(float))
        errors = [0.75 if base == 4 else 1 - four[base] / four.sum() for base, four in zip(bases, odds, strict=True)]
        scores = [min(round(-10 * np.log10(error)), 60) for error in errors]
        length, total, best = len(bases), 0, 0
        for cycle in reversed(range(len(bases))):
            total += trim_quality - scores[cycle]
            if total < 0:
                break
            if total > best:
                length, best = cycle, total
        called = [errors[cycle] for cycle in range(length) if bases[cycle] != 4]
        if (
            len(called) >= min_length
            and sum(called) <= min(max_expected_errors, max_error_rate * len(called))
            and read.cluster_values["entropy"][number] / len(bases) <= max_entropy
            and read.cluster_values["snr"][number] >= min_snr
        ):
            sequence = "".join("ACGTN"[base] for base in bases[:length])
            yield number + 1, sequence, "".join(chr(33 + min(score, 41)) for score in scores[:length])


@pytest.mark.parametrize(
    "tighter",
    [
        {},
        {"trim_quality": 25},
        {"trim_quality": 30, "min_length": 17},
        {"max_error_rate": 0.01},
        {"max_expected_errors": 0.1},
        {"max_entropy": 0.1},
        {"min_snr": 4},
    ],
)
def test_filters_match_a_plain_twin(seqodds, stored, tighter):
    read = random_read(300, 20)
    limits = {"trim_quality": 0, "min_length": 1, "max_error_rate": 1, "max_expected_errors": 99}
    limits |= {"max_entropy": 2, "min_snr": -99} | tighter
    options = [f"--{name.replace('_', '-')}={value}" for name, value in limits.items()]
    records = parse(seqodds("fastq", stored(tile_of(read)), *options).out)
    expected = list(plain_export(read, **limits))
    assert [(int(title.split()[0].split(":")[-1]), *rest) for title, *rest in records] == expected
    assert 50 < len(expected) < 300 if tighter else len(expected) == 300


@pytest.mark.parametrize("cycles", [4, 300])
def test_defaults_keep_good_reads_of_any_length_even_past_a_lost_cycle(seqodds, stored, cycles):
    bases, errors = np.zeros((4, cycles), int), np.full((4, cycles), 0.001)
    bases[:, 1] = 4
    errors[1, -1] = 0.5
    errors[2, :-1] = 0.25
    bases[3] = 4
    records = parse(seqodds("fastq", stored(tile_of(read_of(bases, errors)))).out)
    assert [len(sequence) for _, sequence, _ in records] == [cycles, cycles - 1]


def test_a_long_read_keeps_its_sound_start(seqodds, stored):
    errors = np.where(np.arange(300) < [[60], [20]], 0.001, 0.6)
    records = parse(seqodds("fastq", stored(tile_of(read_of(np.zeros((2, 300)), errors)))).out)
    assert [len(sequence) for _, sequence, _ in records] == [60]


def test_keep_all_writes_each_read_in_turn(seqodds, paired):
    records = parse(seqodds("fastq", paired, "--keep-all").out)
    assert [len(sequence) for _, sequence, _ in records] == [20, 6, 6, 15] * 200
    index = f"{records[1][1]}+{records[2][1]}"
    assert [title for title, _, _ in records[:4]] == [f"SeqOdds:1:0:3:1101:0:1 {n}:N:0:{index}" for n in "1122"]


def test_mates_stay_in_step_interleaved_or_apart(seqodds, paired, tmp_path):
    together = parse(seqodds("fastq", paired).out)
    seqodds("fastq", paired, "-o", tmp_path / "r_{read}.fq")
    apart = {file.stem: parse(file.read_text()) for file in tmp_path.glob("r_*")}
    assert sorted(apart) == ["r_1", "r_2", "r_I1", "r_I2"]
    assert (together[::2], together[1::2]) == (apart["r_1"], apart["r_2"])
    assert len({tuple(title.split()[0] for title, _, _ in records) for records in apart.values()}) == 1
    assert 50 < len(apart["r_1"]) < 190
    assert {len(sequence) for _, sequence, _ in apart["r_I1"]} == {6}
    assert len(parse(seqodds("fastq", paired, "--index-reads").out)) == 2 * len(together)


def test_counts_add_up(seqodds, stored, tmp_path):
    calls = stored(tile_of(random_read(300, 20)), tile_of(random_read(0, 20)), tile_of(random_read(100, 20)))
    printed = seqodds("fastq", calls, "--min-snr", 2, "--max-entropy", 0.4, "--counts", tmp_path / "counts.tsv")
    records = parse(printed.out)
    rows = list(csv.DictReader((tmp_path / "counts.tsv").read_text().splitlines(), delimiter="\t"))
    total = {name: sum(int(row[name]) for row in rows) for name in list(rows[0])[4:]}
    assert [(row["tile"], row["clusters"]) for row in rows] == [("1101", "300"), ("1101", "0"), ("1101", "100")]
    assert total["bases_written"] == sum(len(sequence) for _, sequence, _ in records)
    assert total.pop("bases_written") + total.pop("bases_trimmed") == 20 * len(records)
    assert (total.pop("clusters"), total["kept"]) == (sum(total.values()), len(records))
    assert f"kept {len(records)} of 400 clusters" in printed.err
    assert f"{total['low_snr']} for low SNR" in printed.err


def test_losing_most_reads_is_a_warning_and_still_valid_gzip(seqodds, paired, tmp_path):
    assert "kept 0 of" in seqodds("fastq", paired, "--min-length", 99, "--quiet", "-o", tmp_path / "r.gz").err
    assert (tmp_path / "r.gz").read_bytes()[:2] == b"\x1f\x8b"
    assert gzip.decompress((tmp_path / "r.gz").read_bytes()) == b""


def test_gzip_repeats_exactly_on_any_number_of_threads(seqodds, stored, tmp_path):
    calls = stored(tile_of(random_read(20_000, 4), annotations={"spot": np.arange(20_000)}))
    seqodds("fastq", calls, "--keep-all", "-o", tmp_path / "a.fastq.gz", "--threads", 1)
    seqodds("fastq", calls, "--keep-all", "-o", tmp_path / "b.dat", "--gzip", "--threads", 3)
    assert (tmp_path / "a.fastq.gz").read_bytes() == (tmp_path / "b.dat").read_bytes()
    titles = gzip.decompress((tmp_path / "b.dat").read_bytes()).decode().splitlines()[::4]
    assert titles == [f"@SeqOdds:1:0:3:1101:0:{spot + 1} 1:N:0:1 spot={spot}" for spot in range(20_000)]


def test_gzip_to_standard_output(paired, capsysbinary):
    assert main(["fastq", str(paired), "--gzip", "--keep-all"]) == 0
    assert len(parse(gzip.decompress(capsysbinary.readouterr().out).decode())) == 800


def test_entropy_quality_takes_the_raw_posteriors_where_there_are_any(seqodds, stored):
    bases = [[0, 1, 4]]
    raw = read_of(bases, 1e-4).odds
    calls = stored(tile_of(read_of(bases, 0.01, raw_odds=raw)), tile_of(read_of(bases, 0.01)))
    for quality, expected in [("entropy", ['II"', '55"']), ("calibrated", ['55"', '55"'])]:
        records = parse(seqodds("fastq", calls, "--keep-all", "--quality", quality).out)
        assert [scores for _, _, scores in records] == expected


def test_the_same_tile_in_two_files_gets_new_names(seqodds, paired):
    titles = [title for title, _, _ in parse(seqodds("fastq", paired, paired, "--keep-all", "--no-index-reads").out)]
    assert len(set(titles)) == 800


def test_single_and_paired_reads_are_not_mixed(seqodds, stored, paired):
    printed = seqodds("fastq", paired, stored(tile_of(random_read(3, 5)), name="single.h5"), status=1)
    assert (printed.out, "export them separately" in printed.err) == ("", True)


def test_senseless_options_are_refused(seqodds, stored, tmp_path):
    calls = stored(tile_of(random_read(3, 5)), name="calls_1")
    assert "--min-snr" in seqodds("fastq", calls, "--keep-all", "--min-snr", 0, status=2).err
    assert "is an input" in seqodds("fastq", calls, "-o", tmp_path / "calls_{read}", status=2).err


@pytest.mark.skipif(not shutil.which("fastqc"), reason="FastQC is not installed")
def test_fastqc_finds_the_tiles(seqodds, stored, tmp_path):
    places = np.random.default_rng(1).uniform(-200, 2000, (300, 2)).astype(np.float32)
    identities = [TileIdentity(lane="1", tile="1101"), TileIdentity(lane="1", tile="1102"), TileIdentity(well="A:1")]
    calls = stored(*(tile_of(random_read(300, 20), identity=identity, positions=places) for identity in identities))
    seqodds("fastq", calls, "-o", tmp_path / "reads.fastq.gz")
    subprocess.run(["fastqc", "--quiet", "--extract", tmp_path / "reads.fastq.gz"], check=True)
    report = (tmp_path / "reads_fastqc" / "fastqc_data.txt").read_text()
    rows = report.split(">>Per tile sequence quality")[1].split(">>")[0].splitlines()[2:]
    assert {row.split()[0] for row in rows} == {"1101", "1102", "3"}
    assert "Sanger" in report


@pytest.mark.parametrize("quality", ["calibrated", "entropy"])
def test_scores_stop_at_41_unless_more_is_asked_for(seqodds, stored, quality):
    calls = stored(tile_of(read_of([[0, 1, 2]], np.array([[1e-7, 1e-5, 1e-2]]))))
    assert seqodds("fastq", calls, "--quality", quality).out.endswith("\nJJ5\n")
    assert seqodds("fastq", calls, "--quality", quality, "--max-quality", 55).out.endswith("\nXS5\n")
