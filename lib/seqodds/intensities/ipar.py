"""IPAR's `_int.txt.p`: `#CH4:OBJ<clusters>`, then for each cycle a row per cluster and `#END CYCLE <k>`."""

import logging
import re
from collections.abc import Iterator

import numpy as np

from seqodds.intensities.limits import check_tile_size
from seqodds.io.files import InputFile
from seqodds.io.text import Block, blocks

log = logging.getLogger("seqodds")

_HEADER = re.compile(r"#CH([0-9]{1,9}):OBJ([0-9]{1,30})", re.I)
_END = re.compile(r"#END\s+CYCLE\s+([0-9]{1,9})", re.I)
_MARK = re.compile(r"(#.*)")


def is_ipar(file: InputFile) -> bool:
    return _header(file) is not None


def read_ipar(file: InputFile) -> np.ndarray:
    """(cycles, 4, clusters) float32."""
    channels, claimed = _header(file) or (0, 0)
    if channels != 4:
        raise file.error(f"has {channels} channels, not 4")
    check_tile_size(file, claimed, 4)
    cycles: list[np.ndarray] = []
    for cycle in _cycles(file, claimed):
        if cycles and cycle.shape != cycles[0].shape:
            counts = f"{cycle.shape[1]:,} clusters, but cycle 1 has {cycles[0].shape[1]:,}"
            raise file.error(f"cycle {len(cycles) + 1} has {counts}")
        cycles.append(cycle)
        check_tile_size(file, cycle.shape[1], 4 * len(cycles))
    if not cycles:
        raise file.error("truncated: no cycle follows the header")
    if (clusters := cycles[0].shape[1]) < claimed:
        # Whole cycles of equal length are an excerpt: no accident cuts a file like that.
        log.warning("%s: the header claims %d clusters, but each cycle has %d", file.path, claimed, clusters)
    return np.array(cycles, order="C")


def _header(file: InputFile) -> tuple[int, int] | None:
    found = _HEADER.fullmatch("".join(file.first_line().split()))
    return (int(found[1]), int(found[2])) if found else None


def _cycles(file: InputFile, claimed: int) -> Iterator[np.ndarray]:
    pieces: list[np.ndarray] = []
    cycle = 1
    for block in blocks(file):
        line = block.first_line
        for text in _MARK.split(block.text):
            if not text.startswith("#"):
                pieces.append(Block(file, line, text).numbers(4))
                line += text.count("\n")
                if sum(map(len, pieces)) > claimed:
                    raise file.error(f"cycle {cycle} has more than the header's {claimed:,} clusters")
            elif end := _END.match(text):
                if int(end[1]) != cycle:
                    raise file.error(f"cycle {cycle} is missing: line {line} ends cycle {end[1]}")
                yield np.concatenate(pieces).T
                pieces, cycle = [], cycle + 1
    if sum(map(len, pieces)):
        raise file.error(f"truncated: cycle {cycle} lacks its '#END CYCLE' line")
