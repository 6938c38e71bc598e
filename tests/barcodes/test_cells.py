from itertools import product

import numpy as np
import pytest

from made_up_screens import screen, text_of, tile_showing
from plain_barcodes import noisy_odds
from seqodds.calls import odds
from seqodds.calls.barcodes import cell_model
from seqodds.calls.barcodes.assigner import Assigner, Sample
from seqodds.calls.barcodes.cell_evidence import gather_evidence
from seqodds.calls.barcodes.cell_model import CellModel
from seqodds.calls.barcodes.learn_kernels import UNIFORM


@pytest.mark.parametrize(
    "options",
    [{}, {"spots": 1.5, "sisters": 0.5}, {"spots": 8, "doubles": 0.3, "strays": 0.15, "side": 30}],
    ids=["usual", "sparse colonies", "crowded"],
)
def test_the_probabilities_of_cells_are_true(assign, options):
    made = screen(np.random.default_rng(1), **options)
    found = assign([made.tile], made.library)
    truth = [(made.carried[int(row["cell"]) - 1], made.shown[int(row["cell"]) - 1]) for row in found.cells]
    sole = [
        row["candidate"] in has and shown <= {row["candidate"]}
        for row, (has, shown) in zip(found.cells, truth, strict=True)
    ]
    second = [row["second_barcode"] in has for row, (has, _) in zip(found.cells, truth, strict=True)]
    for column, right in (("probability", np.array(sole)), ("second_probability", np.array(second))):
        probability = np.array([float(row[column]) for row in found.cells])
        for low, high in [(0.1, 0.5), (0.5, 0.9), (0.9, 1)]:
            inside = (probability > low) & (probability <= high)
            expected = (1 - probability[inside]).sum()
            # Several strays from one unseen neighbour pass for a second infection.
            allowed = 2 + 0.02 * inside.sum() * (column == "second_probability")
            assert abs((~right[inside]).sum() - expected) <= 0.4 * expected + 3 * np.sqrt(expected) + allowed, (
                column,
                low,
            )
    assert int(found.summary["assigned_cells"]) == sum(bool(row["barcode"]) for row in found.cells) > len(sole) / 3
    assert float(found.summary["stray_spot_rate"]) == pytest.approx(options.get("strays", 0.05), abs=0.03)


def test_the_posterior_is_that_of_enumerating_each_spots_source(monkeypatch):
    rng = np.random.default_rng(2)
    codes = np.array([[0, 1, 2, 3], [0, 1, 2, 0], [3, 1, 0, 0]], np.uint8)
    coded, numbers = noisy_odds(codes[[0, 0, 2, 1]], 1.5, rng), np.full(4, -1)
    assigner = Assigner(codes, Sample(coded[:0], numbers[:0]))
    reads = assigner.assign(coded, numbers).reads
    evidence = gather_evidence(assigner, np.array([4]), coded, numbers, None, reads)
    model = CellModel(np.eye(6)[UNIFORM], np.array([0.9, 0.1, 0, 0]), np.full(4, 0.3), 1.0)
    found = model.posterior(evidence, 3)

    own = 0.9 * (4 * odds.decode(coded))[:, np.arange(4), codes].prod(axis=2)
    foreign = own.mean(axis=1) / 9 + reads.background_odds * reads.if_background + 1 / reads.legibility
    by_source = np.column_stack([own, foreign, own.mean(axis=1)])  # three barcodes, foreign, and a third infection
    further = cell_model._FURTHER_SHARE
    states = [((k,), (0.7 + 0.3 / 3) / 3, {k: 1}) for k in range(3)] + [
        ((k, m), 0.3 / 27, {k: (1 - further) * split, m: (1 - further) * (1 - split), 4: further})
        for k, m, split in product(range(3), range(3), (0.2, 0.5, 0.8))
        if k != m
    ]
    total, sole, carried = 0, np.zeros(3), np.zeros(3)
    for has, prior, shares in states:
        for sources in product([*shares, 3], repeat=4):
            joint = prior * np.prod([shares.get(each, 1) * by_source[spot, each] for spot, each in enumerate(sources)])
            total += joint
            for barcode in has:
                carried[barcode] += joint
                sole[barcode] += joint * (set(sources) <= {barcode, 3})
    assert 0.1 < (sole / total).max() < 0.9
    assert found.sole[0] == pytest.approx(sole[evidence.candidates[0]] / total, rel=1e-3)
    assert found.carried[0] == pytest.approx(carried[evidence.candidates[0]] / total, rel=1e-3)


def test_cells_get_only_the_barcodes_that_they_deserve(assign):
    rng = np.random.default_rng(3)
    codes = rng.integers(4, size=(400, 11))
    empty, clone = np.array(["ACGT".index(base) for base in "GTTTCAGAGCT"]), rng.integers(4, size=11)
    special = {
        "tied": [codes[0]] * 2 + [codes[1]] * 2,
        "empty": [empty] * 4 + [codes[2]],
        "clone": [clone] * 3 + [codes[3]],
        "stray": [codes[4]] * 7 + [codes[5]],
        "source": [codes[5]] * 4,
        "faint": [codes[6]] * 8,
        "single": [codes[7]],
        "among junk": [codes[8]] * 30,
    }
    cells = special | {str(number): [codes[number] if number % 10 else empty] * 4 for number in range(10, 200)}
    labels = np.array([name for name, spots in cells.items() for _ in spots])
    places = np.array([[20 * number, 0] for number, spots in enumerate(cells.values()) for _ in spots], np.float32)
    signal = np.where(labels == "faint", 1.6, 6)
    signal[np.flatnonzero(labels == "among junk")[1:]] = 0
    tile = tile_showing(
        np.concatenate(list(cells.values())), signal, rng, annotations={"cell": labels}, positions=places
    )
    names = text_of(codes)
    found = assign([tile], names)
    rows = {row["cell"]: row for row in found.cells}
    assert [rows[name]["barcode"] for name in special] == ["", "", "", *names[4:9]]
    assert {rows["tied"]["candidate"], rows["tied"]["second_barcode"]} == set(names[:2])
    assert float(rows["tied"]["second_probability"]) > 0.9 > 0.1 > float(rows["stray"]["second_probability"])
    assert float(rows["empty"]["no_library_probability"]) > 0.99 < float(rows["clone"]["no_library_probability"])
    assert int(rows["faint"]["assigned_reads"]) < 8
    assert list(found.unlisted[0].values())[:2] == ["GTTTCAGAGCT", "80"]
    assert "GTTTCAGAGCT (80 reads, guide scaffold" in found.summary["top_unlisted"]
    assert "GTTTCAGAGCT" in found.err


@pytest.mark.parametrize("cells", [[0, 0], [1, 0], [1, 1], [1, 2]])
@pytest.mark.parametrize("signal", [0, 6])
def test_a_tile_may_have_next_to_no_cells(assign, cells, signal):
    rng = np.random.default_rng(4)
    codes = rng.integers(4, size=(2, 150))
    tile = tile_showing(codes[[0, 0]], signal, rng, annotations={"cell": np.array(cells)}, positions=np.zeros((2, 2)))
    found = assign([tile], text_of(codes))
    assert [bool(row["barcode"]) for row in found.cells] == [signal > 0] * len(set(cells) - {0})
