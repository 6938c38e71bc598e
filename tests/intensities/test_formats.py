import bz2
import gzip
import lzma
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from intensity_files import cif, clocs, firecrest, ipar, locs, places, pos, save, tar, values, zipped
from seqodds.errors import InputError
from seqodds.intensities.cif import write_cif
from seqodds.intensities.positions import write_locs, write_positions
from seqodds.intensities.read import read_tiles
from seqodds.io import text

VALUES, XY = values(), places()
CIF, FIRECREST, IPAR = cif(VALUES), firecrest(VALUES, XY), ipar(VALUES)


@pytest.fixture
def read(tmp_path):
    def tiles(content, positions=None, name="dataset_1.dat"):
        given = None if positions is None else save(tmp_path, {"dataset_2.dat": positions})[0]
        return list(read_tiles(save(tmp_path, {name: content}), positions=given))

    return tiles


@pytest.mark.parametrize("content", [CIF, FIRECREST, IPAR], ids=["cif", "firecrest", "ipar"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("name", ["dataset_1.dat", "misleading.cif.gz"])
def test_the_format_comes_from_the_content(read, content, compress, name):
    (tile,) = read(compress(content), name=name)
    assert_array_equal(tile.intensities, VALUES)
    assert tile.intensities.flags.c_contiguous and tile.intensities.flags.writeable
    assert tile.intensities.dtype == (np.int16 if content is CIF else np.float32)


@pytest.mark.parametrize(("width", "numbers"), [(1, VALUES // 30), (4, VALUES.astype(int) * 4096)])
def test_cif_values_of_every_width_are_kept(read, width, numbers):
    assert_array_equal(read(cif(numbers, width=width))[0].intensities, numbers)


def test_writers_give_the_formats_bytes(tmp_path):
    path, large = tmp_path / "out", VALUES.astype(int) * 100
    write_cif(path, VALUES + 0.3, first_cycle=5)
    assert path.read_bytes() == cif(VALUES, 5)
    write_cif(path, large)
    assert path.read_bytes() == cif(large, width=4)
    write_locs(path, XY)
    assert path.read_bytes() == locs(XY)
    write_positions(path, XY)
    assert_array_equal(np.loadtxt(path), XY)
    with pytest.raises(InputError, match="finite"):
        write_cif(path, VALUES * np.nan)


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\n" + data.replace(b"\n", b" \n\t\n"),
        lambda data: data.replace(b"\t", b" ").replace(b".0 ", b" "),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.replace(b"1\t1\t", b"1.0\t1e0\t"),
        bytes.rstrip,
    ],
)
@pytest.mark.parametrize("block", [130, 1 << 20])
def test_text_as_people_save_it(read, monkeypatch, saved, block):
    monkeypatch.setattr(text, "_BLOCK_LETTERS", block)
    for (tile,) in (read(saved(FIRECREST)), read(saved(IPAR), saved(pos(XY)))):
        assert_array_equal(tile.intensities, VALUES)
        assert_array_equal(tile.positions, XY)


def test_firecrest_tiles_may_share_a_file_and_mix_their_rows(read, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_LETTERS", 300)
    other = values(seed=1)
    rows = zip(firecrest(other, XY, 2, 15).splitlines(True), FIRECREST.splitlines(True), strict=True)
    first, second = read(b"".join(one + two for one, two in rows))
    assert (str(first.identity), str(second.identity)) == ("lane 2 tile 15", "lane 1 tile 1")
    assert_array_equal(first.intensities, other)
    assert_array_equal(second.intensities, VALUES)


def test_positions_are_in_pixels(read):
    assert_array_equal(read(CIF, gzip.compress(locs(XY)))[0].positions, XY)
    assert_array_equal(read(FIRECREST, pos(XY + 1))[0].positions, XY + 1)
    binned = clocs(200, {0: [(1, 2)], 81: [(0, 249), (10, 20)], 83: [(5, 5)]})
    expected = [[0.1, 0.2], [2025, 24.9], [2026, 2], [25.5, 25.5]]
    assert_allclose(read(cif(values(clusters=4)), binned)[0].positions, expected, rtol=1e-7)


BROKEN = {
    "empty": (b"", "empty"),
    "empty gzip": (gzip.compress(b""), "empty"),
    "no clusters": (cif(values(clusters=0)), "empty"),
    "FASTQ": (b"@read\nACGT\n+\nIIII\n", "not an intensity file"),
    "Bustard scores": (b" 40 -40 -40 -40\t-40 40 -40 -40\n", "not an intensity file"),
    "positions": (pos(XY), "positions="),
    "CIF header": (CIF[:9], "truncated"),
    "CIF body": (CIF[:-1], "truncated"),
    "CIF body, then compressed": (gzip.compress(CIF[:-1]), "truncated"),
    "CIF and more": (CIF + CIF, "goes on"),
    "CIF version": (b"CIF\x02" + CIF[4:], "version 2"),
    "CIF width": (CIF[:4] + b"\x03" + CIF[5:], "3 bytes"),
    "CIF billions": (CIF[:9] + struct.pack("<I", 4 * 10**9) + CIF[13:], "claims 4,000,000,000 clusters"),
    "CIF millions": (CIF[:9] + struct.pack("<I", 4 * 10**7) + CIF[13:], "truncated"),
    "gzip": (gzip.compress(cif(values(clusters=99)))[:-4], "truncated"),
    "gzip checksum": (gzip.compress(CIF)[:-8] + bytes(8), "damaged"),
    "bzip2": (bz2.compress(FIRECREST)[:-20], "truncated"),
    "first row": (FIRECREST[:35], "truncated"),
    "last row": (FIRECREST[:-30], "truncated: line 7 has 12 values, not 16"),
    "last number": (FIRECREST[:-4], "truncated: line 7 ends within a number"),
    "word": (FIRECREST + b"1 1 2 3 " + b"x " * 12, "line 8: 'x' is not a number"),
    "word in the first row": (FIRECREST.replace(b"\t1\t", b"\t1\tNA", 1), "line 1: 'NA"),
    "blank cycle": (b"1\t1\t5\t5\t1 2 3 4\t\t1 2 3 4\n", "empty cell"),
    "lane": (FIRECREST + firecrest(VALUES, XY, lane=1.5), "1.5 is not a lane"),
    "position": (firecrest(VALUES, XY * np.nan), "position of cluster 1"),
    "IPAR end": (IPAR[:-42], "truncated"),
    "IPAR cycle": (IPAR.replace(b"CYCLE 2", b"CYCLE 3"), "cycle 2 is missing"),
    "IPAR counts": (IPAR + b"1 2 3 4\n#END CYCLE 4\n", "cycle 4 has 1 clusters, but cycle 1 has 7"),
    "IPAR surplus": (ipar(VALUES, 3), "more than the header's 3"),
    "IPAR billions": (ipar(VALUES, 10**10), "claims"),
    "tar member": (tar({"a.cif": CIF})[:600], "truncated"),
    "tar between members": (tar({"a.cif": CIF, "b.cif": CIF})[:1024], "truncated"),
    "tar.gz": (tar({"a.cif": CIF}, "gz")[:-9], "truncated"),
    "zip": (zipped({"a.cif": CIF})[:-30], "truncated"),
    "zip of others": (zipped({"notes": b"CIF files are elsewhere"}), "holds no intensity files"),
    "nested archives": (zipped({"run.tar": tar({"a.cif": CIF})}), "within an archive"),
}


@pytest.mark.parametrize(("content", "cause"), BROKEN.values(), ids=BROKEN)
def test_broken_intensities_get_one_line(read, content, cause):
    with pytest.raises(InputError, match=rf"^[^\n]*dataset_1\.dat[^\n]*: [^\n]*{cause}[^\n]*$"):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (CIF, "not positions"),
        (pos(XY[1:]), "has 6 positions, but .*dataset_1.dat has 7 clusters"),
        (pos(XY)[:-9], "truncated"),
        (pos(XY)[:-2], "truncated"),
        (locs(XY)[:-1], "truncated"),
        (locs(XY)[:8] + b"\xff" * 4, "claims"),
        (locs(XY * np.inf), "the position of cluster 1"),
        (clocs(9, {8: [(1, 1)] * 7})[:-1], "truncated"),
    ],
    ids=range(9),
)
def test_broken_positions_get_one_line(read, content, cause):
    with pytest.raises(InputError, match=f"dataset_2.dat: {cause}"):
        read(CIF, content)


@pytest.mark.parametrize("name", ["s_1_1.cnf", "s_1_0001_nse.txt.gz", "s_1_0001_nse.txt.p"])
def test_noise_is_refused(read, name):
    with pytest.raises(InputError, match="noise"):
        read(CIF, name=name)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        list(read_tiles([tmp_path / "pipe"]))


def test_reading_loads_no_heavy_library(tmp_path):
    script = "import sys, seqodds.intensities.read as r; list(r.read_tiles(sys.argv[1:])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, *save(tmp_path, {"a": CIF})], text=True).split()
    assert "numpy" in loaded and not {"numba", "scipy", "pyarrow", "h5py"} & set(loaded)
