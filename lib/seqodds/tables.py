"""Tab-separated output tables with one header line."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from seqodds.outputs import PathLike, atomic_output

_BREAKS = str.maketrans(dict.fromkeys("\t\r\n", " "))


@contextmanager
def text_output(path: PathLike | None) -> Iterator[TextIO]:
    """A text file that appears whole or not at all, or standard output for None."""
    if path is None:
        yield sys.stdout
        return
    with atomic_output(path) as partial, partial.open("w", encoding="utf-8", newline="") as handle:
        yield handle


def write_rows(handle: TextIO, rows: Iterable[Sequence[object]]) -> None:
    handle.writelines("\t".join(map(cell, row)) + "\n" for row in rows)


def cell(value: object) -> str:
    """None is an empty cell, a float has six significant digits, and text cannot break the row."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).translate(_BREAKS)
