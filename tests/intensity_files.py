"""Intensity files built straight from the formats' descriptions, without the library's writers."""

import io
import struct
import tarfile
import zipfile

import numpy as np


def values(cycles=3, clusters=7, seed=0):
    return np.random.default_rng(seed).integers(-300, 3000, (cycles, 4, clusters)).astype(np.int16)


def places(clusters=7, seed=0):
    return (np.random.default_rng(seed).integers(-20, 8000, (clusters, 2)) / 4).astype(np.float32)


def cif(intensities, first_cycle=1, width=2):
    header = b"CIF\x01" + struct.pack("<BHHI", width, first_cycle, len(intensities), intensities.shape[2])
    return header + b"".join(int(value).to_bytes(width, "little", signed=True) for value in intensities.flat)


def firecrest(intensities, xy, lane=1, tile=1):
    rows = []
    for cluster, (x, y) in enumerate(xy):
        cycles = [" ".join(f"{value:6.1f}" for value in cycle) for cycle in intensities[:, :, cluster]]
        rows.append("\t".join([f"{lane}\t{tile}\t{x}\t{y}", *cycles]) + "\n")
    return "".join(rows).encode()


def ipar(intensities, claimed=None):
    lines = [f"#CH4:OBJ{claimed or intensities.shape[2]}"]
    for number, cycle in enumerate(intensities, 1):
        lines += [" ".join(f"{value:6.1f}" for value in cluster) for cluster in cycle.T] + [f"#END CYCLE {number}"]
    return "\n".join([*lines, ""]).encode()


def pos(xy):
    return "".join(f"{x:7.2f} {y:7.2f}\n" for x, y in xy).encode()


def locs(xy):
    return struct.pack(f"<ifI{xy.size}f", 1, 1.0, len(xy), *xy.flat)


def clocs(bins, filled):
    """`filled` maps a bin to its pairs of offsets."""
    groups = [filled.get(index, []) for index in range(bins)]
    return struct.pack("<BI", 1, bins) + b"".join(bytes([len(group), *sum(group, ())]) for group in groups)


def per_cycle(intensities, name="s_1_1.cif", folder="L001"):
    return {f"{folder}/C{n}.1/{name}": cif(intensities[n - 1 : n], n) for n in range(1, len(intensities) + 1)}


def tar(files, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def save(folder, files):
    paths = [folder / name for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return paths
