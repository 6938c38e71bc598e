import gzip
import tarfile
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from intensity_files import cif, firecrest, locs, per_cycle, places, pos, save, tar, values, zipped
from seqodds.errors import InputError
from seqodds.intensities.cif import write_cif
from seqodds.intensities.read import read_tiles
from seqodds.io import archives

TILES = {("1", "2"): values(11, 7, 1), ("1", "10"): values(11, 5, 2), ("2", "2"): values(11, 6, 3)}
BASE = "run/Data/Intensities"
RUN = {
    **per_cycle(TILES["2", "2"], "s_2_2.cif", f"{BASE}/L002"),
    **per_cycle(TILES["1", "10"], "s_1_10.cif", f"{BASE}/L001"),
    **per_cycle(TILES["1", "2"], "s_1_2.cif", f"{BASE}/L001"),
    f"{BASE}/s_1_0002_pos.txt": pos(places(7)),
    f"{BASE}/L001/s_1_10.locs": locs(places(5)),
    f"{BASE}/L002/s_2_0002_pos.txt.gz": gzip.compress(pos(places(6))),
    f"{BASE}/L001/C1.1/s_1_2.cnf": cif(values(1)),
    f"{BASE}/L001/C1.1/._s_1_2.cif": b"\0\5\26\7",
    f"{BASE}/Bustard/s_1_0002_sig2.txt": firecrest(values(), places(), 1, 2),
    f"{BASE}/Offsets/offsets.txt": b"1 2 3 0 0.1 0.2 0.3 0.4\n",
    "__MACOSX/run/s_1_2.cif": b"\0\5\26\7",
    "run/logs.zip": zipped({"log": b"started"}),
    "run/cut.log.gz": gzip.compress(b"started")[:12],
    "run/README": b"CIF files of a run",
    "run/Done": b"",
}
VALUES = values()


def check_run(tiles, expected=TILES):
    tiles = list(tiles)
    assert [(tile.identity.lane, tile.identity.tile) for tile in tiles] == list(expected)
    for tile in tiles:
        assert_array_equal(tile.intensities, TILES[tile.identity.lane, tile.identity.tile])
        assert_array_equal(tile.positions, places(tile.clusters))


def test_a_run_folder_or_any_part_of_it(tmp_path, monkeypatch):
    save(tmp_path, RUN)
    (tmp_path / "run/loop").symlink_to(tmp_path)
    lane, first_lane = tmp_path / BASE / "L001", [("1", "2"), ("1", "10")]
    check_run(read_tiles([tmp_path]))
    check_run(read_tiles([lane]), first_lane)
    check_run(read_tiles(sorted(lane.glob("C*"))), first_lane)
    check_run(read_tiles(sorted(lane.glob("C*/s_1_2.cif"))), first_lane[:1])
    monkeypatch.chdir(lane)
    check_run(read_tiles(["."]), first_lane)


@pytest.mark.parametrize("pack", [tar, zipped, lambda files: tar(files, "gz"), lambda files: tar(files, "bz2")])
def test_an_archive_of_a_run(tmp_path, pack):
    check_run(read_tiles(save(tmp_path, {"dataset_1.dat": pack(RUN)})))


def test_renamed_cycles_are_joined_by_their_headers(tmp_path):
    cycles = [*per_cycle(TILES["1", "2"]).values(), *per_cycle(TILES["1", "10"]).values()]
    paths = save(tmp_path, {f"dataset_{n}.dat": content for n, content in enumerate(reversed(cycles))})
    first, second = read_tiles(paths)
    assert_array_equal(first.intensities, TILES["1", "10"])
    assert_array_equal(second.intensities, TILES["1", "2"])


def test_the_folder_gives_the_cycle_when_every_header_says_one(tmp_path):
    save(tmp_path, {f"C{n + 1}.1/tile.cif": cif(VALUES[n : n + 1]) for n in range(3)})
    assert_array_equal(next(read_tiles([tmp_path])).intensities, VALUES)


@pytest.mark.parametrize("names", [("s_1_0001.cif", "s_1_1.locs"), ("mine.cif.gz", "mine_pos.txt")])
def test_positions_are_found_beside_a_file(tmp_path, names):
    paths = save(tmp_path, {names[0]: cif(VALUES), names[1]: locs(places())})
    save(tmp_path, {"s_1_0011_pos.txt": pos(places(seed=1)), "other_pos.txt": pos(places(seed=1))})
    for inputs in (paths[:1], paths, [tmp_path]):
        (tile,) = read_tiles(inputs)
        assert_array_equal(tile.positions, places())


