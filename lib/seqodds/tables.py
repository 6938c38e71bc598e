"""Tab-separated output tables with one header line."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from seqodds.outputs import PathLike, atomic_output

if TYPE_CHECKING:
    import pyarrow as pa

# A spreadsheet runs a cell that starts like a formula, and a quotation mark makes a CSV reader swallow rows.
# Such text gets an apostrophe in front, as does text that would look as if it had got one.
_FORMULA = r"""^'*[-+=@"]"""
_NUMBER_OR_SIGN = r"^[-+](([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf)?$"
_BREAKS = "\t\r\n"

_BREAKS_TO_SPACES = str.maketrans(dict.fromkeys(_BREAKS, " "))
_is_formula, _is_number_or_sign = re.compile(_FORMULA).match, re.compile(_NUMBER_OR_SIGN).match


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
    if type(value) is str and value[:1].isalnum() and value.isprintable():  # most cells, and long tables feel it
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, int | Verbatim):
        return str(value)
    text = str(value)
    if not text.isprintable():
        text = text.translate(_BREAKS_TO_SPACES)
    return f"'{text}" if _is_formula(text) and not _is_number_or_sign(text) else text


def cells(texts: "pa.Array") -> "pa.Array":
    """`cell` for a whole column of text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    may_change = pc.match_substring_regex(texts, f"{_FORMULA}|[{_BREAKS}]")
    if not may_change.true_count:
        return texts
    suspects = texts.filter(may_change).dictionary_encode()
    escaped = pa.array(map(cell, suspects.dictionary.to_pylist()), texts.type)
    return pc.replace_with_mask(texts, may_change, escaped.take(suspects.indices))


def text_of(written: str) -> str:
    """The text that `cell` was given."""
    return written.removeprefix("'") if _is_formula(written) else written
