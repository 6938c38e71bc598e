"""The full model on the project's own simulated tiles, whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from seqodds.basecall.caller import call_tile, call_tiles
from seqodds.basecall.crosstalk import estimate_crosstalk
from seqodds.basecall.options import CallOptions
from seqodds.calls.quality import error_probabilities
from seqodds.intensities.tile import Tile
from seqodds.io.letters import NO_CALL
from seqodds.simulate.optics import crosstalk_matrix
from seqodds.simulate.settings import Settings
from seqodds.simulate.spots import simulate_spots
from seqodds.simulate.tile import simulate_tile


def called(seed=1, model="full", **settings):
    tile, truth = simulate_tile(Settings(**({"clusters": 4000, "reads": "40", "noise": 0.14} | settings)), seed)
    return call_tile(tile, CallOptions(model)).reads[0], tile, truth


def brightest_error(tile, truth):
    return np.mean(truth != (np.linalg.inv(estimate_crosstalk(tile.intensities)) @ tile.intensities).argmax(axis=1).T)


def worst_miss(read, truth):
    """In Phred, over bins of 5 that hold at least 60 errors, seen or promised."""
    promised = error_probabilities(read.bases, read.odds).ravel().clip(1e-6)
    bins = (-2 * np.log10(promised)).astype(int)
    seen, promised = np.bincount(bins, (read.bases != truth).ravel()), np.bincount(bins, promised)
    judged = np.maximum(seen, promised) >= 60
    assert judged.sum() >= 2
    return 10 * np.abs(np.log10(seen[judged] / promised[judged])).max()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"heavy_tails": 0.3},
        {"mixed": 0.2},
        {"brightness_spread": 0.9},
        {"bad_cycles": (1, 10, 11, 40)},
        {"missing": 0.03},
        {"bleed": 0.8, "density": 0.05},
        {"bleed": -0.3, "density": 0.05},
        {"at_share": 0.8},
        {"amplicon": True},
        {"reads": "4", "clusters": 20000, "noise": 0.2},
        {"reads": "300", "clusters": 600, "lag": 0.002, "lead": 0.001, "decay": 0.003, "noise": 0.08},
    ],
    ids=str,
)
def test_beats_the_brightest_channel_with_true_qualities(settings):
    read, tile, truth = called(**settings)
    assert np.mean(read.bases != truth) < 0.85 * brightest_error(tile, truth)
    assert worst_miss(read, truth) < 2


def test_published_model_has_true_qualities_too():
    read, _, truth = called(model="seraphim")
    assert np.array_equal(np.take_along_axis(read.raw_odds, read.bases[..., None], 2), np.zeros((*truth.shape, 1)))
    assert worst_miss(read, truth) < 2 < worst_miss(replace(read, odds=read.raw_odds), truth)


@pytest.mark.parametrize("bleed", [0.35, -0.25])
def test_parameters_are_those_of_the_run(bleed):
    read, _, _ = called(
        clusters=8000, noise=0.08, lag=0.008, lead=0.002, decay=0.01, build_up=0.02, bleed=bleed, bad_cycles=(7,)
    )
    found, crosstalk = read.parameters, crosstalk_matrix(1.0)
    assert (found["lag"], found["lead"]) == pytest.approx((0.008, 0.002), abs=4e-4)
    assert found["decay"].mean() == pytest.approx(0.01, abs=0.003)
    assert found["build_up"][10:].mean(axis=0) == pytest.approx([0, 0, 0, 0.02], abs=0.005)
    assert found["crosstalk"] == pytest.approx(crosstalk / np.diag(crosstalk), abs=0.03)
    assert found["bleed"][1:] == pytest.approx(
        bleed * np.exp(-(found["bleed_distance"][1:] ** 2) / (2 * 1.6**2)), abs=0.04
    )
    assert found["local_gain_cycles"].tolist() == [7]


def test_a_rare_variant_in_an_amplicon_is_not_pulled_to_the_common_base():
    read, _, truth = called(amplicon=True, insert_size=40, variants=10, variant_frequency=0.02, bleed=0.6, density=0.04)
    common = np.median(truth, axis=0)
    is_variant = truth != common
    assert is_variant.sum() > 500
    assert np.mean((read.bases == common)[is_variant]) < np.mean((read.bases != truth)[~is_variant])


def test_a_fixed_linker_does_not_harm_what_follows():
    settings = Settings(clusters=2000, reads="30")
    (linker, fixed), (insert, free) = (simulate_tile(replace(settings, amplicon=flag), 1) for flag in (True, False))
    intensities = np.concatenate([linker.intensities[:15], insert.intensities[15:]])
    wrong = call_tile(Tile(intensities, positions=insert.positions)).reads[0].bases != np.hstack(
        [fixed[:, :15], free[:, 15:]]
    )
    assert wrong.mean() < 0.015


def test_tiny_tiles_do_no_worse_than_the_brightest_channel():
    errors = [
        (np.mean(read.bases != truth), brightest_error(tile, truth))
        for read, tile, truth in (called(seed, clusters=10) for seed in range(8))
    ]
    ours, brightest = np.mean(errors, axis=0)
    assert ours <= brightest


@pytest.mark.parametrize("level", [0, 500])
def test_pure_noise_gets_low_qualities_and_no_favourite_base(level):
    read = call_tile(Tile(np.random.default_rng(1).normal(level, 50, (30, 4, 1000)).astype(np.float32))).reads[0]
    errors = error_probabilities(read.bases, read.odds)
    assert errors.mean() > 0.6
    assert errors.min() > 0.01
    assert np.bincount(read.bases.ravel()).max() < 0.5 * read.bases.size


SPOILERS = {
    "empty spots": lambda x: x[:, :, :100].fill(0),
    "not a number": lambda x: x[3, 1, :100].fill(np.nan),
    "wild values": lambda x: x[3, 1, :20].fill(3e38),
    "saturation": lambda x: x.clip(None, 800, out=x),
    "uneven channels": lambda x: np.multiply(x, [[0.02], [0.05], [1], [3]], out=x),
    "a camera's offset": lambda x: np.add(x, 20000, out=x),
    "tiny units": lambda x: np.multiply(x, 1e-6, out=x),
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_faults_do_not_harm_other_clusters(fault):
    tile, truth = simulate_tile(Settings(clusters=400, reads="20", mixed=0), 1)
    tile.intensities = tile.intensities.astype(np.float32)
    SPOILERS[fault](tile.intensities)
    read = call_tile(tile).reads[0]
    assert np.mean(read.bases[100:] != truth[100:]) < 0.003
    assert all(np.isfinite(values).all() for values in (read.cluster_values | read.parameters).values())


@pytest.mark.parametrize("model", ["full", "seraphim"])
@pytest.mark.parametrize("shape", [(1, 4, 1), (2, 4, 3), (9, 4, 40)])
def test_tiles_with_nothing_in_them(model, shape):
    assert (call_tile(Tile(np.zeros(shape, np.int16)), CallOptions(model)).reads[0].bases == NO_CALL).all()
    flat = call_tile(Tile(np.full(shape, 7, np.int16)), CallOptions(model)).reads[0]
    assert error_probabilities(flat.bases, flat.odds).min() > 0.3


def test_same_calls_on_any_number_of_threads():
    tile, _ = simulate_tile(Settings(clusters=9000, reads="40", bleed=0.5, bad_cycles=(3,)), 1)
    one, three = (call_tile(tile, threads=threads).reads[0] for threads in (1, 3))
    assert np.array_equal(one.odds, three.odds)


def test_pooled_tiles_share_one_fit():
    made = [simulate_tile(Settings(clusters=12, reads="40", noise=0.14, cycle_jitter=0), seed) for seed in range(8)]
    tiles = [tile for tile, _ in made]
    reads = [calls.reads[0] for calls in call_tiles(tiles, pool=tiles)]
    assert len({float(read.parameters["lag"]) for read in reads}) == 1
    assert np.mean([read.bases != truth for read, (_, truth) in zip(reads, made, strict=True)]) < 0.05


@pytest.mark.parametrize("dyes", [None, "A=red+green,C=red,G=dark,T=green", "A=red,C=green,G=dark,T=blue"])
def test_spots_with_any_dyes_are_called_without_overconfidence(dyes):
    tile, truth = simulate_spots(Settings(clusters=3000, reads="11", noise=0.12, dyes=dyes), 1)
    read = call_tile(tile).reads[0]
    wrong = np.mean(read.bases != truth)
    assert wrong < 0.06
    assert 0.5 < wrong / error_probabilities(read.bases, read.odds).mean() < 1.25