def test_a_folder_of_text_gives_each_tile_once(tmp_path):
    raw, other = firecrest(VALUES, places()), firecrest(VALUES + 1, places())
    files = {"s_1_0001_int.txt": raw, "s_1_0001_int.txt.gz": gzip.compress(raw), "s_1_0001_nse.txt": other}
    save(tmp_path, {**files, "Bustard/s_1_0001_sig2.txt": other})
    (tile,) = read_tiles([tmp_path])
    assert_array_equal(tile.intensities, VALUES)


def test_a_tile_without_clusters_does_not_sink_the_run(tmp_path, caplog):
    save(tmp_path, {**per_cycle(values(clusters=0)), **per_cycle(VALUES, "s_1_2.cif")})
    assert [tile.identity.tile for tile in read_tiles([tmp_path])] == ["2"]
    assert "s_1_1.cif: passed over" in caplog.text


@pytest.mark.parametrize(
    ("cycle", "content", "cause"),
    [
        (1, None, "cycle 1 is missing"),
        (2, None, "cycle 2 is missing"),
        (3, None, "cycle 3 is missing"),
        (3, b"", "C3.1/s_1_1.cif: empty"),
        (3, b"<html>", "C3.1/s_1_1.cif: not an intensity file"),
        (2, cif(values(1, 6), 2), "C2.1/s_1_1.cif: has 6 clusters, but .* has 7"),
        (2, cif(values(1), 3), "holds cycle 3, but lies in the folder of cycle 2"),
    ],
    ids=range(7),
)
def test_a_broken_run_is_refused(tmp_path, cycle, content, cause):
    files = {**per_cycle(VALUES), **per_cycle(VALUES, "s_1_2.cif"), f"L001/C{cycle}.1/s_1_1.cif": content}
    save(tmp_path, {name: data for name, data in files.items() if data is not None})
    with pytest.raises(InputError, match=cause):
        list(read_tiles([tmp_path]))


@pytest.mark.parametrize(
    "files",
    [
        {"s_1_1.cif": cif(VALUES), "s_1_0001.cif": cif(VALUES + 1)},
        {"dataset_1.dat": cif(VALUES), "dataset_2.dat": gzip.compress(cif(VALUES))},
        {"dataset_1.dat": firecrest(VALUES, places()), "dataset_2.dat": tar(per_cycle(VALUES))},
    ],
)
def test_the_same_tile_twice_is_refused(tmp_path, files):
    paths = save(tmp_path, files)
    for inputs in (paths, paths[:1] * 2):
        with pytest.raises(InputError, match="same tile twice"):
            list(read_tiles(inputs))


def test_given_positions_serve_one_tile(tmp_path):
    *tiles, positions = save(tmp_path, {"a": cif(VALUES), "b": cif(VALUES + 1), "c": pos(places())})
    with pytest.raises(InputError, match="holds several"):
        list(read_tiles(tiles, positions=positions))


@pytest.mark.parametrize("pack", [tar, zipped])
def test_member_names_are_never_written(tmp_path, pack):
    files = {"../s_1_1.cif": cif(VALUES), f"{tmp_path}/s_1_2.cif": cif(VALUES)}
    paths = save(tmp_path, {"in/run": gzip.compress(pack(files))})
    assert len(list(read_tiles(paths))) == 2
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "in", *paths]


def test_links_in_a_tar_lead_nowhere_outside(tmp_path):
    (target,) = save(tmp_path, {"outside.cif": cif(VALUES)})
    (tmp_path / "s_1_1.cif").symlink_to(target)
    with tarfile.open(tmp_path / "run.tar", "w") as archive:
        archive.add(tmp_path / "s_1_1.cif", "s_1_1.cif")
    with pytest.raises(InputError, match="a link"):
        list(read_tiles([tmp_path / "run.tar"]))


@pytest.mark.parametrize("pack", [zipped, lambda files: tar(files, "gz")])
def test_an_archive_may_not_expand_without_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "FREE_EXPANSION_BYTES", 100_000)
    with pytest.raises(InputError, match="expands past the limit"):
        list(read_tiles(save(tmp_path, {"run": pack({"s_1_1.cif": cif(VALUES), "zeros": bytes(2_000_000)})})))


def test_memory_follows_the_tile(tmp_path):
    intensities = np.ones((20, 4, 20_000), np.int16)
    for tile in range(6):
        write_cif(tmp_path / f"s_1_{tile}.cif", intensities)
    tracemalloc.start()
    clusters = sum(map(lambda tile: tile.clusters, read_tiles([tmp_path])))  # noqa: C417 (a loop would keep the tile)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert clusters == 120_000 and peak < 1.5 * intensities.nbytes


