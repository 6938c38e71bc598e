"""Illumina's cluster intensity files: a header, then signed integers as [cycle][A, C, G, T][cluster]."""

import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from seqodds.errors import InputError
from seqodds.intensities.limits import check_tile_size
from seqodds.io.files import InputFile
from seqodds.outputs import PathLike, atomic_output

_MAGIC = b"CIF"
_HEADER = struct.Struct("<3sBBHHI")


@dataclass(frozen=True)
class Cif:
    """A file and what its header says."""

    file: InputFile
    width: int  # bytes in a value
    first_cycle: int
    cycles: int
    clusters: int

    @property
    def last_cycle(self) -> int:
        return self.first_cycle + self.cycles - 1

    def size_error(self, cause: str) -> InputError:
        return self.file.error(f"{cause} the header's {self.clusters:,} clusters × {self.cycles} cycles")


def is_cif(file: InputFile) -> bool:
    return file.head.startswith(_MAGIC) and file.head[3:4] < b"\t"  # a version, not a text that starts so


def read_header(file: InputFile) -> Cif:
    if len(file.head) < _HEADER.size:
        raise file.error("truncated: it ends within the CIF header")
    _, version, width, first_cycle, cycles, clusters = _HEADER.unpack_from(file.head)
    if version != 1:
        raise file.error(f"CIF version {version} is unknown; only version 1 can be read")
    if width not in (1, 2, 4):
        raise file.error(f"damaged: the CIF header gives {width} bytes a value, not 1, 2 or 4")
    if not cycles:
        raise file.error("empty: the CIF header gives no cycles")
    check_tile_size(file, clusters, 4 * cycles)
    cif = Cif(file, width, first_cycle, cycles, clusters)
    if file.stored_bytes < _HEADER.size + 4 * width * cycles * clusters and not file.is_compressed():
        raise cif.size_error("truncated: too short for")
    return cif


def read_cifs(parts: Sequence[Cif]) -> np.ndarray:
    """The cycles of one tile, from files in cycle order, as int16, or float32 if any holds 4-byte values."""
    first = parts[0]
    for part in parts:
        if part.clusters != first.clusters:
            raise part.file.error(f"has {part.clusters:,} clusters, but {first.file.path} has {first.clusters:,}")
    cycles = sum(part.cycles for part in parts)
    check_tile_size(first.file, first.clusters, 4 * cycles)
    # A compressed file's length cannot be checked beforehand, but pages cost nothing until they are filled.
    dtype = np.float32 if any(part.width == 4 for part in parts) else np.int16
    intensities = np.empty((cycles, 4, first.clusters), dtype)
    start = 0
    for part in parts:
        _fill(intensities[start : start + part.cycles], part)
        start += part.cycles
    return intensities


def _fill(intensities: np.ndarray, part: Cif) -> None:
    stored = np.dtype(f"<i{part.width}")
    with part.file.open() as stream:
        stream.read(_HEADER.size)
        for cycle in intensities:
            values = cycle if cycle.dtype == stored else np.empty(cycle.shape, stored)
            if stream.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
                raise part.size_error("truncated: too short for")
            if values is not cycle:
                cycle[:] = values
        if stream.read(1):
            raise part.size_error("damaged: data goes on after")


def write_cif(target: PathLike | IO[bytes], intensities: np.ndarray, first_cycle: int = 1) -> None:
    """Write (cycles, 4, clusters), rounded to whole numbers: two bytes each if all fit, else four."""
    if isinstance(target, str | os.PathLike):
        with atomic_output(target) as partial, partial.open("wb") as handle:
            return write_cif(handle, intensities, first_cycle)
    if intensities.ndim != 3 or intensities.shape[1] != 4:
        raise InputError(f"a CIF holds (cycles, 4, clusters), not {intensities.shape}")
    values = np.rint(intensities) if intensities.dtype.kind == "f" else intensities
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if not -(2**31) <= low <= high < 2**31:
        raise InputError("a CIF holds only finite values that fit in four bytes")
    width = 2 if low >= -(2**15) and high < 2**15 else 4
    target.write(_HEADER.pack(_MAGIC, 1, width, first_cycle, values.shape[0], values.shape[2]))
    target.write(np.ascontiguousarray(values, f"<i{width}").data)
