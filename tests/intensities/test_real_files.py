import numpy as np
import pytest

from seqodds.errors import InputError
from seqodds.intensities.read import read_tiles
from seqodds.intensities.tile import is_missing

# lane, tile, cycles, clusters, whether there are positions
FOLDERS = {
    "failed_tile": [("2", "1", 76, 365, False)],
    "firecrest_256": [("1", "1", 36, 256, True)],
    "ipar": [("1", "1", 3, 5, True)],
    "phix_100": [("1", "15", 45, 100, True)],
    "rta_run": [("1", "1", 4, 153_010, False), ("1", "2", 4, 149_900, False)],
    "sig2": [("1", "2", 152, 20, True)],
    "small_run": [("8", "1", 8, 20, False)],
}


def test_every_folder_is_read(shared):
    found = {
        folder.name: [
            (tile.identity.lane, tile.identity.tile, tile.cycles, tile.clusters, tile.positions is not None)
            for tile in read_tiles([folder])
        ]
        for folder in (shared / "data/illumina").iterdir()
    }
    assert found == FOLDERS


def test_channels_and_positions_agree_with_the_vendors_calls(shared):
    folder = shared / "data/illumina/sig2"
    (tile,) = read_tiles([folder])
    rows = [line.split("\t") for line in (folder / "s_1_1_0002_qseq.txt").read_text().splitlines()]
    called = np.array([list(row[8]) for row in rows]).T
    brightest = np.array(list("ACGT"))[tile.intensities[:76].argmax(axis=1)]
    assert (brightest == called)[called != "."].mean() > 0.95
    assert (called[is_missing(tile.intensities[:76])] == ".").all()
    assert tile.positions.tolist() == [[int(row[4]), int(row[5])] for row in rows]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rta_run/L001/C1.1/s_1_1.cnf", "noise"),
        ("rta_run/L001/C2.1/s_1_1.cif", "cycle 1 is missing"),
        ("ipar/s_1_0001_nse_head.txt.p", "noise"),
        ("ipar/s_1_0001_pos_head.txt", "holds positions"),
        ("firecrest_256/s_1_0001_prb.txt", "not an intensity file"),
        ("firecrest_256/s_1_0001_seq.txt", "not an intensity file"),
        ("sig2/s_1_1_0002_qseq.txt", "not an intensity file"),
    ],
)
def test_the_other_files_are_refused(shared, name, cause):
    with pytest.raises(InputError, match=cause):
        list(read_tiles([shared / "data/illumina" / name]))
