"""An alignment as a CIGAR string, and as two rows of letters and gaps."""

import re

import numpy as np

_RUNS = re.compile(r"(\d+)(\D)")
_CHARGED_SIDES = {"local": (), "semiglobal": (0,), "global": (0, 1), "overlap": ()}


def ends_of(pairs: np.ndarray, lengths: tuple[int, int], mode: str) -> tuple[list[int], list[int]]:
    """Where an alignment starts and stops in the query and the target, with the ends that the mode charges for."""
    start, stop = (pairs[0].tolist(), (pairs[-1] + 1).tolist()) if len(pairs) else ([0, 0], [0, 0])
    for side in _CHARGED_SIDES[mode]:
        start[side], stop[side] = 0, lengths[side]
    if mode == "overlap" and len(pairs):  # at each end the longer overhang is free
        start[int(start[1] < start[0])] = 0
        side = int(lengths[1] - stop[1] < lengths[0] - stop[0])
        stop[side] = lengths[side]
    return start, stop


def cigar_of(pairs: np.ndarray, start: list[int], stop: list[int]) -> str:
    """M for a pair, I for a query letter alone, D for a target letter alone."""
    if stop[0] - start[0] == stop[1] - start[1] == len(pairs):
        return f"{len(pairs)}M" if len(pairs) else ""
    path = np.empty((len(pairs) + 2, 2), int)
    path[0], path[1:-1], path[-1] = (start[0] - 1, start[1] - 1), pairs, stop
    steps = path[1:] - path[:-1]
    (gaps,) = (steps[:, 0] + steps[:, 1] > 2).nonzero()
    runs, paired = [], 0
    for place, (down, along) in zip(gaps.tolist(), steps[gaps].tolist(), strict=True):
        runs += [(place - paired, "M"), (down - 1, "I"), (along - 1, "D")]
        paired = place
    return "".join(f"{length}{kind}" for length, kind in [*runs, (len(pairs) - paired, "M")] if length)


def rows_of(cigar: str, query: bytes, target: bytes) -> tuple[str, str]:
    """The two rows, given each sequence's letters from where the alignment starts."""
    return _gapped(query.decode(), cigar, "D"), _gapped(target.decode(), cigar, "I")


def rows_between(pairs: np.ndarray, query: bytes, target: bytes, start: list[int], stop: list[int]) -> tuple[str, str]:
    """The letters from `start` up to `stop` in each whole sequence, with gaps so that `pairs` share columns."""
    return rows_of(cigar_of(pairs, start, stop), query[start[0] : stop[0]], target[start[1] : stop[1]])


def _gapped(letters: str, cigar: str, absent: str) -> str:
    pieces, used = [], 0
    for length, kind in _RUNS.findall(cigar):
        pieces.append("-" * int(length) if kind == absent else letters[used : used + int(length)])
        used += int(length) * (kind != absent)
    return "".join(pieces)
