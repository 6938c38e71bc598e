import gzip

import numpy as np
import pytest

from made_up_calls import read_of, tile_of
from seqodds.calls.mapper import Genome, Mapper
from seqodds.errors import InputError
from seqodds.qc.report import assess

CYCLES = 30


def spell(bases):
    return "".join("ACGTN"[base] for base in bases)


def fasta(path, *records):
    path.write_text("".join(f">r{number}\n{spell(bases)}\n" for number, bases in enumerate(records)))
    return path


def windows(record, cycles, circular):
    starts = np.arange(len(record) if circular else max(len(record) - cycles + 1, 0))
    forward = record[(starts[:, None] + np.arange(cycles)) % len(record)]
    return np.concatenate([forward, np.where(forward < 4, 3 - forward, 4)[:, ::-1]])


@pytest.mark.parametrize("circular", [True, False])
@pytest.mark.parametrize(("cycles", "allowed"), [(17, 3), (36, 3), (25, 0), (41, 5)])
def test_the_mapper_agrees_with_brute_force(tmp_path, circular, cycles, allowed):
    rng = np.random.default_rng(cycles)
    records = [rng.integers(4, size=size) for size in (300, 80, 12)]
    records[0][200:250] = records[0][20:70]
    records[1][40:43] = 4
    sources = np.concatenate([windows(record, cycles, True) for record in [*records, np.concatenate(records)]])
    reads = sources[rng.integers(len(sources), size=600)]
    reads = np.where(rng.random(reads.shape) < rng.uniform(0, 0.2, (600, 1)), rng.integers(5, size=reads.shape), reads)
    places = np.concatenate([windows(record, cycles, circular) for record in records])
    distances = ((reads[:, None] != places) | (places == 4)).sum(axis=2)
    best = distances.min(axis=1)

    genome = Genome.read(fasta(tmp_path / "genome.fa", *records))
    found = Mapper(genome, cycles, allowed, circular).place(reads.astype(np.uint8))
    assert 50 < found.is_mapped.sum() < 590
    assert (found.is_mapped == (best <= allowed)).all()
    assert (found.mismatches == best)[found.is_mapped].all()
    is_unique = (distances == best[:, None]).sum(axis=1) == 1
    assert (np.isin(np.arange(600), found.placed) == is_unique)[found.is_mapped].all()
    assert ((found.expected != reads[found.placed]).sum(axis=1) == found.mismatches[found.placed]).all()
    forward = genome.bases[found.sites].astype(int)
    assert (np.where(found.is_reverse[:, None], 3 - forward, forward) == found.expected)[forward < 4].all()


@pytest.fixture(scope="module")
def sequenced():
    """A genome, and reads of it with honest qualities, a variant at 101 and a late artefact at 301."""
    rng = np.random.default_rng(1)
    genome = rng.integers(4, size=600)
    sites = (rng.integers(600, size=(6000, 1)) + np.arange(CYCLES)) % 600
    is_reverse = rng.random((6000, 1)) < 0.5
    sites = np.where(is_reverse, sites[:, ::-1], sites)
    draw = rng.random(sites.shape)
    changed = ((sites == 100) & (draw < 0.3)) | ((sites == 300) & (draw < 0.5) & (np.arange(CYCLES) >= 22))
    truth = (genome[sites] + changed) % 4
    truth = np.where(is_reverse, 3 - truth, truth)
    errors = 10 ** -(rng.uniform(1, 3, (6000, 1)) + rng.uniform(-0.3, 0.3, sites.shape))
    is_wrong = rng.random(sites.shape) < errors
    return genome, (truth + is_wrong * rng.integers(1, 4, sites.shape)) % 4, errors, is_wrong


def test_errors_and_sites_against_a_reference(sequenced, stored, tmp_path):
    genome, bases, errors, is_wrong = sequenced
    calls = stored(tile_of(read_of(bases, errors)))
    numbers = assess([calls], reference=fasta(tmp_path / "genome.fa", genome)).numbers
    control = numbers["control"]
    assert control["mapping_rate"] == pytest.approx((is_wrong.sum(axis=1) <= 3).mean(), abs=0.005)
    assert control["chance_rate"] == 0
    assert control["cycles"]["observed_error"] == pytest.approx(is_wrong.mean(axis=0), abs=0.003)
    assert np.mean(list(control["substitutions"].values())) == pytest.approx(control["observed_error"] / 3, rel=0.02)
    assert sum(row["errors"] for row in control["calibration"]) == control["errors"]
    assert control["predicted_error"] == pytest.approx(control["observed_error"], rel=0.07)
    [variant], [artefact] = (control["sites"][kind]["sites"] for kind in ("variant", "cycle_dependent"))
    assert (variant["position"], artefact["position"], artefact["cycles"][1]) == (101, 301, 30)
    assert (artefact["reference"], artefact["called"]) == (spell(genome[300:301]), spell((genome[300:301] + 1) % 4))
    assert [problem.kind for problem in numbers["problems"]] == ["cycle_dependent_sites"]

    metric, is_mappable = errors.mean(axis=1), is_wrong.sum(axis=1) <= 3
    kept = (metric[is_mappable] < np.quantile(metric[~is_mappable], 0.1)).mean()
    for name in ("snr", "entropy", "expected_error"):
        assert control["roc"][name]["kept_at_10_percent"] == pytest.approx(kept, abs=0.02)


