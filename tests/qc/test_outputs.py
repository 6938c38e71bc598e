import csv
import json
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread

from made_up_calls import random_read, read_of, tile_of
from seqodds.intensities.tile import TileIdentity
from seqodds.plotting import style
from seqodds.qc.documents import pages
from seqodds.qc.figures.front import front_pages
from seqodds.qc.report import assess

DATA = Path(__file__).parents[2] / "test-data"
HOSTILE = "<script>$x^$</script>&"


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_every_output_repeats_and_agrees(seqodds, called, stored, tmp_path):
    tile = replace(called(bad_cycles=(1, 9, 10, 20))[0], identity=TileIdentity(well=HOSTILE, tile="1"))
    calls, kinds = stored(tile), ("pdf", "html", "json", "tiles", "cycles", "multiqc")
    for threads in (1, 2):
        outputs = [word for kind in kinds for word in (f"--{kind}", tmp_path / f"{threads}.{kind}")]
        seqodds("qc", calls, *outputs, "--name", HOSTILE, "--threads", threads)
    for kind in kinds:
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()

    numbers = json.loads((tmp_path / "1.json").read_text(), parse_constant=pytest.fail)
    assert (numbers["schema_version"], numbers["flagged_cycles"]) == (1, [1, 9, 10, 20])
    assert [int(row["cycle"]) for row in rows(tmp_path / "1.cycles") if row["flagged"] == "yes"] == [1, 9, 10, 20]
    [row] = rows(tmp_path / "1.tiles")
    assert (row["well"], float(row["expected_error"])) == (HOSTILE, numbers["sample"]["expected_error"])
    seqodds("qc", calls, "--multiqc", tmp_path / "a_mqc.json", "--name", HOSTILE)
    [(name, summary)] = json.loads((tmp_path / "a_mqc.json").read_text())["data"].items()
    assert "<" not in name
    assert (summary["Verdict"], summary["Clusters"]) == ("warn", 1500)
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "1.pdf").read_bytes())) == 6
    page = Tags((tmp_path / "1.html").read_text())
    assert "svg" in page.names and "script" not in page.names
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert HOSTILE in page.text and "Cycles 9–10 are bad" in page.text


def test_text_stays_on_the_page_and_apart(seqodds, called, stored, tmp_path):
    tile = called(bad_cycles=(12, 15, 19), reads="12,I6,12")[0]
    calls = stored(*(replace(tile, identity=TileIdentity(lane=str(k % 8), tile=str(1100 + k))) for k in range(16)))
    seqodds("fastq", calls, "-o", tmp_path / "vendor.fastq")
    report = assess([calls], reference=DATA / "genome.fasta", vendor=[tmp_path / "vendor.fastq"])
    report.verdict.problems.extend(2 * report.verdict.problems)
    with style():
        for page in [*front_pages(report), *pages(report)]:
            renderer = FigureCanvasAgg(page.figure).get_renderer()
            boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1.5)) for text in page.figure.texts]
            boxes += [("axes", axes.bbox) for axes in page.figure.axes]
            assert all(box.x1 < page.figure.bbox.x1 and box.y0 > 0 for _, box in boxes), page.heading
            assert not [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if a and b and one.overlaps(other)]


@pytest.mark.parametrize("bases", [[[2]], [[4] * 5] * 3], ids=["one base", "nothing measured"])
def test_degenerate_tiles_are_drawn(seqodds, stored, tmp_path, bases):
    tile = tile_of(read_of(bases, 0.01), positions=np.zeros((len(bases), 2), np.float32))
    seqodds("qc", stored(tile), "--pdf", tmp_path / "report.pdf", "--json", tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == ("pass" if len(bases) == 1 else "fail")


def test_tiles_may_differ_in_reads_and_model(seqodds, called, stored, tmp_path):
    tiles = [tile_of(random_read(0, 9)), called(reads="4")[0], called(model="seraphim")[0], called(reads="20,I6,20")[0]]
    seqodds("qc", stored(*tiles), "--html", tmp_path / "report.html", "--cycles", tmp_path / "cycles.tsv")
    assert [int(row["bases"]) for row in rows(tmp_path / "cycles.tsv")] == [4500] * 4 + [3000] * 16 + [1500] * 26
    assert "different models" in (tmp_path / "report.html").read_text()


def test_without_outputs_the_verdict_is_printed(seqodds, called, stored):
    assert seqodds("qc", stored(called()[0])).out.startswith("PASS. No problem was found. 1,500 clusters")


def test_a_fault_leaves_no_output(seqodds, called, stored, tmp_path):
    calls = stored(called()[0])
    outputs = ["--json", tmp_path / "out.json", "--pdf", tmp_path / "out.pdf"]
    assert "not FASTA" in seqodds("qc", calls, "--reference", DATA / "tile_pos.txt", *outputs, status=1).err
    assert "not a calls file" in seqodds("qc", DATA / "tile.cif", *outputs, status=1).err
    assert "--read" in seqodds("qc", calls, "--read", "2", *outputs, status=2).err
    assert list(tmp_path.iterdir()) == [calls]


def test_memory_follows_one_tile(called, stored):
    def peak(tiles):
        calls = stored(*[called()[0]] * tiles)
        tracemalloc.start()
        assess([calls], threads=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(24) < 1.1 * peak(3)


# Galaxy's MultiQC tool links each dataset as file_0_N, and describes it in a file of settings like this.
GALAXY_SETTINGS = """
custom_data:
    section_0: {file_format: tsv, section_name: Ours, plot_type: table, pconfig: {id: section_0_table}}
sp:
    section_0: {fn: 'file_0_*'}
"""


@pytest.mark.parametrize("pattern", ["file_0_{}", "{}_mqc.tsv"], ids=["in Galaxy", "by name"])
def test_multiqc_makes_one_table_of_the_samples(seqodds, stored, tmp_path, pattern):
    (tmp_path / "in").mkdir()
    (tmp_path / "settings").write_text(GALAXY_SETTINGS)
    for number, (name, clusters) in enumerate([("Zoë", 300), ("run 2", 200)]):
        calls = stored(tile_of(random_read(clusters, 9)))
        seqodds("qc", calls, "--name", name, "--multiqc", tmp_path / "in" / pattern.format(number))
    settings = ["--config", "settings"] if pattern.startswith("file") else []
    command = [sys.executable, "-m", "multiqc", "in", "--filename", "report", "--no-version-check", *settings]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    data = json.loads((tmp_path / "report_data/multiqc_data.json").read_text())
    [table] = data["report_saved_raw_data"].values()
    assert {name: row["Clusters"] for name, row in table.items()} == {"Zoë": 300, "run 2": 200}


def test_each_figure_can_be_saved_by_itself(seqodds, called, stored, tmp_path):
    seqodds("qc", stored(called()[0]), "--figures", tmp_path / "figures")
    names = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert {"overview-expected-error-by-cycle", "cycles-entropy", "crosstalk", "chemistry-phasing"} <= names
    pixels = imread(tmp_path / "figures/chemistry-phasing.png")[..., :3]
    assert pixels.min() < 0.2 and pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 1  # inked, and not cut
