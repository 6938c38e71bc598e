"""Cluster positions in pixels, from `_pos.txt`, `.locs` or `.clocs`."""

import os
import re
import struct
from dataclasses import replace
from typing import IO

import numpy as np

from seqodds.intensities.limits import MAX_CLUSTERS, check_tile_size
from seqodds.io.files import InputFile
from seqodds.io.text import are_numbers, blocks
from seqodds.outputs import PathLike, atomic_output

_LOCS_MAGIC = struct.pack("<if", 1, 1.0)
_LOCS_HEADER_BYTES = 12
_CLOCS_HEADER_BYTES = 5
_CLOCS_BIN_PIXELS = 25
_CLOCS_BINS_ACROSS = 82  # of an image 2,048 pixels wide
_CLOCS_MAX_BINS = 1 << 20


def holds_positions(file: InputFile) -> bool:
    return file.head.startswith(_LOCS_MAGIC) or _is_clocs(file) or _is_text(file)


def read_positions(file: InputFile) -> np.ndarray:
    """(clusters, 2) float32: x and y."""
    if file.head.startswith(_LOCS_MAGIC):
        positions = _read_locs(file)
    elif _is_clocs(file):
        positions = _read_clocs(file)
    elif _is_text(file):
        positions = _read_text(file)
    else:
        raise file.error("not positions: expected x and y on each line, .locs or .clocs" if file.head else "empty")
    check_positions(positions, file)
    return positions


def check_positions(positions: np.ndarray, file: InputFile) -> None:
    if not np.isfinite(positions).all():
        cluster = np.isfinite(positions).all(axis=1).argmin() + 1
        raise file.error(f"the position of cluster {cluster} is not a finite number")


def _is_text(file: InputFile) -> bool:
    fields = _spaced(file.first_line()).split()
    return len(fields) == 2 and are_numbers(fields)


def _spaced(text: str) -> str:
    """x and y between spaces, with decimal points. A comma parts them unless something else does."""
    has_decimal_commas = re.match(r"\s*-?\d+(,\d+)?[\s;]+-?\d+(,\d+)?\s*$", text.lstrip().partition("\n")[0])
    return text.replace(",", "." if has_decimal_commas else " ").replace(";", " ")


def _is_clocs(file: InputFile) -> bool:
    return file.head.startswith(b"\x01") and 0 < int.from_bytes(file.head[1:5], "little") <= _CLOCS_MAX_BINS


def _read_text(file: InputFile) -> np.ndarray:
    pieces, clusters = [], 0
    for block in blocks(file):
        pieces.append(replace(block, text=_spaced(block.text)).numbers(2))
        clusters += len(pieces[-1])
        check_tile_size(file, clusters, 2)
    return np.concatenate(pieces)


def _read_locs(file: InputFile) -> np.ndarray:
    clusters = int.from_bytes(file.head[len(_LOCS_MAGIC) : _LOCS_HEADER_BYTES], "little")
    check_tile_size(file, clusters, 2)
    data = file.read(_LOCS_HEADER_BYTES + 8 * MAX_CLUSTERS)
    if len(data) != _LOCS_HEADER_BYTES + 8 * clusters:
        raise file.error(f"truncated or damaged: {len(data):,} bytes for the header's {clusters:,} positions")
    return np.frombuffer(data, "<f4", offset=_LOCS_HEADER_BYTES).reshape(-1, 2).astype(np.float32)


def _read_clocs(file: InputFile) -> np.ndarray:
    """Square bins in rows: each is a count, then x and y within the bin in tenths of a pixel, all single bytes."""
    data = file.read(_CLOCS_HEADER_BYTES + _CLOCS_MAX_BINS + 2 * MAX_CLUSTERS)
    bins = int.from_bytes(data[1:_CLOCS_HEADER_BYTES], "little")
    starts: list[int] = []
    at = _CLOCS_HEADER_BYTES
    while len(starts) < bins and at < len(data):
        starts.append(at)
        at += 1 + 2 * data[at]
    if len(starts) < bins or at != len(data):
        raise file.error(f"truncated or damaged: {len(data):,} bytes do not make the header's {bins:,} bins")
    values = np.frombuffer(data, np.uint8)
    tenths = np.delete(values, starts)[_CLOCS_HEADER_BYTES:].reshape(-1, 2)
    row, column = np.divmod(np.arange(bins), _CLOCS_BINS_ACROSS)
    corners = np.repeat(np.column_stack([column, row]) * _CLOCS_BIN_PIXELS, values[starts], axis=0)
    return (corners + tenths / 10).astype(np.float32)


def write_positions(path: PathLike, positions: np.ndarray) -> None:
    """Write (clusters, 2) as `_pos.txt`, to a hundredth of a pixel."""
    with atomic_output(path) as partial:
        partial.write_text("%.2f %.2f\n" * len(positions) % tuple(positions.ravel().tolist()))


def write_locs(target: PathLike | IO[bytes], positions: np.ndarray) -> None:
    """Write (clusters, 2) as `.locs`, which keeps float32 exactly."""
    if isinstance(target, str | os.PathLike):
        with atomic_output(target) as partial, partial.open("wb") as handle:
            return write_locs(handle, positions)
    target.write(_LOCS_MAGIC + struct.pack("<I", len(positions)) + positions.astype("<f4").tobytes())