def test_a_wrong_reference_false_qualities_and_short_reads(sequenced, stored, tmp_path):
    genome, bases, errors, _ = sequenced
    reference = fasta(tmp_path / "genome.fa", genome)
    boastful = stored(tile_of(read_of(bases, errors / 100)))
    assert "overconfident" in [problem.kind for problem in assess([boastful], reference=reference).numbers["problems"]]
    assert assess([boastful], reference=fasta(tmp_path / "other.fa", genome[::-1])).numbers["verdict"] == "fail"
    short = assess([stored(tile_of(read_of(bases[:, :4], errors[:, :4])))], reference=reference).numbers
    assert "control" not in short
    assert "too short" in short["notes"][-1]


def vendor_files(folder, bases, scores):
    def qualities(offset):
        return ["".join(map(chr, row + offset)) for row in scores]

    letters = [spell(row) for row in bases]
    dotted = [row.replace("N", ".") for row in letters]
    log_odds = np.where(bases[..., None] == np.arange(4), scores[..., None], -scores[..., None])
    texts = {
        "sanger": [f"@r 1:N:0:1\n{a}\n+\n{b}" for a, b in zip(letters, qualities(33), strict=True)],
        "illumina": [f"@r/1\r\n{a.lower()}\r\n+\r\n{b}\r" for a, b in zip(letters, qualities(64), strict=True)],
        "qseq": [f"M\t1\t1\t1\t5\t6\t0\t1\t{a}\t{b}\t1" for a, b in zip(dotted, qualities(64), strict=True)],
        "seq": [f"1\t1\t5\t-6\t{row}" for row in dotted],
        "prb": ["\t".join(" ".join(map(str, cycle)) for cycle in row) for row in log_odds],
    }
    for name, lines in texts.items():
        (folder / name).write_bytes(gzip.compress(("\ufeff" + "\n".join(lines) + "\n\n").encode()))


