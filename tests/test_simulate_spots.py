from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from seqodds.intensities.read import read_tiles
from seqodds.intensities.spots.channels import TableOptions
from seqodds.simulate.library import letters
from seqodds.simulate.settings import Settings
from seqodds.simulate.spots import draw_barcodes, simulate_spots

TWO_COLOURS, THREE_COLOURS = "A=red+green,C=red,G=dark,T=green", "A=a,C=b,G=c,T=a+0.5*c"
EFFECTS = """mixed lag lead decay build_up brightness_spread crosstalk cycle_jitter bleed noise signal_noise background
brightness_jumps"""
IDEAL = Settings(clusters=3000, reads="10", **dict.fromkeys(EFFECTS.split(), 0))


@pytest.mark.parametrize("dyes", [None, TWO_COLOURS, THREE_COLOURS])
def test_each_base_lights_the_channels_of_its_dyes(dyes):
    tile, bases = simulate_spots(replace(IDEAL, dyes=dyes))
    expected = (np.eye(4) if dyes is None else tile.dyes)[bases].transpose(1, 2, 0)
    np.testing.assert_allclose(tile.intensities, expected * IDEAL.brightness, rtol=0.16)


def test_a_cell_has_one_barcode_and_some_spots_have_none():
    tile, bases = simulate_spots(replace(IDEAL, unlisted=0.3))
    library = {barcode for barcode, _ in draw_barcodes(IDEAL).rows()}
    spots = list(zip(tile.annotations["cell"], map(letters, bases), strict=True))
    unlisted = Counter(sequence for _, sequence in spots if sequence not in library)
    assert len(library) == IDEAL.barcodes
    assert unlisted.total() / len(spots) == pytest.approx(0.3, abs=0.03)
    assert max(unlisted.values()) > 200  # the empty vector
    pairs = {(cell, sequence) for cell, sequence in spots if cell and sequence in library}
    assert len(pairs) - len(dict(pairs)) <= 3  # random sequences that are listed by chance


def test_glow_stays_with_a_spot_and_brightness_jumps():
    tile, bases = simulate_spots(replace(IDEAL, background=0.2))
    unlit = np.ma.masked_where(np.eye(4, dtype=bool)[bases].transpose(1, 2, 0), tile.intensities)
    assert unlit.std(axis=0).max() == 0
    assert unlit.mean() == pytest.approx(0.2 * IDEAL.brightness, rel=0.05)
    tile, bases = simulate_spots(replace(IDEAL, brightness_jumps=0.3))
    assert np.log(tile.intensities[:, 0][bases.T == 0]).std() == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(("name", "dyes"), [("long.csv", None), ("wide.tsv", TWO_COLOURS)])
def test_a_table_reads_back_as_simulated(seqodds, tmp_path, name, dyes):
    options = ["--clusters", 50, "--reads", 8, "--tiles", 2, "--library", tmp_path / "library.tsv"]
    seqodds("simulate", "-o", tmp_path / name, *options, *(["--dyes", dyes] if dyes else []))
    _, tile = read_tiles([tmp_path / name], table=TableOptions(dyes=dyes))
    simulated, _ = simulate_spots(Settings(clusters=50, reads="8", dyes=dyes), number=2)
    np.testing.assert_equal(
        (tile.intensities, tile.positions, tile.annotations, tile.dyes),
        (simulated.intensities, simulated.positions, simulated.annotations, simulated.dyes),
    )
    assert (tmp_path / "library.tsv").read_text().count("\n") == 1 + Settings.barcodes


def test_options_of_the_other_kind_are_refused(seqodds, tmp_path):
    assert "only for spot tables" in seqodds("simulate", "-o", tmp_path / "a.cif", "--dyes", TWO_COLOURS, status=2).err
    assert "not for spot tables" in seqodds("simulate", "-o", tmp_path / "a.csv", "--variants", 3, status=2).err
