"""Fuzz the intensity and position readers: any bytes must give sound tiles or an InputError.

Run it with `make fuzz`.
"""

import gzip
import logging
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
import intensity_files as made

with atheris.instrument_imports(include=["seqodds"]):
    from seqodds.errors import InputError
    from seqodds.intensities.positions import read_positions
    from seqodds.intensities.read import read_tiles
    from seqodds.intensities.split import split_tiles
    from seqodds.io.files import InputFile


def check(path, data):
    path.write_bytes(data)
    try:
        for tile in read_tiles([path]):
            assert tile.intensities.size and tile.intensities.flags.c_contiguous
            assert tile.positions is None or tile.positions.shape == (tile.clusters, 2)
    except InputError as error:
        assert str(path) in str(error)
    try:
        assert read_positions(InputFile.on_disk(path)).shape[1] == 2
    except InputError as error:
        assert str(path) in str(error)


def write_seeds(folder):
    values, places = made.values(2, 3), made.places(3)
    run = {**made.per_cycle(values), "s_1_1.locs": made.locs(places)}
    seeds = [made.cif(values), made.firecrest(values, places), made.ipar(values), made.tar(run), made.zipped(run)]
    seeds += [gzip.compress(seeds[0]), made.pos(places), made.locs(places), made.clocs(3, {1: [(1, 2)]})]
    seeds += [b"spot,x,y,c1_A,c1_C,c1_G,c1_T\n1,2,3,4,5,6,7\n"]
    seeds += [b"read;cycle;channel;intensity;cell;well\n" + b"".join(b"1;1;%c;2,5;0;A1\n" % base for base in b"GTAC")]
    paths = made.save(folder, {str(number): seed for number, seed in enumerate(seeds)})
    for path in paths[:2]:
        split_tiles(read_tiles([path]), folder)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as scratch:
        write_seeds(Path(scratch, "corpus"))
        atheris.Setup([*sys.argv, f"{scratch}/corpus"], lambda data: check(Path(scratch, "input"), data))
        atheris.Fuzz()
