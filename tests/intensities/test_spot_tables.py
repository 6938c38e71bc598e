import gzip
import io
import random
from itertools import product

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from seqodds.errors import InputError, UsageError
from seqodds.intensities.read import read_tiles
from seqodds.intensities.split import split_tiles
from seqodds.intensities.spots.channels import TableOptions
from seqodds.io import table_rows as table

SPOTS, WELLS = [2, 9, 10], ["A2", "A10"]
VALUES = np.random.default_rng(1).integers(4, 4000, (2, 3, 4, 3)) / 4  # well, cycle, channel, spot


def long_rows():
    return [["read", "cycle", "channel", "intensity", "cell", "i", "j", "tile", "well"]] + [
        [SPOTS[s], c + 1, base, VALUES[w, c, "ACGT".index(base), s], s, 10.5 + s, 20 + w, "07", WELLS[w]]
        for w, s, c, base in product(range(2), range(3), range(3), "GTAC")
    ]


def wide_rows(name="cycle{1}_{2}", leading=("spot", "cell", "x", "y", "tile", "well"), channels="ACGT"):
    return [[*leading, *(name.format(c, c + 1, channel) for c in range(3) for channel in channels)]] + [
        [SPOTS[s], s, 20 + w, 10.5 + s, "07", WELLS[w], *VALUES[w, :, : len(channels), s].ravel()]
        for w, s in product(range(2), range(3))
    ]


def cycle_rows(channels="ACGT"):
    return [["spot", "cycle", "cell", "x", "y", "tile", "well", "area", *channels]] + [
        [SPOTS[s], c + 1, s, 20 + w, 10.5 + s, "07", WELLS[w], 9, *VALUES[w, c, :, s]]
        for w, s, c in product(range(2), range(3), range(3))
    ]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def shuffled(rows):
    order = random.Random(1).sample(range(len(rows[0])), len(rows[0]))
    return [[row[column] for column in order] for row in [rows[0], *random.Random(2).sample(rows[1:], len(rows) - 1)]]


def parquet_of(rows):
    types = pyarrow.csv.ConvertOptions(column_types={"tile": "string"}, auto_dict_encode=True)
    typed = pyarrow.csv.read_csv(io.BytesIO(text_of(rows).encode()), convert_options=types)
    pyarrow.parquet.write_table(typed, content := io.BytesIO(), row_group_size=5)
    return content.getvalue()


def from_spreadsheet(rows):
    first, *rest = text_of(rows, ";").replace(".", ",").splitlines()
    blank = ";" * (len(rows[0]) - 1)
    return "\r\n".join(["\ufeffPlate 3, run of Monday", "", first.upper(), *rest[:4], blank, " ", *rest[4:], blank])


@pytest.fixture
def read(tmp_path):
    def read(content, threads=1, **options):
        content = text_of(content) if isinstance(content, list) else content
        path = tmp_path / "dataset_1.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_tiles([path], table=TableOptions(**options), threads=threads))

    return read


def assert_clean(tiles):
    assert [(tile.identity.well, tile.identity.tile) for tile in tiles] == [("A2", "07"), ("A10", "07")]
    for well, tile in enumerate(tiles):
        np.testing.assert_array_equal(tile.intensities, VALUES[well])
        assert tile.positions.tolist() == [[20 + well, 10.5 + spot] for spot in range(3)]
        assert {name: values.tolist() for name, values in tile.annotations.items()} == {
            "spot": SPOTS,
            "cell": [0, 1, 2],
        }


