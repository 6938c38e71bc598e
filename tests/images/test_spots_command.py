"""The same pixels give the same table however they were saved, and bad input gets one clear line."""

import csv
import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import seqodds as library
from nd2_files import write_nd2

DATA = Path(__file__).resolve().parents[2] / "test-data"
NAMES = ["DAPI", "A", "C", "G", "T"]
DYES = ["DAPI", "Y5", "TXR", "Y3", "FAM"]
LISTED, MAPPED = "DAPI,A,C,G,T", "Y5=A,TXR=C,Y3=G,FAM=T"
CELLS = DATA / "images/tile1_cells.tif"


@pytest.fixture(scope="module")
def pixels():
    return np.array([tifffile.imread(DATA / f"images/tile1_cycle{cycle}.tif") for cycle in range(1, 5)])


@pytest.fixture(scope="module")
def expected():
    return text(library.spots([DATA / f"images/tile1_cycle{cycle}.tif" for cycle in range(1, 5)]))


def text(table):
    return table.path.read_text()


def rows(path):
    with path.open() as handle:
        return list(csv.DictReader(handle, delimiter="\t"))


def save(folder, pixels, name="c{}.tif", first=1, **options):
    for cycle, image in enumerate(pixels, first):
        tifffile.imwrite(folder / name.format(cycle), image, **options)


def as_stack(pixels):
    """(cycles, z, channels, height, width), of which only the maximum over z is the image."""
    is_odd = np.arange(pixels.shape[-1]) % 2 == 1
    return np.stack([pixels * is_odd, pixels * ~is_odd], axis=1)


@pytest.mark.parametrize(
    ("options", "channels"),
    [
        ({"photometric": "minisblack"}, LISTED),
        ({"photometric": "minisblack", "metadata": None, "compression": "lzw", "byteorder": ">"}, "dapi, a, c, g, t"),
        ({"imagej": True, "metadata": {"axes": "ZYX"}}, LISTED),
        ({"imagej": True, "metadata": {"axes": "CYX"}}, "1=DAPI,2=A,3=C,4=G,5=T"),
        ({"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": DYES}}, "bigtiff": True}, MAPPED),
        ({"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": ["Hoechst", "Cy5-A", "C", "g", "T"]}}}, None),
    ],
)
def test_kinds_of_tiff(tmp_path, pixels, expected, options, channels):
    save(tmp_path, pixels, "c{}.dat", first=8, **options)
    assert text(library.spots(tmp_path, channels=channels)) == expected


def test_z_stacks_and_a_file_of_all_cycles(tmp_path, pixels, expected):
    save(tmp_path, as_stack(pixels), imagej=True, metadata={"axes": "ZCYX", "Labels": NAMES * 2})
    assert text(library.spots(tmp_path)) == expected
    tifffile.imwrite(tmp_path / "all.tif", pixels, imagej=True, metadata={"axes": "TCYX"})
    assert text(library.spots(tmp_path / "all.tif", channels=NAMES)) == expected


@pytest.mark.parametrize("packing", ["zip", "gztar"])
def test_a_file_for_each_channel_and_plane_in_an_archive(tmp_path, pixels, expected, packing):
    for cycle, z, channel in np.ndindex(4, 2, 5):
        (folder := tmp_path / f"run/round {cycle + 1}").mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / f"{DYES[channel]}_z{z}.TIF", as_stack(pixels)[cycle, z, channel])
    archive = shutil.make_archive(tmp_path / "packed", packing, tmp_path / "run")
    assert text(library.spots(archive, pattern="{cycle}/{channel}_z{z}.tif", channels=MAPPED)) == expected


def test_nd2_with_two_positions(tmp_path, pixels, expected):
    for cycle, stack in enumerate(as_stack(pixels)):
        write_nd2(tmp_path / f"c{cycle}.nd2", np.array([stack[..., ::-1], stack]), DYES)
    lines = text(library.spots(tmp_path, channels=MAPPED)).splitlines()
    assert [line[2:] for line in lines if line.startswith("2\t")] == expected.splitlines()[1:]


def test_nuclei_in_the_first_cycle_alone_and_a_compressed_file(tmp_path, pixels):
    save(tmp_path, [pixels[0], *pixels[1:, 1:]], imagej=True, metadata={"axes": "CYX"})
    (tmp_path / "c2.tif").write_bytes(gzip.compress((tmp_path / "c2.tif").read_bytes()))
    (field,) = library.spots(tmp_path, channels=LISTED).fields
    assert field.spots > 60 and not field.missing_cycles


def test_a_skipped_cycle_is_missing(tmp_path, seqodds):
    files = [DATA / f"images/tile1_cycle{cycle}.tif" for cycle in (1, 2, 4, 5)]
    assert "cycle 3 lacks an image" in seqodds("spots", *files, "-o", tmp_path / "spots.tsv").err
    assert {row["cycle3_A"] for row in rows(tmp_path / "spots.tsv")} == {""}


