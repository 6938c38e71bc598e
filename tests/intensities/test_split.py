from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal

from intensity_files import cif, firecrest, per_cycle, places, pos, save, values, zipped
from seqodds.errors import InputError
from seqodds.intensities.read import read_tiles
from seqodds.intensities.split import split_tiles
from seqodds.intensities.tile import Tile, TileIdentity

RUN = {
    **per_cycle(values()),
    "s_1_0001_pos.txt": pos(places() / 3),
    "s_2_0001_int.txt": firecrest(values() / 7, places(), lane=2),
    "s_3_12.cif": cif(values().astype(int) * 1000, width=4),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def check_same(tiles, expected):
    for tile, original in zip(tiles, expected, strict=True):
        assert_equal(vars(tile), vars(original))
        assert tile.intensities.dtype == original.intensities.dtype


@pytest.fixture
def run(tmp_path):
    save(tmp_path / "run", RUN)
    return tmp_path / "run"


def test_tiles_come_back_exactly_under_any_name(seqodds, run, tmp_path):
    seqodds("split", run, "-o", tmp_path / "new/tiles")
    files = {path.name: path.read_bytes() for path in sorted((tmp_path / "new/tiles").iterdir())}
    assert list(files) == ["s_1_0001.tar", "s_2_0001.tar", "s_3_0012.tar"]
    renamed = save(tmp_path, {f"dataset_{n}.dat": content for n, content in enumerate(files.values())})
    for inputs in (renamed, [tmp_path / "new"], save(tmp_path, {"packed": zipped(files)})):
        check_same(read_tiles(inputs), read_tiles([run]))


def test_spots_keep_their_labels_and_odd_names_stay_in_the_folder(tmp_path):
    labels = {"spot": np.array(list("abcdefé")), "cell": np.arange(7)}
    intensities = (values()[:, :2] / 7).astype(np.float32)
    tiles = [Tile(intensities, TileIdentity(well=well), None, labels, np.eye(4)[:, :2]) for well in ("../A 1", "A/1")]
    written = split_tiles(tiles, tmp_path)
    assert written == [tmp_path / "well_A_1.tar", tmp_path / "well_A_1-2.tar"]
    check_same(read_tiles(written), tiles)


def test_a_rerun_replaces_tiles_but_no_other_file(seqodds, run, tmp_path):
    folder = tmp_path / "tiles"
    save(folder, {"notes": b"mine"})
    seqodds("split", run, "-o", folder)
    before = contents(folder)
    seqodds("split", run, "-o", folder)
    assert contents(folder) == before and len(before) == 4
    save(run, {"s_3_12.cif": cif(values())})
    (run / "s_2_0001_int.txt").unlink()
    assert "tiles from before, such as s_2_0001.tar" in seqodds("split", run, "-o", folder).err
    check_same(read_tiles([folder / "s_3_0012.tar"]), read_tiles([run / "s_3_12.cif"]))
    assert "is an input" in seqodds("split", folder, "-o", folder, status=2).err
    (folder / "s_1_0001.tar").unlink()
    (folder / "s_3_0012.tar").write_bytes(b"another run")
    before = contents(folder)
    assert "s_3_0012.tar: is already there" in seqodds("split", run, "-o", folder, status=1).err
    assert contents(folder) == before


def test_a_rerun_does_not_read_its_own_folder_within_the_run(seqodds, run):
    for _ in range(2):
        assert "wrote 3 tiles" in seqodds("split", run, "-o", run / "tiles").err


def test_a_broken_tile_leaves_no_output(seqodds, run, tmp_path):
    (run / "s_2_0001_int.txt").write_bytes(RUN["s_2_0001_int.txt"][:-30])
    before = contents(tmp_path)
    assert seqodds("split", run, "-o", tmp_path / "new/tiles", status=1).err.count("\n") == 1
    assert contents(tmp_path) == before


def test_an_interrupt_while_publishing_is_undone(run, tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(path, target):
        if path.name == "s_3_0012.tar":
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        split_tiles(read_tiles([run]), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b'"version": 1', b'"version": 2', "newer version"), (b'"identity"', b'"identitx"', "damaged")],
)
def test_a_tile_file_that_cannot_be_understood_is_refused(run, tmp_path, old, new, cause):
    path = split_tiles(read_tiles([run]), tmp_path / "tiles")[0]
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=cause):
        list(read_tiles([path]))