FORMS = {
    "csv": text_of,
    "tsv": lambda rows: text_of(rows, "\t"),
    "padded": lambda rows: text_of(rows, " , "),
    "quoted": lambda rows: text_of([[f'"{cell}"' for cell in row] for row in rows]),
    "shuffled": lambda rows: text_of(shuffled(rows)),
    "spreadsheet": from_spreadsheet,
    "utf-16": lambda rows: text_of(rows, "\t").encode("utf-16"),
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "parquet": parquet_of,
    "parquet, gzip": lambda rows: gzip.compress(parquet_of(rows)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [long_rows(), cycle_rows(), wide_rows()], ids=["long", "by cycle", "wide"])
def test_an_ordinary_file_gives_the_clean_result(read, rows, form):
    assert_clean(read(FORMS[form](rows)))


def test_batches_may_end_anywhere(read, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_LETTERS", 200)
    assert_clean(read(shuffled(long_rows()), threads=3))
    assert_clean(read(long_rows()))


def test_the_layouts_of_other_tools(read):
    assert_clean(read(wide_rows("values_cycle{0:02}_{2}", ["", "cell", "position_x", "position_y", "tile", "well"])))
    leading = [
        "ObjectNumber",
        "Parent_Cells",
        "Location_Center_X",
        "Location_Center_Y",
        "Metadata_Site",
        "Metadata_Well",
    ]
    top, mean = (wide_rows(f"Intensity_{kind}Intensity_Cycle{{1:02}}_{{2}}", leading) for kind in ("Max", "Mean"))
    both = [[*top[0], *mean[0][6:], "Intensity_MaxIntensity_Cycle01_DAPI"], *([*row, *[1] * 13] for row in top[1:])]
    assert_clean(read(both))
    assert (read(both, measure="MeanIntensity")[0].intensities == 1).all()


def test_scallops_and_cellprofilers_corrected_images(read):
    assert_clean(read([["read", "t", "c", "intensity", "label", "y", "x", "tile", "well"], *long_rows()[1:]]))
    edge, top, mean = (
        wide_rows(f"Intensity_{kind}_CorrCycle{{1:02}}_{{2}}")
        for kind in ("MaxIntensityEdge", "MaxIntensity", "MeanIntensity")
    )
    rows = [[*top[0], *edge[0][6:], *mean[0][6:]], *([*row, *[1] * 12, *[2] * 12] for row in top[1:])]
    assert_clean(read(rows))
    assert_clean(read(rows, measure="MaxIntensity"))
    assert (read(rows, measure="MeanIntensity")[0].intensities == 2).all()


def test_a_row_for_each_cycle_may_have_any_channels(read):
    assert_clean(read(cycle_rows([f"Intensity_{base}" for base in "ACGT"])))
    assert_clean(read(cycle_rows(["ch2", "ch1", "ch4", "ch3"]), channels="C,A,T,G"))
    assert_clean(read(cycle_rows(["Cy5", "TXR", "Cy3", "FAM"]), channels="Cy3=G,FAM=T,Cy5=A,TXR=C"))


@pytest.mark.parametrize(
    "pattern", ["{channel}_S{cycle}.tif", "{channel}_s{cycle}", "*_{channel}_S{cycle}.*", "{n}_{channel}_S{cycle}.tif"]
)
def test_a_pattern_says_where_cycle_and_channel_stand(read, pattern):
    leading = ["Spot_ID", "cell", "X (col)", "Y [px]", "tile", "well"]
    rows = wide_rows("0{0}7_{2}_S{1:03}.tif", leading, ["590", "525", "445", "645"])
    assert_clean(read(rows, pattern=pattern, channels="645=T,590=A,525=C,445=G"))
    with pytest.raises(InputError, match="give pattern="):
        read(rows)
    with pytest.raises(InputError, match="no columns have names that end"):
        read(rows, pattern="{channel}-{cycle}")


@pytest.mark.parametrize("rows", [long_rows(), cycle_rows(), wide_rows()], ids=["long", "by cycle", "wide"])
def test_a_row_of_units_and_a_break_in_a_name_make_no_difference(read, rows, caplog):
    header = [name.replace("cell", '"Cell\nID"') for name in rows[0]]
    assert_clean(read([header, ["-", "", *["a.u."] * (len(header) - 2)], *rows[1:]]))
    assert not caplog.text


@pytest.mark.parametrize(
    "rows",
    [[row for row in long_rows() if row[1] != 2], [row[:10] + row[14:] for row in wide_rows()]],
    ids=["long", "wide"],
)
def test_a_skipped_cycle_is_missing(read, rows, caplog):
    for well, tile in enumerate(read(rows)):
        np.testing.assert_array_equal(tile.intensities[[0, 2]], VALUES[well, [0, 2]])
        assert np.isnan(tile.intensities[1]).all()
    assert caplog.text.count("WARNING") == 1 and "no spot has cycle 2" in caplog.text


def test_a_tile_with_only_a_header_is_passed_over(tmp_path, caplog):
    for name, rows in {"1.csv": long_rows()[:1], "2.csv": long_rows(), "3.csv": wide_rows()[:1]}.items():
        (tmp_path / name).write_text(text_of(rows))
    assert_clean(list(read_tiles([tmp_path])))
    assert "1.csv: passed over" in caplog.text


def test_channels_that_name_no_base_are_asked_for(read):
    numbered = shuffled(wide_rows("cycle_{1}_ch_{2}", channels="2143"))
    with pytest.raises(InputError, match=r"ch1, ch2, ch3, ch4.*channels="):
        read(numbered)
    assert_clean(read(numbered, channels="c,a,t,g"))
    dyes = wide_rows(channels=["Cy5", "Cy7", "Cy3", "A594"])
    with pytest.raises(InputError, match="channels= by name"):
        read(dyes, channels="G,T,A,C")
    assert_clean(read(dyes, channels="Cy3=G,A594=T,Cy5=A,Cy7=C"))


def test_a_dye_map_chooses_the_channels_and_survives_splitting(read, tmp_path):
    rows = wide_rows(channels=["Red", "Green"])
    with pytest.raises(InputError, match="dyes="):
        read(rows)
    split_tiles(read(rows, dyes="T=green, G=dark, a=Red+0.5*green, C=red"), tmp_path / "tiles")
    tile = next(read_tiles([tmp_path / "tiles"]))
    np.testing.assert_array_equal(tile.intensities, VALUES[0][:, [1, 0]])
    assert tile.dyes.tolist() == [[0.5, 1], [0, 1], [0, 0], [1, 0]]
    assert tile.annotations["spot"].tolist() == SPOTS


@pytest.mark.parametrize(
    "options",
    [
        {"channels": "A,C,G"},
        {"channels": "x=A,x=C,y=G,z=T"},
        {"dyes": "A=r,C=g"},
        {"dyes": "A=r,C=g,G=,T=dark"},
        {"pattern": "{cycle}"},
    ],
)
def test_a_senseless_channel_map_is_refused(options):
    with pytest.raises(UsageError):
        TableOptions(**options)


def test_ids_stay_as_typed(read):
    rows = wide_rows()[:4]
    rows[1][:2], rows[2][:2], rows[3][:2] = ["007", "3.0"], ["7", ""], ["1e3", "0.0"]
    (tile,) = read(rows)
    assert tile.annotations["spot"].tolist() == ["7", "007", "1e3"]
    assert tile.annotations["cell"].tolist() == [0, 3, 0]


def test_spots_without_ids_are_known_by_their_place(read):
    assert read(shuffled([row[1:] for row in long_rows()]))[0].annotations["spot"][0] == "20_10.5"
    assert read([row[6:] for row in wide_rows()])[0].annotations["spot"].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_spot_that_drifts_is_where_its_first_cycle_says(read):
    rows = long_rows()
    for row in rows[1:]:
        row[5] += row[1] - 1
    assert_clean(read(shuffled(rows)))


def test_a_tile_has_positions_for_all_its_spots_or_for_none(read, caplog):
    rows = wide_rows()
    rows[2][2] = rows[4][2] = rows[5][3] = ""
    few, many = read(rows)
    assert (few.annotations["spot"].tolist(), len(few.positions)) == ([2, 10], 2)
    np.testing.assert_array_equal(few.intensities, VALUES[0][:, :, [0, 2]])
    assert (many.clusters, many.positions) == (3, None)
    assert "such as 9, have no position, and are left out" in caplog.text


def test_plates_are_kept_apart(read):
    header, *rows = wide_rows()
    tiles = read([[*header, "plate"], *([*row, plate] for row in rows for plate in (1, 2))])
    assert [tile.annotations["plate"][0] for tile in tiles] == ["1", "1", "2", "2"]


@pytest.mark.parametrize("value", ["", "NaN", "NA", "inf", "#DIV/0!", None])
def test_one_bad_value_loses_only_its_cycle(read, value, caplog):
    rows = long_rows()
    rows[5][3] = value
    tile = read([row for row in rows if row[3] is not None])[0]
    assert np.argwhere(tile.intensities != VALUES[0]).tolist() == [[1, 2, 0]]
    assert not np.isfinite(tile.intensities[1, 2, 0])
    assert "1 of 3 spots of well A2 tile 07, such as 2," in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (long_rows()[:1], "empty"),
        (long_rows() + long_rows()[3:4], "spot 2 of well A2 tile 07 has duplicate rows"),
        (wide_rows() + wide_rows()[1:2], "duplicate rows"),
        ([row[:-1] for row in long_rows()], "add the columns well and tile"),
        (long_rows()[:-1], "truncated: the last spot, 10"),
        (long_rows()[:-4], "truncated: the last spot, 10"),
        (text_of(long_rows())[:-2], "truncated"),
        (text_of(long_rows())[:-9], "truncated: line 73 has 7 cells"),
        (text_of(wide_rows())[:-30], "truncated: line 7"),
        (text_of(long_rows()).replace(",3,", ",30,"), "only 3 of cycles 1 to 30"),
        ([row[:-1] for row in wide_rows()], "cycle 3 has no channel T"),
        ([[*row, row[-1]] for row in wide_rows()], "two columns for cycle 3"),
        (text_of(long_rows()).replace(".25,", "x,"), "not numbers"),
        (text_of(long_rows()).replace("\n9,2,", "\n9,two,"), "'two' is not the number of a cycle"),
        ("spot\tc1_A\tc1_C\tc1_G\tc1_T\n1\t1,234\t2\t3\t4\n2\t987\t2\t3\t4\n", "thousands"),
        ("spot;c1_A;c1_C;c1_G;c1_T\n1;1.234;2;3;4\n2;987;2;3;4\n", "thousands"),
        (parquet_of(long_rows())[:-50], "truncated or damaged"),
        (parquet_of(long_rows()).replace(b"A10", b"A\xff0"), "truncated or damaged"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_table_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_the_real_tables(shared):
    folder = shared / "data/in_situ"
    screen, brain = read_tiles([folder / "pooled_screen/bases.csv", folder / "mouse_brain/intensities.tsv"])
    assert (screen.intensities.shape, brain.intensities.shape) == ((11, 4, 1175), (4, 4, 2416))
    assert screen.intensities[0, 2:, 0].tolist() == [14, 33]  # the file's first rows are G and T
    assert screen.positions[0].tolist() == [179, 5]
