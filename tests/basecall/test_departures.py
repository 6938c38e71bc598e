"""Calls of input that breaks a base-caller's assumptions: real tables, and strands simulated one by one."""

from dataclasses import replace

import numpy as np
import pytest

import seqodds
from seqodds.basecall.caller import call_tile, call_tiles
from seqodds.basecall.options import CallOptions
from seqodds.calls.quality import error_probabilities
from seqodds.errors import InputError
from seqodds.intensities.read import read_tiles
from seqodds.intensities.tile import Tile
from seqodds.io.letters import NO_CALL
from seqodds.simulate.settings import Settings
from seqodds.simulate.tile import simulate_tile
from strand_by_strand import Scene, after, flow_cell


def called(tile, **options):
    return call_tile(tile, CallOptions(**options), threads=1).reads[0]


def letters(bases):
    return ["".join("ACGTN"[base] for base in row) for row in bases]


def assert_honest(read, truth, judged=...):
    wrong, promised = (read.bases != truth)[judged], error_probabilities(read.bases, read.odds)[judged]
    is_sure = promised <= 0.01
    assert wrong[is_sure].sum() <= 3 * promised[is_sure].sum() + 10
    assert wrong.sum() <= 1.3 * promised.sum() + 10


def faults_of(read, kind):
    return [fault for fault in read.faults if fault.kind == kind]


def in_cycle(number, chance, left_of=np.inf):
    return lambda cycle, _, xy: chance * (cycle == number - 1) * (xy[:, 0] < left_of)