def run_info(*reads):
    return f"<RunInfo><Run><Reads>{''.join(reads)}</Reads></Run></RunInfo>".encode()


def config(*spans, barcode=()):
    reads = "".join(f"<Reads><FirstCycle>{a}</FirstCycle><LastCycle>{b}</LastCycle></Reads>" for a, b in spans)
    cycles = "".join(f'<Cycle Use="true">{cycle}</Cycle>' for cycle in barcode)
    return f"<A><Run><RunParameters>{reads}<Barcode>{cycles}</Barcode></RunParameters></Run></A>".encode()


PAIRED = run_info(*(f'<Read Number="{n}" NumCycles="{c}" IsIndexedRead="{i}"/>' for n, c, i in ["34N", "14N", "23Y"]))
SPANS = ['<Read FirstCycle="1" LastCycle="4"/>', '<Read FirstCycle="5" LastCycle="7"><Index/></Read>']


@pytest.mark.parametrize(
    ("files", "reads"),
    [
        ({}, None),
        ({"run/RunInfo.xml": PAIRED}, "4,I3,4"),
        ({"run/RunInfo.xml": PAIRED.decode().encode("utf-16")}, "4,I3,4"),
        ({"run/RunInfo.xml": run_info(*SPANS, '<Read FirstCycle="8" LastCycle="50"/>')}, "4,I3,4"),
        ({f"{BASE}/config.xml": config((1, 5), (6, 6), (7, 11))}, "5,I1,5"),
        (
            {f"{BASE}/config.xml": config((1, 11)), f"{BASE}/BaseCalls/config.xml": config((1, 11), barcode=[11])},
            "10,I1",
        ),
        ({"run/config.xml": b"<other/>", "other/RunInfo.xml": PAIRED}, None),
    ],
)
def test_a_run_says_what_its_reads_are(tmp_path, seqodds, files, reads):
    save(tmp_path, RUN | files)
    (archive,) = save(tmp_path, {"run.tar": tar(RUN | files)})
    seqodds("split", archive, "-o", tmp_path / "tiles")
    for source in (tmp_path / "run", tmp_path / BASE / "L001", archive, tmp_path / "tiles"):
        assert {tile.reads for tile in read_tiles([source])} == {reads}


def test_run_wide_files_may_be_named(tmp_path):
    files = {"a/s_1_1.cif": cif(values(11)), "b/RunInfo.xml": PAIRED, "c/s.locs": locs(places())}
    (tile,) = read_tiles(save(tmp_path, files))
    assert tile.reads == "4,I3,4"
    assert_array_equal(tile.positions, places())


@pytest.mark.parametrize(("text", "cause"), [(PAIRED[:-9], "damaged"), (run_info(*SPANS), "describes 7 cycles")])
def test_a_run_info_that_cannot_be_right_is_refused(tmp_path, text, cause):
    save(tmp_path, RUN | {"run/RunInfo.xml": text})
    with pytest.raises(InputError, match=cause):
        list(read_tiles([tmp_path]))


def test_one_s_locs_serves_every_tile(tmp_path):
    files = per_cycle(VALUES, "s_1_1.cif") | per_cycle(VALUES + 1, "s_2_1.cif", "L002") | {"s.locs": locs(places())}
    save(tmp_path / "run", files)
    for source in (tmp_path / "run", tmp_path / "run/L002", *save(tmp_path, {"run.zip": zipped(files)})):
        for tile in read_tiles([source]):
            assert_array_equal(tile.positions, places())


def test_a_run_of_finished_calls_is_told_so(tmp_path):
    files = {"BaseCalls/L001/C1.1/s_1_1.bcl.gz": b"", "Offsets/offsets.txt": RUN[f"{BASE}/Offsets/offsets.txt"]}
    for source in (tmp_path, save(tmp_path, files)[0]):
        with pytest.raises(InputError, match="no intensities, only the instrument's finished calls"):
            list(read_tiles([source]))


@pytest.mark.parametrize("row", ["{}  {}", "{},{}", "{}, {}", "{};{}", "comma"])
def test_positions_as_people_have_them(tmp_path, row):
    xy = [(1.25, 2.25), (3.75, 4.75), (5.25, 6.25), (7.75, 8.25), (9.5, 10)]
    text = "\n".join(("{}\t{}" if row == "comma" else row).format(x, y) for x, y in xy)
    text = text.replace(".", ",") if row == "comma" else text
    paths = save(tmp_path, {"s_1_1.cif": cif(values(3, 5)), "s_1_1_pos.txt": text.encode()})
    assert_array_equal(next(read_tiles(paths)).positions, xy)
