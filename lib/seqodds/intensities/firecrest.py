"""Firecrest's `_int.txt` and `_sig2.txt`: a row per cluster of lane, tile, x, y, then A, C, G, T for each cycle."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from seqodds.intensities.limits import check_tile_size
from seqodds.intensities.positions import check_positions
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.io.files import InputFile
from seqodds.io.text import are_numbers, blocks

_LEADING = 4  # lane, tile, x, y
_MAX_LABEL = 1 << 24  # float32 keeps whole numbers below this
_IN_MEMORY_BYTES = 1 << 28


def is_firecrest(file: InputFile) -> bool:
    # Bustard's `_prb.txt` has the same shape, but of a base's four scores at most one is positive.
    fields = file.first_line().split()
    return len(fields) > _LEADING + 1 and are_numbers(fields[:2]) and all(float(label) >= 0 for label in fields[:2])


def read_firecrest(file: InputFile) -> Iterator[Tile]:
    """Tiles in order of first appearance. Their rows may be mixed, so all are parsed and set aside first."""
    columns = _count_columns(file)
    pieces: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)  # lane, tile -> offset, rows
    clusters: dict[tuple[int, int], int] = defaultdict(int)
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        for block in blocks(file):
            for key, rows in _by_tile(block.numbers(columns), file):
                pieces[key].append((spool.tell(), len(rows)))
                clusters[key] += len(rows)
                check_tile_size(file, clusters[key], columns)
                spool.write(rows.tobytes())
        for (lane, tile), places in pieces.items():
            table = np.empty((columns, clusters[lane, tile]), np.float32)
            start = 0
            for offset, count in places:
                spool.seek(offset)
                rows = np.frombuffer(spool.read(4 * columns * count), np.float32).reshape(count, columns)
                table[:, start : start + count] = rows.T
                start += count
            if len(pieces) == 1:
                spool.close()  # frees its memory while the tile is worked on
            positions = table[2:_LEADING].T.copy()
            check_positions(positions, file)
            identity = TileIdentity(lane=str(lane), tile=str(tile), source=file.path.name)
            yield Tile(table[_LEADING:].reshape(-1, 4, start), identity, positions)


def _count_columns(file: InputFile) -> int:
    line = file.first_line().strip()
    if " " in line and re.search(r"\t *\t", line):  # tabs part the cycles, so later ones would shift
        raise file.error("the first row has an empty cell; write a missing cycle as four zeros")
    if (columns := len(line.split())) % 4:
        raise file.error(f"truncated: the first row has {columns - _LEADING} intensities, not four for each cycle")
    return columns


def _by_tile(rows: np.ndarray, file: InputFile) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    labels = rows[:, :2]
    if not (valid := (labels >= 0) & (labels < _MAX_LABEL) & (labels == np.floor(labels))).all():
        raise file.error(f"{labels[~valid][0]:g} is not a lane or tile number")
    codes = labels.astype(np.int64) @ [_MAX_LABEL, 1]
    for code in dict.fromkeys(codes.tolist()):
        yield divmod(code, _MAX_LABEL), rows[codes == code]
