import csv
import io

import numpy as np
import pytest

from made_up_calls import read_of, tile_of
from plain_barcodes import noisy_odds
from seqodds.calls import odds
from seqodds.calls.barcodes import reads
from seqodds.calls.store import write_calls
from seqodds.intensities.tile import TileIdentity
from seqodds.io.letters import NO_CALL

ONE, TWO, UNLISTED = "ACGTACGT", "TTGGCCAA", "GAGAGTCT"


def read_showing(*sequences, **extra):
    return read_of([["ACGTN".index(letter) for letter in sequence] for sequence in sequences], 1e-4, **extra)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


@pytest.fixture
def run(seqodds, tmp_path):
    def run(tiles, *options, library=f"barcode\tgene\tcell\n{ONE}AA\tTP53\tHeLa\n{TWO}CC\tMYC\t\n", status=0):
        write_calls(tmp_path / "calls.h5", tiles, {})
        (tmp_path / "library.txt").write_text(library)
        return seqodds(
            "barcodes", tmp_path / "calls.h5", "--library", tmp_path / "library.txt", *options, status=status
        )

    return run


def test_labels_travel_to_both_tables_and_cells_stay_in_their_tile(run, tmp_path):
    labels = {"spot": np.array(["007", "7", "é\tb", "9", "10"]), "cell": np.array([4, 4, 4, 0, 5])}
    positions = np.array([[1.5, 2], [3, 4], [5, 6], [np.nan, np.nan], [7, 8]], np.float32)
    tiles = [
        tile_of(
            read_showing(*shown), identity=TileIdentity(well=well, tile="01"), annotations=labels, positions=positions
        )
        for well, shown in [("A1", [ONE, TWO, ONE, TWO, UNLISTED]), ("B2", [TWO, TWO, "TTGGCCAN", ONE, "N" * 8])]
    ]
    rows = rows_of(run(tiles, "--cells", tmp_path / "cells.tsv", "--summary", tmp_path / "summary.tsv").out)
    assert [row["gene"] for row in rows] == ["TP53", "MYC", "TP53", "MYC", "", "MYC", "MYC", "MYC", "TP53", ""]
    first = {"barcode": f"{ONE}AA", "sequence": ONE, "well": "A1", "tile": "01", "spot": "007", "cell": "4", "x": "1.5"}
    assert rows[0].items() >= (first | {"y": "2", "library_cell": "HeLa"}).items()
    assert (rows[2]["spot"], rows[3]["x"], rows[4]["barcode"]) == ("é b", "", "")
    assert float(rows[4]["no_library_probability"]) > 0.99
    assert len({row["read"] for row in rows}) == 10

    cells = rows_of((tmp_path / "cells.tsv").read_text())
    assert [[row[name] for name in ("well", "cell", "reads", "assigned_reads", "gene")] for row in cells] == [
        ["A1", "4", "3", "3", ""],
        ["A1", "5", "1", "0", ""],
        ["B2", "4", "3", "3", "MYC"],
        ["B2", "5", "1", "0", ""],
    ]
    disputed = {
        "candidate": f"{ONE}AA",
        "barcode_reads": "2",
        "second_barcode": f"{TWO}CC",
        "second_barcode_reads": "1",
    }
    assert cells[0].items() >= disputed.items()
    (summary,) = rows_of((tmp_path / "summary.tsv").read_text())
    assert (summary["reads"], summary["assigned_reads"], summary["cycles"]) == ("10", "8", "8")


def test_barcodes_may_be_shorter_than_the_read_and_tiles_differ_in_length(run):
    tiles = [tile_of(read_showing(ONE + "GG", "TTGGCCTTTT")), tile_of(read_showing(ONE[:7]))]
    assert [row["barcode"] for row in rows_of(run(tiles, library=f"{ONE}\nTTGGCC\n").out)] == [ONE, "TTGGCC", ONE]


def test_of_several_reads_the_user_says_which(run):
    index = [read_showing(part, is_index=True) for part in (TWO[:4], TWO[4:])]
    tiles = [tile_of(read_showing(ONE), *index)]
    assert "1, I1, I2; say which" in run(tiles, status=1).err
    assert [rows_of(run(tiles, "--read", read).out)[0]["gene"] for read in ("1", "i1,I2")] == ["TP53", "MYC"]


def test_the_callers_base_frequencies_are_not_evidence(run):
    read = read_showing("AAAAAAAN")
    frequencies = read.parameters["base_frequencies"] = np.array([0.7, 0.1, 0.1, 0.1])
    read.odds[read.bases == NO_CALL] = odds.encode(frequencies)
    (row,) = rows_of(run([tile_of(read)], library="AAAAAAAA\nAAAAAAAC\n").out)
    assert float(row["probability"]) == pytest.approx(float(row["runner_up_probability"]), abs=0.02)


def test_the_table_is_the_same_on_any_number_of_threads(run, monkeypatch):
    monkeypatch.setattr(reads, "SAMPLE_READS", 5000)
    monkeypatch.setattr(reads, "_PIECE_READS", 1000)
    rng = np.random.default_rng(1)
    codes = rng.integers(4, size=(300, 8))
    truth = codes[rng.integers(300, size=6000)]
    read = read_of(truth, 0.1)
    read.odds = noisy_odds(truth, 3, rng)
    library = "\n".join("".join("ACGT"[base] for base in row) for row in codes)
    one, three = (run([tile_of(read)], "--threads", threads, library=library) for threads in (1, 3))
    assert one == three
    rows = [row for row in rows_of(one.out) if row["barcode"]]
    assert len(rows) > 4000
    assert np.mean([row["barcode"] == row["sequence"] for row in rows]) > 0.98
