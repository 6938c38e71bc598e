"""Tab-separated output tables with one header line."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from seqodds.outputs import PathLike, atomic_output

# A spreadsheet runs a cell that starts like a formula, and a quotation mark makes a CSV reader swallow rows.
# Such text gets an apostrophe in front, as does text that would look as if it had got one.
FORMULA = r"""^'*[-+=@"]"""
NUMBER_OR_SIGN = r"^[-+](([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf)?$"

_BREAKS = str.maketrans(dict.fromkeys("\t\r\n", " "))
_is_formula, _is_number_or_sign = re.compile(FORMULA).match, re.compile(NUMBER_OR_SIGN).match


class Verbatim(str):
    """A cell of our own that is written as it is, such as an aligned row that starts with a gap."""


@contextmanager
def text_output(path: PathLike | None) -> Iterator[TextIO]:
    """A text file that appears whole or not at all, or standard output for None."""
    if path is None:
        yield sys.stdout
        return
    # The partial file is empty, and appending spares what /dev/stdout may already hold.
    with atomic_output(path) as partial, partial.open("a", encoding="utf-8", errors="replace", newline="") as handle:
        yield handle


def write_rows(handle: TextIO, rows: Iterable[Sequence[object]]) -> None:
    handle.writelines("\t".join(map(cell, row)) + "\n" for row in rows)


def cell(value: object) -> str:
    """None is an empty cell, a float has six significant digits, and text stays text and cannot break the row."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int | Verbatim):
        return str(value)
    text = str(value)
    if not text.isprintable():
        text = text.translate(_BREAKS)
    return f"'{text}" if _is_formula(text) and not _is_number_or_sign(text) else text


def text_of(written: str) -> str:
    """The text that `cell` was given."""
    return written.removeprefix("'") if _is_formula(written) else written