def test_every_vendor_format_gives_the_same_numbers(sequenced, stored, tmp_path):
    genome, bases, errors, _ = (part[:600].copy() for part in sequenced)
    bases[::50, 3] = 4
    scores = np.rint(-10 * np.log10(errors)).astype(int) + 10
    vendor_files(tmp_path, bases, scores)
    calls, reference = stored(tile_of(read_of(bases, errors))), fasta(tmp_path / "genome.fa", genome)
    for names in (["sanger"], ["illumina"], ["qseq"], ["prb", "seq"]):
        numbers = assess([calls], reference=reference, vendor=[tmp_path / name for name in names]).numbers
        vendor = numbers["vendor"]
        assert vendor["expected_error"] == pytest.approx((10 ** (-scores / 10))[bases < 4].mean(), rel=0.02)
        assert (vendor["reads"], vendor["bases"]) == (600, numbers["sample"]["bases"])
        assert list(vendor["control"]["reads_by_mismatches"]) == list(numbers["control"]["reads_by_mismatches"])


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([""], "empty"),
        ([">a\nACGT\n"], "not FASTQ, qseq"),
        (["@a\nACGT\n+\nII"], "truncated"),
        (["@a\n\n+\n\n"], "no reads"),
        (["@a/2\nACGT\n+\nIIII\n"], "has a read 2 of 4 cycles"),
        (["1\t1\t5\t6\tAC\n"], "needs its _prb"),
        (["1\t1\t5\t6\tAC\n" * 2, "1 2 3 4\t1 2 3 4\n"], "differs from"),
        (["M\t1\t1\t1\t5\t6\t0\t1\tAC\thh\t1\nM\t1\t1\n"], "read 2 is not a whole qseq line"),
    ],
)
def test_broken_vendor_files(stored, tmp_path, texts, cause):
    paths = [tmp_path / f"dataset_{number}.dat" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    with pytest.raises(InputError, match=cause):
        assess([stored(tile_of(read_of([[0, 1, 2, 3]] * 3, 0.01)))], vendor=paths)


def test_a_library(stored, tmp_path):
    rng = np.random.default_rng(1)
    library = rng.integers(4, size=(200, 12))
    truth = np.concatenate([library[rng.integers(200, size=1600)], rng.integers(4, size=(400, 12))])
    errors = np.where(np.arange(12) == 5, 0.1, 0.005) * np.ones((2000, 1))
    bases = (truth + (rng.random(truth.shape) < errors) * rng.integers(1, 4, truth.shape)) % 4
    calls = stored(tile_of(read_of(bases, errors)))
    control = assess([calls], library=fasta(tmp_path / "library.fa", *library)).numbers["control"]
    assert control["mapping_rate"] == pytest.approx(0.8, abs=0.02)
    assert control["exact_rate"] == pytest.approx((bases == truth)[:1600].all(axis=1).sum() / 2000, abs=0.002)
    assert control["chance_rate"] < 0.01
    assert control["cycles"]["observed_error"] == pytest.approx(errors[0], abs=0.02)


@pytest.mark.parametrize(
    "files",
    [
        {"a": ["ERR1.1 IL2:3:1:0:7/1"], "b": ["ERR1.1 IL2:3:1:0:7/2"]},
        {"a": ["SRR1.1.1 1 length=4"], "b": ["SRR1.1.2 1 length=4"]},
        {"SRR1_1.fastq": ["SRR1.1 2:1101:5:6 length=4"], "SRR1_2.fastq": ["SRR1.1 2:1101:5:6 length=4"]},
        {"forward": ["x"], "reverse": ["x"]},
        {"a": ["SRR1.1 1 length=4", "SRR1.1 1 length=4"]},
    ],
)
def test_the_vendors_mates_are_told_apart(stored, tmp_path, files):
    scores = iter(["IIII", "++++"])
    for name, titles in files.items():
        (tmp_path / name).write_text("".join(f"@{title}\nACGT\n+\n{next(scores)}\n" for title in titles))
    calls = stored(tile_of(*[read_of([[0, 1, 2, 3]] * 3, 0.01)] * 2))
    vendor = assess(calls, vendor=[tmp_path / name for name in reversed(files)]).run.vendor
    assert vendor.cycles.expected_error == pytest.approx([1e-4] * 4 + [0.1] * 4, rel=1e-4)


def test_unmarked_mates_are_not_guessed(stored, tmp_path):
    (tmp_path / "reads").write_text("@x\nACGT\n+\nIIII\n")
    with pytest.raises(InputError, match="which mates"):
        assess(stored(tile_of(*[read_of([[0, 1, 2, 3]] * 3, 0.01)] * 2)), vendor=tmp_path / "reads")


@pytest.mark.parametrize(
    ("scores", "encoding", "errors"),
    [
        ("h;", None, [1e-4, 1 / (1 + 10**-0.5)]),
        ("hB", None, [1e-4, 10**-0.2]),
        ("h@", "solexa", [1e-4, 0.5]),
        ("YE", "phred64", [10**-2.5, 10**-0.5]),
        ("YE", "phred33", [10**-5.6, 10**-3.6]),
    ],
)
def test_an_encoding_is_found_or_asked_for(stored, tmp_path, scores, encoding, errors):
    (tmp_path / "reads").write_text(f"@x\nAC\n+\n{scores}\n")
    calls = stored(tile_of(read_of([[0, 1]] * 3, 0.01)))
    found = assess(calls, vendor=tmp_path / "reads", vendor_encoding=encoding).run.vendor
    assert found.cycles.expected_error == pytest.approx(np.minimum(errors, 0.75), rel=1e-3)
    if encoding:
        with pytest.raises(InputError, match=f'vendor_encoding="{encoding}"'):
            assess(calls, vendor=tmp_path / "reads")


def test_a_library_that_is_lined_up_wrongly(stored, tmp_path):
    rng = np.random.default_rng(2)
    library = rng.integers(4, size=(100, 10))
    truth = np.c_[rng.integers(4, size=(800, 2)), library[rng.integers(100, size=800)]]
    errors = np.where(np.arange(12) == 5, 0.1, 0.002) * np.ones((800, 1))
    bases = (truth + (rng.random(truth.shape) < errors) * rng.integers(1, 4, truth.shape)) % 4
    path = fasta(tmp_path / "library.fa", *library)
    [problem] = [x for x in assess(stored(tile_of(read_of(bases, errors))), library=path).verdict.problems if x.cause]
    assert "offset=2" in problem.cause
    swapped = stored(tile_of(read_of(np.array([1, 2, 0, 3])[bases], errors)))
    accuracy = assess(swapped, library=path, offset=2, bases="GACT").run.control.accuracy
    assert accuracy.mapping_rate > 0.95
    assert accuracy.cycles.observed_error[2:] == pytest.approx(errors[0, 2:], abs=0.03)
