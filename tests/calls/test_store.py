import json
import resource
import signal
import subprocess
import sys
import weakref
from dataclasses import asdict
from pathlib import Path

import h5py
import numpy as np
import pytest

from made_up_calls import random_read, tile_of
from seqodds import __version__, open_calls
from seqodds.calls.store import write_calls
from seqodds.errors import InputError, UsageError
from seqodds.intensities.tile import TileIdentity

# Written once, by the first release, from invented numbers. Never make it again: users hold files like it.
VERSION_1 = Path(__file__).with_name("version_1.h5")


def rich_tile():
    first = random_read(5, 4, raw_odds=random_read(5, 4, seed=2).odds)
    first.parameters |= {"gain/offset": np.ones((4, 2)), "none": np.empty((0, 3)), "phasing": np.array(0.01)}
    return tile_of(
        first,
        random_read(5, 2, is_index=True),
        identity=TileIdentity(well="Ä1", tile="7", source="spots.csv"),
        positions=np.arange(10, dtype=np.float32).reshape(5, 2),
        annotations={"spot": np.arange(5), "cell": np.array(["a", "", "née", "x\ny", "0"])},
        dyes=np.eye(4, dtype=np.float32),
        notes=["one note", "and ±another"],
    )


def assert_same(actual, expected):
    np.testing.assert_equal(asdict(actual), asdict(expected))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.h5"


def test_every_field_comes_back_in_order(path):
    tiles = [rich_tile(), *(tile_of(random_read(clusters, 3)) for clusters in [0, 9000, *range(1, 10)])]
    write_calls(path, tiles, {})
    with open_calls(path) as calls:
        for actual, expected in zip(calls, tiles, strict=True):
            assert_same(actual, expected)
        assert_same(calls[-1], tiles[-1])
        assert list(calls[0].annotations) == ["spot", "cell"]
        assert calls.identities == [tile.identity for tile in tiles]
        assert calls.clusters == 9050
        assert (calls.tiles[0].cycles, calls.tiles[0].is_index) == ((4, 2), (False, True))
        assert [tile.has_positions for tile in calls.tiles[:2]] == [True, False]
    with pytest.raises(ValueError, match="closed"):
        calls[0]


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType()])
@pytest.mark.parametrize("texts", [["a", "bc"], ["", ""], ["é", "細胞"]])
def test_any_kind_of_text_array_is_stored(path, dtype, texts):
    write_calls(path, [tile_of(random_read(2, 3), annotations={"cell": np.array(texts, dtype)})], {})
    assert open_calls(path)[0].annotations["cell"].tolist() == texts


def test_provenance_has_the_version_and_no_folders(path):
    names = [f"/home/someone/tile_{number}.cif" for number in range(9000)]
    write_calls(path, [], {"inputs": names, "options": {"positions": Path("private/p.txt"), "seed": np.int64(3)}})
    provenance = open_calls(path).provenance
    assert provenance.pop("inputs")[8999] == "tile_8999.cif"
    assert provenance == {"options": {"positions": "p.txt", "seed": 3}, "version": __version__}


def test_files_repeat_exactly_and_hold_no_times(path, tmp_path):
    write_calls(path, [rich_tile()], {})
    write_calls(tmp_path / "again.h5", [rich_tile()], {})
    assert path.read_bytes() == (tmp_path / "again.h5").read_bytes()
    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        assert {h5py.h5g.get_objinfo(file.id, name.encode()).mtime for name in names} == {0}


def test_a_written_tile_is_let_go_before_the_next_is_made(path):
    earlier = []

    def make():
        assert not any(reference() is not None for reference in earlier)
        tile = rich_tile()
        earlier.append(weakref.ref(tile.reads[0].odds))
        return tile

    write_calls(path, (make() for _ in range(3)), {})
    assert len(earlier) == 3


