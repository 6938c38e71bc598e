import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from made_up_calls import read_of, tile_of
from seqodds import barcodes
from seqodds.basecall.caller import call_tile
from seqodds.calls.quality import entropies, error_probabilities, phred
from seqodds.calls.records import Fault
from seqodds.intensities.tile import TileIdentity
from seqodds.qc.report import assess
from seqodds.simulate.settings import Settings
from seqodds.simulate.tile import simulate_tile


def kinds(numbers):
    return [problem.kind for problem in numbers["problems"]]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"clusters": 40, "seed": 2},
        {"reads": "4"},
        {"reads": "20,I6,20"},
        {"model": "seraphim"},
        {"lead": 0.012},
        {"amplicon": True},
    ],
    ids=str,
)
def test_a_healthy_run_passes(called, stored, settings):
    numbers = assess([stored(called(**settings)[0])]).numbers
    assert (numbers["verdict"], numbers["flagged_cycles"], numbers["problems"]) == ("pass", [], [])


@pytest.mark.parametrize(
    "settings",
    [
        {"bad_cycles": (1, 9, 10, 20)},
        {"bad_cycles": (1, 20), "positions": False, "bad_area": 0.25},
        {"bad_cycles": (2, 20), "bad_area": 1, "bad_gain": 0.3},
        {"bad_cycles": (14, 15, 16, 17, 18, 19, 20), "bad_area": 1},
        {"bad_cycles": (7,), "model": "seraphim"},
        {"bad_cycles": (4,), "reads": "4"},
        {"bad_cycles": (12, 15, 19), "reads": "12,I6,12"},
        {"bad_cycles": (5,), "clusters": 150},
        {"bad_cycles": (5,), "amplicon": True},
    ],
    ids=str,
)
def test_exactly_the_bad_cycles_are_flagged(called, stored, settings):
    numbers = assess([stored(called(**settings)[0])]).numbers
    assert numbers["flagged_cycles"] == list(settings["bad_cycles"])
    assert (numbers["verdict"], set(kinds(numbers)) - {"illegible", "misfit"}) == ("warn", {"bad_cycle"})
    assert ("positions were missing" in numbers["notes"][0]) == ("positions" in settings)
    if settings.get("bad_area") == 1:
        assert all(bad["region"] is None and bad["symptom"] == "dim" for bad in numbers["bad_cycles"])


def test_faults_are_placed_and_told_apart(stored):
    tile, truth = simulate_tile(Settings(clusters=4000, reads="20"))
    x, y = (tile.positions / tile.positions.max()).T
    corner = (x > 0.5) & (y < 0.5)
    tile.intensities[4][:, corner] //= 6
    tile.intensities[14] += np.random.default_rng(1).normal(0, 250, (4, 4000)).astype(np.int16)
    tile.intensities[17, 2:] -= (0.7 * 800 * np.array([[1.1], [0.53]]) * (truth[:, 17] == 2)).astype(np.int16)
    sticky = 0.03 * 700 * np.cumsum(truth[:, :-1] == 0, axis=1).T
    tile.intensities[1:, :2] += (sticky[:, None] * [[1], [0.7]]).astype(np.int16)
    tile.intensities[19][:, x < 0.3] = 0
    numbers = assess([stored(call_tile(tile))]).numbers
    dim, noisy, one_dye, lost = numbers["bad_cycles"]
    assert [(bad["cycle"], bad["symptom"]) for bad in (lost, noisy)] == [(20, "missing"), (15, "noisy")]
    assert lost["region"].part == "left"
    assert (one_dye["cycle"], one_dye["channel"]) == (18, "G")
    assert (dim["cycle"], dim["region"].part) == (5, "top right")
    assert dim["region"].share == pytest.approx(corner.mean(), abs=0.06)
    assert [problem.title for problem in numbers["problems"] if problem.kind == "build_up"] == ["A build-up"]


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"noise": 2}, "failed_tile"),
        ({"lag": 0.04}, "phasing"),
        ({"decay": 0.1}, "late_decline"),
        ({"noise": 0.28}, "high_error"),
        ({"missing": 0.1}, "missing"),
    ],
    ids=str,
)
def test_other_faults_are_named(called, stored, settings, kind):
    assert kind in kinds(assess([stored(called(**settings)[0])]).numbers)