def test_an_empty_field_has_a_header_and_a_page(tmp_path, seqodds):
    save(tmp_path, np.random.default_rng(1).poisson(100, (3, 5, 64, 64)).astype("u2"), imagej=True)
    said = seqodds("spots", tmp_path, "--channels", LISTED, "-o", tmp_path / "s.tsv", "--pdf", tmp_path / "s.pdf")
    assert "no two cycles show the same spots" in said.err
    assert (tmp_path / "s.tsv").read_text().count("\n") == 1
    assert b"/Subtype /Image" in (tmp_path / "s.pdf").read_bytes()


@pytest.mark.parametrize("dyes", [None, "A=red+green,C=red,G=dark,T=green"])
def test_simulated_fields_are_called_right(tmp_path, seqodds, dyes):
    images, table, truth = tmp_path / "images.tar", tmp_path / "spots.tsv", tmp_path / "truth.fasta"
    chemistry, channels = (["--dyes", dyes], ["--channels", "DAPI,green,red"]) if dyes else ([], [])
    run = ["--tiles", 2, "--clusters", 300, "--reads", 8, "--density", 0.008, "--truth", truth, *chemistry]
    seqodds("simulate", "-o", images, "--format", "images", *run)
    patterns = ["--pattern", "tile{tile}_cycle{cycle}.tif", "--cell-pattern", "tile{tile}_cells.tif"]
    seqodds("spots", images, "-o", table, *patterns, *channels)
    assert np.mean([row["cell"] != "0" for row in rows(table)]) > 0.95
    seqodds("call", table, "-o", tmp_path / "calls.h5", *chemistry)
    seqodds("fastq", tmp_path / "calls.h5", "--keep-all", "-o", tmp_path / "reads.fastq")
    true, reads = set(truth.read_text().split()[1::2]), (tmp_path / "reads.fastq").read_text().splitlines()[1::4]
    assert sum(read in true for read in reads) > 480
    assert len(reads) < 610


def damage(folder):
    (folder / "c2.tif").write_bytes((folder / "c2.tif").read_bytes()[:50_000])


def label_image(pixels):
    return lambda folder: tifffile.imwrite(folder / "cells.tif", pixels)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, [], "say which channel shows which base"),
        (None, ["--channels", "A,C,G,T"], "lists 4 channels, but it has 5"),
        (None, ["--channels", MAPPED], "it has 1, 2, 3, 4, 5"),
        (None, ["--pattern", "round{cycle}.tif"], "fits the end of no image's path"),
        (None, ["--pattern", "c*.tif"], "is the same image as"),
        (None, ["--channels", LISTED, "--pattern", "c1.tif"], "only one cycle"),
        (damage, ["--channels", LISTED], "c2.tif: truncated"),
        (lambda folder: (folder / "c2.tif").write_text("text"), ["--channels", LISTED], "not a TIFF"),
        (label_image(np.zeros((93, 93), "u2")), ["--channels", LISTED], "cells.tif: has one channel"),
        (label_image(np.zeros((50, 60), "u2")), ["--channels", LISTED, "--cells", "cells.tif"], "has 60 × 50 pixels"),
        (label_image(255 * np.tri(94, dtype="u1")), ["--channels", LISTED, "--cells", "cells.tif"], "a mask of two"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, seqodds, pixels, change, options, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, pixels, imagej=True, metadata={"axes": "CYX"})
    if change:
        change(tmp_path)
    said = seqodds("spots", ".", "-o", "spots.tsv", *options, status=1).err
    assert message in said and said.count("\n") == 1
    assert not Path("spots.tsv").exists()


def test_bad_usage(tmp_path, seqodds):
    def refused(*options):
        return seqodds("spots", DATA / "images", *options, status=2).err

    assert "name each base once" in refused("-o", tmp_path / "s.tsv", "--channels", "DAPI,G,T,A,A")
    assert "not {round}" in refused("-o", tmp_path / "s.tsv", "--pattern", "{round}.tif")
    shutil.copytree(DATA / "images", tmp_path / "images")
    assert "is an input" in seqodds("spots", tmp_path, "-o", tmp_path / "images/tile1_cycle1.tif", status=2).err


def test_real_images(shared):
    images = shared / "data/in_situ/two_barcodes/images"
    table = library.spots(images, pattern="{cycle}/{channel}.TIF", channels=MAPPED)
    values = np.genfromtxt(table.path, delimiter="\t", skip_header=1)[:, -16:].reshape(-1, 4, 4)
    reads = ["".join("ACGT"[base] for base in spot) for spot in values.argmax(axis=2)]
    assert reads.count("AAGC") + reads.count("AGGC") > max(300, 0.7 * len(reads))