def test_a_failure_leaves_the_earlier_file(path):
    def tiles():
        yield rich_tile()
        raise InputError("bad tile")

    path.write_text("earlier")
    with pytest.raises(InputError, match="bad tile"):
        write_calls(path, tiles(), {})
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize("room", [100, 3000, 50_000])
def test_running_out_of_room_is_a_system_error_and_leaves_nothing(path, room):
    tile = tile_of(random_read(2000, 10))
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_calls(path, [tile], {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert not list(path.parent.iterdir())


def test_a_device_is_refused():
    with pytest.raises(UsageError, match="pipe or a device"):
        write_calls("/dev/null", [], {})


def foreign_hdf5(path):
    with h5py.File(path, "w") as file:
        file.attrs["format"] = [1, 2]


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2


def without_odds(path):
    with h5py.File(path, "r+") as file:
        del file["tiles/0/reads/0/odds"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a calls file"),
        (lambda path: path.write_text("@read\nACGT\n+\nIIII\n"), "not a calls file"),
        (foreign_hdf5, "not a calls file"),
        (newer, "newer SeqOdds"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "truncated"),
        (without_odds, "damaged"),
        (Path.unlink, "No such file"),
    ],
)
def test_a_bad_file_gets_one_line_and_no_output(seqodds, path, spoil, message):
    write_calls(path, [rich_tile()], {})
    spoil(path)
    (line,) = seqodds("fastq", path, "-o", path.with_name("reads.fastq"), status=1).err.splitlines()
    assert message in line
    assert str(path) in line
    assert set(path.parent.iterdir()) <= {path}


def test_a_flipped_bit_is_noticed_or_harmless(path):
    tile = rich_tile()
    write_calls(path, [tile], {})
    whole, noticed = path.read_bytes(), 0
    for place in range(0, len(whole), len(whole) // 100):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            with open_calls(path) as calls:
                assert_same(calls[0], tile)
        except InputError:
            noticed += 1
    assert noticed > 50


def test_version_1_still_opens(seqodds):
    with open_calls(VERSION_1) as calls:
        assert (calls.format_version, calls.provenance) == (1, {"inputs": ["spots.csv"], "version": "0.1.0"})
        (tile,) = calls
    first, index = tile.reads
    assert (tile.identity, tile.model) == (TileIdentity("", "A1", "7", "spots.csv"), "seraphim")
    assert tile.notes == ["invented"]
    np.testing.assert_allclose(first.probabilities()[0, 0], [0.9, 0.1 / 3, 0.1 / 3, 0.1 / 3], rtol=0.035)
    assert first.raw_odds[0, 0].tolist() == [0, 255, 255, 255]
    assert (first.parameters["phasing"], first.parameters["crosstalk"].shape) == (0.01, (4, 4))
    assert list(first.cluster_values) == ["snr", "entropy", "expected_errors"]
    assert (index.is_index, tile.dyes.shape, tile.sample_intensities.shape) == (True, (4, 4), (6, 4, 2))
    assert seqodds("fastq", VERSION_1, "--keep-all", "--no-index-reads", "--max-quality=60").out.splitlines() == [
        *("@SeqOdds:1:A1:0:7:1015:1020 1:N:0:GT spot=11 cell=a", "ACGT", "+", "+5?]"),
        *("@SeqOdds:1:A1:0:7:1030:1040 1:N:0:CA spot=12 cell=%C3%A9", "TNCA", "+", '+"?]'),
    ]


def test_the_format_page_names_everything_in_a_file(path):
    write_calls(path, [rich_tile()], {})
    page = (Path(__file__).parents[2] / "docs" / "calls-format.md").read_text()
    with h5py.File(path) as file:
        groups = [file, file["tiles/0"], file["tiles/0/reads/0"]]
        names = [name for group in groups for name in [*group, *group.attrs]]
    assert [name for name in names if f"`{name}`" not in page and f"`{name}/" not in page] == []


def test_importing_is_light_and_exporting_needs_no_compiler():
    script = (
        "import json, sys, seqodds; before = list(sys.modules); import seqodds.calls.fastq; "
        "print(json.dumps([before, list(sys.modules)]))"
    )
    before, after = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert "numpy" not in before
    assert not {"numba", "scipy"} & set(after)
