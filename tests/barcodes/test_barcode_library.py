import gzip
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from seqodds.calls.barcodes.library import read_library
from seqodds.errors import InputError

BARCODES, GENES = ["ACGTAC", "CCATGA", "GGTTCA"], ["TP53", "CAT", "007"]
TABLE = "gene,barcode\nTP53,ACGTAC\nCAT,CCATGA\n007,GGTTCA\n"


def parquet():
    pyarrow.parquet.write_table(pa.table({"gene": GENES, "barcode": BARCODES}), content := io.BytesIO())
    return content.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, column=None):
        path = tmp_path / "dataset_1.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_library(path, column)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        gzip.compress(TABLE.encode()),
        parquet(),
        TABLE.replace(",", "\t").encode("utf-16"),
        "\ufeffMy screen\r\n\r\nGene;Barcode\r\n007;ggttca\r\n;\r\n\r\nTP53; ACGUAC \r\nCAT;CCATGA",
        "Library of 3,\n,\ngene,tag\nTP53,ACGTAC\nCAT,CCATGA\n007,GGTTCA\n",
        "CCATGA\tCAT\nACGTAC\tTP53\nGGTTCA\t007\n",
        "ACGTAC TP53\nCCATGA CAT\nGGTTCA 007\n",
        ">TP53 a gene\nACG\nTAC\n>CAT\nccatga\n>007\nGGTTCA\n",
        TABLE.replace("gene", '"gene\nsymbol"'),
        workbook([["My screen"], [], ["gene\nsymbol", "barcode"], *zip(GENES, BARCODES, strict=True)]),
    ],
    ids=["csv", "gzip", "parquet", "utf-16", "spreadsheet", "title", "no header", "spaces", "fasta", "wrapped", "xlsx"],
)
def test_a_library_reads_the_same_in_any_form(read, content):
    library = read(content)
    assert library.barcodes.to_pylist() == BARCODES
    assert [cells.to_pylist() for cells in library.annotations.values()] == [GENES]


@pytest.mark.parametrize("heading", ["", "barcode\n", "tag\n", "# guides, batch 2\n\n", "\n"])
def test_a_plain_list_may_have_a_heading(read, heading):
    assert read(heading + "\n".join(BARCODES)).barcodes.to_pylist() == BARCODES


def test_a_workbooks_whole_numbers_gain_no_point(read):
    library = read(workbook([["barcode", "gene\nid"], [BARCODES[0], 84220.0], [BARCODES[1], 0.5]]))
    assert library.annotations["gene id"].to_pylist() == ["84220", "0.5"]


def test_a_repeated_barcode_keeps_all_its_labels(read, caplog):
    library = read(TABLE + "MYC,acgtac\nTP53,ACGTAC\n")
    assert library.barcodes.to_pylist() == BARCODES
    assert library.annotations["gene"].to_pylist() == ["MYC;TP53", "CAT", "007"]
    assert "more than once" in caplog.text


def test_one_unusable_barcode_is_reported(read, caplog):
    assert read(TABLE + "MYC,ACG?AC\n").barcodes.to_pylist() == BARCODES
    assert "'ACG?AC'" in caplog.text


def test_two_columns_of_dna_need_a_choice(read):
    content = "guide,ibar\nACGTAC,TTTTGG\nCCATGA,GGGGAA\n"
    with pytest.raises(InputError, match=r"guide, ibar.*column="):
        read(content)
    assert read(content, "iBAR").barcodes == read(content, "2").barcodes == pa.array(["GGGGAA", "TTTTGG"])
    with pytest.raises(InputError, match="no column 'code'"):
        read(content, "code")


def test_codes_are_cut_or_padded_to_the_cycles(read):
    assert read("ACGTAC\nTNG\n").codes(4).tolist() == [[0, 1, 2, 3], [3, 4, 2, 4]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("gene,barcode\n", "not a barcode library"),
        (">p\nMKVLLEEQ\n", "not DNA"),
        (TABLE + "MYC", "truncated: line 5"),
        (bytes(range(256)) * 4, "not a barcode library"),
        (parquet()[:-20], "truncated or damaged"),
        (workbook([BARCODES])[:-200], "not a whole .xlsx"),
    ],
    ids=range(7),
)
def test_what_is_no_library_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
