"""Time `read_tiles` on each format, beside a bare numpy read of the same file that checks nothing.

python benchmarks/readers.py [CLUSTERS] [CYCLES]
"""

import gzip
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from seqodds.intensities.cif import write_cif
from seqodds.intensities.read import read_tiles
from seqodds.intensities.split import split_tiles


def cpu_milliseconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def write_inputs(folder: Path, clusters: int, cycles: int) -> None:
    random = np.random.default_rng(1)
    values = random.normal(300, 600, (cycles, 4, clusters))
    write_cif(folder / "tile.cif", values)
    (folder / "packed.cif.gz").write_bytes(gzip.compress((folder / "tile.cif").read_bytes(), 1))
    for cycle in range(1, cycles + 1):
        (folder / f"run/L001/C{cycle}.1").mkdir(parents=True)
        write_cif(folder / f"run/L001/C{cycle}.1/s_1_1.cif", values[cycle - 1 : cycle], cycle)
    with tarfile.open(folder / "run.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(folder / "run", "run")
    shutil.make_archive(str(folder / "run"), "zip", folder / "run")
    split_tiles(read_tiles([folder / "run"]), folder)
    rows = np.column_stack([np.ones((clusters, 2)), random.integers(0, 2048, (clusters, 2)), *values.swapaxes(1, 2)])
    np.savetxt(folder / "tile_int.txt", rows, "%d\t%d\t%d\t%d" + "\t%6.1f %6.1f %6.1f %6.1f" * cycles)
    with (folder / "tile_int.txt.p").open("w") as ipar:
        ipar.write(f"#CH4:OBJ{clusters}\n")
        for number, cycle_values in enumerate(values, 1):
            ipar.write("%6.1f %6.1f %6.1f %6.1f\n" * clusters % tuple(cycle_values.T.ravel().tolist()))
            ipar.write(f"#END CYCLE {number}\n")


def bare_cif(path: Path) -> np.ndarray:
    return np.fromfile(path, "<i2", offset=13)


def bare_cycles(path: Path) -> np.ndarray:
    return np.stack([bare_cif(cycle) for cycle in path.rglob("*.cif")])


def bare_gzip(path: Path) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)


def bare_zip(path: Path) -> list[np.ndarray]:
    with np.load(path) as members:
        return [np.frombuffer(members[name], np.uint8) for name in members]


def read_all(path: Path) -> object:
    return list(read_tiles([path]))


CASES = [
    ("CIF", "tile.cif", bare_cif),
    ("CIF, gzip", "packed.cif.gz", bare_gzip),
    ("Run folder", "run", bare_cycles),
    ("Run, tar.gz", "run.tar.gz", bare_gzip),
    ("Run, zip", "run.zip", bare_zip),
    ("Tile from `split`", "s_1_0001.tar", bare_cif),
    ("Firecrest text", "tile_int.txt", np.loadtxt),
    ("IPAR text", "tile_int.txt.p", np.loadtxt),
]


def main(clusters: int = 100_000, cycles: int = 36) -> None:
    print("| Input | `read_tiles`, ms | Bare read, ms | Ratio |\n| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), clusters, cycles)
        for label, name, bare in CASES:
            ours, theirs = (cpu_milliseconds(partial(read, Path(scratch, name))) for read in (read_all, bare))
            print(f"| {label} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