SCENES = {
    "one template": Scene(400, 6, templates=1),
    "two templates without T, and junk": Scene(400, 4, templates=2, letters="ACG", junk=0.3),
    "two dyes and dropouts": Scene(400, 5, templates=3, letters="AC", dropouts=0.1),
    "very uneven dyes": Scene(600, 8, dyes=(0.08, 0.15, 1, 1.5), photons=1500),
    "saturation": Scene(600, 8, ceiling=500),
    "mostly junk": Scene(2000, 10, junk=0.85),
    "lag of 40%": Scene(600, 4, lag=0.4, photons=1500),
    "few templates and lag of 30%": Scene(600, 5, templates=6, lag=0.3, photons=1000, dyes=(1, 0.5, 0.5, 2)),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_fit_does_not_collapse(name):
    tile, truth, is_template = SCENES[name].photograph()
    read = called(tile)
    brightest = np.count_nonzero((truth != tile.intensities.argmax(axis=1).T)[is_template])
    assert np.count_nonzero((read.bases != truth)[is_template]) <= brightest + np.sqrt(brightest + 1)
    assert_honest(read, truth, is_template)
    if not is_template.all():
        assert np.mean((read.cluster_values["junk"] > 0.5) == is_template) < 0.03
        assert error_probabilities(read.bases, read.odds)[~is_template].mean() > 0.7


@pytest.mark.parametrize(
    ("scene", "kind", "cycle", "size", "share"),
    [
        (flow_cell(stall=in_cycle(15, 0.4)), "lag_jump", 15, 0.4, 1),
        (flow_cell(stall=in_cycle(22, 1)), "lag_jump", 22, 1, 1),
        (flow_cell(stall=in_cycle(20, 0.7, left_of=335)), "lag_jump", 20, 0.7, 0.25),
        (flow_cell(rush=in_cycle(30, 0.3)), "lead_jump", 30, 0.3, 1),
        (Scene(stall=in_cycle(4, 0.6), photons=800), "lag_jump", 4, 0.6, 1),
        (flow_cell(stall=after("GGC", 0.3)), "motif_lag", None, 0.3, 0.45),
    ],
    ids=["stall", "repeated cycle", "bubble", "lead", "early stall in spots", "motif"],
)
def test_slips_are_named_and_allowed_for(scene, kind, cycle, size, share):
    tile, truth, _ = scene.photograph()
    read = called(tile)
    (fault,) = (fault for fault in read.faults if fault.kind.endswith(("jump", "lag")))
    assert (fault.kind, fault.cycle, fault.bases) == (kind, cycle, "GGC" if cycle is None else None)
    assert (fault.size, fault.share) == pytest.approx((size, share), abs=0.08)
    if share == 0.25:
        assert fault.region[2] == pytest.approx(335, abs=30)
    assert np.mean(read.bases != truth) < 0.06
    assert_honest(read, truth)


def test_clusters_that_lag_more_than_the_rest():
    extra = np.random.default_rng(1).exponential(0.012, 2000) * (np.arange(2000) % 4 == 0)
    tile, truth, _ = flow_cell(stall=lambda *_: extra).photograph()
    read = called(tile)
    assert faults_of(read, "uneven_lag") and not faults_of(read, "scattered_slips")
    assert np.corrcoef(read.cluster_values["slip"], extra)[0, 1] > 0.8
    assert_honest(read, truth, extra > 0)


@pytest.mark.parametrize(("slip", "size"), [("stall", 0.6), ("rush", 0.4)])
def test_single_clusters_that_slip_each_in_its_own_cycle(slip, size):
    when = np.where(np.arange(1200) % 12 == 0, np.random.default_rng(1).integers(2, 40, 1200), -1)
    tile, truth, _ = flow_cell(spots=1200, **{slip: lambda cycle, *_: size * (when == cycle)}).photograph()
    tile.intensities[30, :, ::7] = 0
    read = called(tile)
    (fault,) = faults_of(read, "scattered_slips")
    assert fault.size == pytest.approx(size, abs=0.1) and fault.share == pytest.approx(1 / 12, abs=0.025)
    assert np.mean((read.cluster_values["slip"] > size / 2) == (when > 0)) > 0.96
    is_measured = tile.intensities.any(axis=1).T
    assert np.array_equal(read.bases != NO_CALL, is_measured)
    assert_honest(read, truth, is_measured)


def test_a_sound_tile_has_no_faults():
    assert called(flow_cell().photograph()[0]).faults == []


def test_a_dark_base_is_no_surer_than_a_dropout_allows():
    tile, truth, _ = Scene(dark="G", dropouts=0.005, photons=1500).photograph()
    read = called(tile)
    assert error_probabilities(read.bases, read.odds)[read.bases == 2].min() > 0.005
    assert_honest(read, truth)


def test_late_cycles_of_noise_do_not_spoil_early_ones():
    tile, truth, _ = Scene(600, 14).photograph()
    tile.intensities[6:] = np.random.default_rng(1).normal(300, 150, tile.intensities[6:].shape)
    whole, early = called(tile), called(tile, cycles="1-6")
    assert early.cycles == 6
    assert np.mean(whole.bases[:, :6] != truth[:, :6]) < np.mean(early.bases != truth[:, :6]) + 0.005
    assert [fault.cycle for fault in faults_of(whole, "illegible")] == [7]
    assert_honest(whole, truth)


def test_a_second_read_taken_for_the_first_is_refused():
    tile, truth, _ = flow_cell(cycles=58, restart=(25, 33)).photograph()
    with pytest.raises(InputError, match="looks like 25,I8,25, but check"):
        call_tile(tile)
    reads = call_tile(replace(tile, reads="25,I8,25")).reads
    assert np.mean(np.hstack([read.bases for read in reads]) != truth) < 0.03


@pytest.mark.parametrize(("reads", "seed"), [("30,I6,30", 9), ("26,I8,60", 8), ("40,I8,I8,40", 1), ("100,I8,100", 1)])
def test_an_index_of_few_sequences_does_not_hide_the_second_read(reads, seed):
    tile, _ = simulate_tile(Settings(clusters=3000, reads=reads), seed)
    with pytest.raises(InputError, match=f"looks like {reads},"):
        call_tile(replace(tile, reads=None))


def test_pooled_tiles_share_a_stall():
    tile, truth, _ = Scene(stall=in_cycle(7, 0.5), photons=800).photograph()
    tiles = [Tile(tile.intensities[:, :, k::4].copy()) for k in range(4)]
    for k, calls in enumerate(call_tiles(tiles, pool=tiles, threads=1)):
        assert [fault.cycle for fault in faults_of(calls.reads[0], "lag_jump")] == [7]
        assert_honest(calls.reads[0], truth[k::4])


@pytest.mark.parametrize(
    "scene", [Scene(600, 10, templates=40, photons=120), flow_cell(spots=600, templates=40, photons=120)]
)
def test_known_sequence_pulls_no_variant_toward_itself(scene, tmp_path):
    """Half the templates are listed with a wrong base, so all their reads are variants of the known sequence."""
    tile, truth, _ = scene.photograph()
    listed, which = np.unique(truth, axis=0, return_inverse=True)
    listed[::2, 8] ^= 1
    (tmp_path / "known.fa").write_text("".join(f">{k}\n{text}\n" for k, text in enumerate(letters(listed))))
    known = {"library" if scene.cycles == 10 else "reference": tmp_path / "known.fa"}
    alone, taught = called(tile), called(tile, **known)
    assert not np.array_equal(alone.odds, taught.odds)
    assert np.mean(taught.bases != truth) < 1.1 * np.mean(alone.bases != truth)
    is_variant = which % 2 == 0
    pulled = [np.count_nonzero((read.bases[:, 8] == listed[which, 8])[is_variant]) for read in (alone, taught)]
    assert pulled[1] <= pulled[0] + 3


def test_the_published_model_says_that_it_fails_on_an_amplicon():
    def notes(templates):
        return call_tile(
            flow_cell(spots=500, cycles=20, templates=templates).photograph()[0], CallOptions("seraphim")
        ).notes

    assert "failing" in notes(1)[0]
    assert notes(None) == []


@pytest.mark.parametrize(("table", "brightest"), [("filtered.csv", 184), ("raw_pixels.csv", 233)])
def test_real_spots_without_t(shared, table, brightest):
    read = seqodds.call(shared / "data/in_situ/two_barcodes" / table)[0].reads[0]
    assert sum(text in ("AAGC", "AGGC") for text in letters(read.bases)) >= brightest
    assert [fault.bases for fault in faults_of(read, "unused_dye")] == ["T"]


@pytest.mark.parametrize("is_taught", [False, True])
def test_spots_that_light_in_one_cycle_cast_no_doubt_on_the_others(shared, is_taught):
    """About 30% of these spots light in the second cycle alone."""
    folder = shared / "data/in_situ/two_barcodes"
    tile = next(read_tiles([folder / "raw_pixels.csv"]))
    read = called(tile, library=folder / "barcodes.txt" if is_taught else None)
    second = tile.intensities[1]
    is_plainly_a = (second[0] > 1.7 * second[1:].max(axis=0)) & (second[0] < tile.intensities[0, 0])
    assert np.median(read.probabilities()[is_plainly_a, 1, 0]) > 0.97


def test_real_spots_with_heavy_lag(shared):
    folder = shared / "data/in_situ/heavy_lag"
    table = {"pattern": "{channel}_C{cycle}.tif", "channels": "645=T,590=A,525=C,445=G"}
    read = seqodds.call(folder / "ROItable.csv", **table)[0].reads[0]
    starts = {text[:2] for text in (folder / "templates.txt").read_text().split()}
    assert np.mean([text in starts for text in letters(read.bases[:, :2])]) > 0.68
    assert faults_of(read, "illegible")[0].cycle <= 6


@pytest.mark.parametrize("dark", [2, 3])
def test_a_real_tile_reduced_to_three_colours(shared, dark):
    tile = next(read_tiles([shared / "data/in_situ/pooled_screen/bases.csv"]))
    four, kept = called(tile), np.arange(4) != dark
    amounts = np.linalg.inv(four.parameters["crosstalk"]).astype(np.float32) @ tile.intensities
    three = called(Tile(amounts[:, kept], dyes=np.eye(4)[:, kept]))
    assert_honest(three, four.bases, error_probabilities(four.bases, four.odds) < 0.001)
