import re

import numpy as np
import pytest

from made_up_calls import tile_of
from made_up_screens import text_of, tile_showing

RNG = np.random.default_rng(1)
CODES = RNG.integers(4, size=(1000, 20))
TRUTH = RNG.integers(len(CODES), size=600)
SHOWN, LIBRARY = CODES[TRUTH], text_of(CODES)
MISTAKES = {
    "--bases CGAT": np.array([2, 0, 1, 3])[SHOWN[:, :10]],
    "--reverse-complement": 3 - SHOWN[:, :-11:-1],
    "--offset 2": np.hstack([np.ones((600, 2), int), SHOWN[:, :9]]),
    "--offset -1": SHOWN[:, 1:11],
    "--bases ACTG --reverse-complement --offset -10": np.array([0, 1, 3, 2])[3 - SHOWN[:, 9::-1]],
}


def share_right(reads):
    return np.mean([row["barcode"] == LIBRARY[true] for row, true in zip(reads, TRUTH, strict=False)])


@pytest.mark.parametrize("options", MISTAKES)
def test_the_advice_names_the_options_that_mend_a_mistake(assign, options):
    rng = np.random.default_rng(2)
    contaminant = np.tile(MISTAKES[options][0, ::-1], (200, 1))
    tiles = [tile_showing(np.r_[MISTAKES[options], contaminant], 4, rng)]
    before = assign(tiles, LIBRARY, "--quiet")
    assert re.search("give (.*) to assign about 7", before.err)[1] == options
    assert options in before.summary["advice"]
    after = assign(tiles, LIBRARY, *options.split())
    assert share_right(before.reads) < 0.1 < 0.95 < share_right(after.reads)
    assert not after.summary["advice"]


def test_a_few_templates_with_few_legible_cycles_are_enough(assign):
    rng = np.random.default_rng(3)
    tile = tile_showing(np.array([1, 0, 2, 3])[CODES[rng.integers(4, size=500)]], 4, rng)
    tile.reads[0].odds[:, 5:] //= 40
    found = assign([tile], LIBRARY[:4])
    assert "give --bases CAGT to" in found.summary["advice"]
    assert [row["sequence"][5:] for row in found.unlisted[:3]] == ["N" * 15] * 3
    assert "CAGT in place of --offset 1 to" in assign([tile], LIBRARY[:4], "--offset", 1).summary["advice"]


@pytest.mark.parametrize(("barcodes", "cycles"), [(1000, 10), (40, 4), (3, 6)])
def test_the_wrong_library_gets_no_false_remedy(assign, barcodes, cycles):
    rng = np.random.default_rng(4)
    others = rng.integers(4, size=(barcodes, cycles))
    tile = tile_showing(others[rng.integers(barcodes, size=600)], 4, rng)
    assert "give" not in assign([tile], LIBRARY[:barcodes]).summary["advice"]


def test_a_mutated_clone_is_listed_beside_its_barcode(assign):
    clone = CODES[0, :12] ^ (np.arange(12) == 5)
    found = assign([tile_showing(np.r_[SHOWN[:, :12], [clone] * 30], 5, np.random.default_rng(5))], LIBRARY)
    assert [(row["sequence"], row["reads"], row["note"]) for row in found.unlisted] == [
        (text_of([clone])[0], "30", f"one base from {LIBRARY[0]}")
    ]


TWO_PARTS = ["guide,gene,ibar", *(f"{text[:10]},g{number},{text[10:]}" for number, text in enumerate(LIBRARY[:300]))]


def test_recombinants_are_reported_and_never_assigned(assign):
    rng = np.random.default_rng(6)
    first = rng.integers(300, size=3000)
    second = np.where(rng.random(3000) < 0.2, rng.integers(300, size=3000), first)
    first[:10], second[:10] = 0, 1
    cells = np.r_[[1] * 3, np.arange(2, 2999)]
    signal = np.r_[[6] * 10, rng.uniform(2, 5, 2990)]
    tile = tile_showing(np.hstack([CODES[first, :7], CODES[second, 10:17]]), signal, rng, annotations={"cell": cells})
    assert "--first-cycles" in assign([tile], TWO_PARTS, "--column", "guide,ibar", status=1).err
    found = assign([tile], TWO_PARTS, "--column", "guide,ibar", "--first-cycles", 7)
    names = np.array([f"{LIBRARY[a][:10]}+{LIBRARY[b][10:]}" for a, b in zip(first, second, strict=True)])
    barcode, recombinant = (np.array([row[name] for row in found.reads]) for name in ("barcode", "recombinant"))
    assert (barcode == names)[first == second].mean() > 0.85
    assert (recombinant != "")[first != second].mean() > 0.6
    assert ((barcode != "") & (first != second)).sum() < 10
    assert ((recombinant != "") & (first == second)).sum() < 10
    assert float(found.summary["recombination_rate"]) == pytest.approx(0.2, abs=0.025)
    assert [found.unlisted[0][name] for name in ("sequence", "reads", "note")] == [names[0], "10", "recombinant"]
    assert (found.cells[0]["barcode"], found.cells[0]["recombinant_reads"]) == ("", "3")
    assert float(found.cells[0]["no_library_probability"]) > 0.99


def test_parts_too_short_to_show_recombination_get_a_warning(assign):
    tiles = [tile_showing(np.hstack([CODES[:50, :4], CODES[:50, 10:14]]), 6, np.random.default_rng(9))]
    assert "would pass for recombinants" in assign(tiles, TWO_PARTS, "--column", "1,3", "--first-cycles", 4).err


def test_two_reads_hold_a_part_each(assign):
    rng = np.random.default_rng(7)
    reads = [tile_showing(CODES[:50, start : start + 6], 6, rng).reads[0] for start in (0, 10)]
    found = assign([tile_of(*reads)], TWO_PARTS, "--column", "1,3", "--read", "1,2")
    assert [row["gene"] for row in found.reads] == [f"g{number}" for number in range(50)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column guide --bases ACGG", "each base once"),
        ("--column guide --offset 10", "no cycle is left"),
        ("--column guide --offset -10", "no cycle is left"),
        ("--column guide --first-cycles 4", "needs barcodes in two parts"),
        ("--column guide,guide", "two different"),
        ("--column guide,ibar --first-cycles 10", "no cycle is left"),
    ],
)
def test_a_senseless_frame_is_refused(assign, options, message):
    tile = tile_showing(SHOWN[:5, :10], 4, np.random.default_rng(8))
    assert message in assign([tile], TWO_PARTS, *options.split(), status=2).err