def test_a_dead_channel_is_named(stored):
    bases = np.random.default_rng(1).choice([0, 1, 3], (200, 12))
    [problem] = assess([stored(tile_of(read_of(bases, 0.001)))]).numbers["problems"]
    assert (problem.kind, problem.bases) == ("composition", ["G"])


def test_a_lasting_patch_is_placed(called, stored):
    tile = called()[0]
    is_poor = tile.positions[:, 0] < tile.positions[:, 0].max() / 4
    read = read_of(tile.reads[0].bases, np.where(is_poor, 0.2, 0.001)[:, None] * np.ones(20))
    numbers = assess([stored(replace(tile, reads=[read]))]).numbers
    assert kinds(numbers) == ["poor_region"]
    assert numbers["tiles"][0]["poor_region"].part == "left"


def test_odd_tiles_among_many(called, stored):
    tiles = [called()[0]] * 6 + [called(noise=2)[0], called(noise=0.28)[0], called(bad_cycles=(1, 9, 10, 20))[0]]
    tiles = [replace(tile, identity=TileIdentity(lane=str(1 + k // 5), tile=str(k))) for k, tile in enumerate(tiles)]
    numbers = assess([stored(*tiles[:4]), stored(*tiles[4:], name="more.h5")]).numbers
    found = {problem.kind: problem.tiles for problem in numbers["problems"]}
    assert (numbers["verdict"], found["failed_tile"], found["bad_cycle"]) == ("warn", [6], [8])
    assert found["poor_tile"][0] == 7
    assert [(lane["lane"], lane["tiles"]) for lane in numbers["lanes"]] == [("1", 5), ("2", 4)]


def test_tiles_too_small_to_tell_are_taken_together(stored):
    rng = np.random.default_rng(1)
    errors = np.full((30, 8, 10), 0.001)
    errors[:, :2, 3] = 0.4
    tiles = [tile_of(read_of(rng.integers(4, size=(8, 10)), each)) for each in errors]
    assert assess([stored(tiles[0])]).numbers["flagged_cycles"] == []
    assert assess([stored(*tiles)]).numbers["flagged_cycles"] == [4]


def test_numbers_agree_with_plain_sums(called, stored):
    tiles = [called(missing=0.1)[0], called(clusters=40, seed=2)[0]]
    numbers = assess([stored(*tiles)]).numbers
    bases, odds = (np.concatenate([getattr(tile.reads[0], name) for tile in tiles]) for name in ("bases", "odds"))
    errors, is_called = error_probabilities(bases, odds), bases < 4
    by_base = {
        "expected_error": errors,
        "percent_q30": 100 * (phred(errors) >= 30),
        "entropy": entropies(odds),
        "percent_G": 100 * (bases == 2),
    }
    for name, values in by_base.items():
        assert numbers["sample"][name] == pytest.approx(values[is_called].mean(), rel=1e-4)
        assert numbers["cycles"][name] == pytest.approx(values.mean(axis=0, where=is_called), rel=1e-4)
    assert numbers["cycles"]["percent_missing"] == pytest.approx(100 * (~is_called).mean(axis=0))
    snr = np.concatenate([tile.reads[0].cluster_values["snr"] for tile in tiles])
    assert numbers["sample"]["snr"] == pytest.approx(np.median(snr), rel=0.02)


def test_the_yardsticks(shared, seqodds, tmp_path):
    def judged(intensities, **options):
        seqodds("call", intensities, "-o", tmp_path / "calls.h5")
        return assess([tmp_path / "calls.h5"], **options).numbers

    for preset in ("ga36", "clean76"):
        command = [sys.executable, shared / "bench/make_tile.py", preset, tmp_path / preset, "--clusters", "8000"]
        subprocess.run(command, check=True)
    ga36 = judged(tmp_path / "ga36/s_1_0001.cif", reference=shared / "data/phix/phiX174_illumina.fa")
    assert [problem.title for problem in ga36["problems"]] == ["Cycle 16 is bad", "Cycle 18 is bad", "T build-up"]
    assert ga36["control"]["roc"]["entropy"]["kept_at_10_percent"] >= 0.9
    assert judged(tmp_path / "clean76/s_1_0001.cif")["verdict"] == "pass"
    assert judged(shared / "data/illumina/failed_tile/s_2_0001.cif")["verdict"] == "fail"


def test_a_cycle_imaged_twice_is_named(stored):
    tile, _ = simulate_tile(Settings(clusters=1500, reads="20"))
    tile.intensities[9] = tile.intensities[8]
    report = assess(stored(call_tile(tile)))
    assert "Cycle 10 repeats cycle 9" in [problem.title for problem in report.verdict.problems]
    assert 10 in report.run.flagged_cycles


@pytest.mark.parametrize(("factor", "words"), [(4, "brighter"), (0.3, "dimmer")])
def test_a_step_in_one_channel_is_named(stored, factor, words):
    tile, _ = simulate_tile(Settings(clusters=1500, reads="12", crosstalk=0))
    tile.intensities[6:, 1] = tile.intensities[6:, 1] * factor
    [step] = [each for each in assess(stored(call_tile(tile))).verdict.problems if each.kind == "channel_step"]
    assert (step.cycles, step.bases) == ([7], ["C"]) and words in step.detail


def test_every_fault_that_a_calls_file_can_hold_is_named(called, stored):
    page = (Path(__file__).parents[2] / "docs/calls-format.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \|", page.partition("## Faults")[2].partition("\n## ")[0], re.M)[1:]
    tile = called()[0]
    corner = (0, 0, *(tile.positions.max(axis=0) / 3).tolist())
    faults = [Fault(kind, 0.4, 0.2, 8, corner, "G") for kind in documented]
    problems = assess(stored(replace(tile, reads=[replace(tile.reads[0], faults=faults)]))).verdict.problems
    assert [problem.kind for problem in problems] == documented and len(documented) > 8
    assert "top left" in problems[documented.index("lag_jump")].detail


def test_a_cause_is_given_only_where_the_evidence_shows_it(called, stored):
    for positions in (True, False):
        calls = stored(called(bad_cycles=(1, 20), positions=positions, bad_area=0.25)[0])
        assert all((each.cause is not None) == positions for each in assess(calls).verdict.problems)


def test_the_real_runs(shared, seqodds, tmp_path):
    calls, screen = tmp_path / "calls.h5", shared / "data/in_situ/pooled_screen"
    seqodds("call", shared / "data/illumina/phix_100/test100_int.txt", "-o", calls)
    report = assess(calls, reference=shared / "data/phix/phiX174_illumina.fa")
    confident = [row for row in report.run.control.accuracy.calibration if row.predicted_errors < 0.01 * row.bases]
    is_boastful = sum(row.errors for row in confident) > 10 * sum(row.predicted_errors for row in confident)
    assert not is_boastful or "overconfident" in kinds(report.numbers)

    seqodds("call", screen / "bases.csv", "-o", calls)
    report = assess(calls, library=screen / "barcode_library.tsv")
    assert [(x.cycles, x.bases) for x in report.verdict.problems if x.kind == "channel_step"] == [([5], ["A"])]
    assert not {1, 2} & set(report.run.flagged_cycles)  # they only lie on the dim side of that step
    assert not [x for x in report.verdict.problems if "no one part" in x.detail and "part of" in (x.cause or "")]
    assert report.run.control.accuracy.mapped == barcodes(calls, screen / "barcode_library.tsv").assigned_reads
    assert "GTTTCAGAGCT" in report.verdict.notes[-1] and "scaffold" in report.verdict.notes[-1]
    assert "1,175 spots" in report.verdict.summary and "cluster" not in seqodds("qc", calls).out
