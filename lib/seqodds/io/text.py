"""Rows of numbers split by white space, read a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqodds.errors import InputError
from seqodds.io.files import InputFile

_BLOCK_LETTERS = 1 << 20  # also the longest line
_TELLING_NUMBERS = 10  # with the same decimals, before one with fewer shows a cut


@dataclass(frozen=True)
class Block:
    """Whole lines of a file."""

    file: InputFile
    first_line: int
    text: str

    def numbers(self, columns: int) -> np.ndarray:
        """(rows, columns) float32. Blank lines are skipped."""
        if not self.text or self.text.isspace():
            return np.empty((0, columns), np.float32)
        try:
            rows = _parse(self.text.split("\n"))
        except ValueError:
            raise self._fault(columns) from None
        if rows.shape[1] != columns:
            raise self._fault(columns)
        return rows

    def _fault(self, columns: int) -> InputError:
        for number, line in enumerate(self.text.split("\n"), self.first_line):
            fields = line.split()
            if fields and len(fields) != columns:
                kind = "truncated" if len(fields) < columns else "damaged"
                return self.file.error(f"{kind}: line {number} has {len(fields)} values, not {columns}")
            if fields and not are_numbers(fields):
                word = next(field for field in fields if not are_numbers([field]))
                return self.file.error(f"line {number}: {word[:20]!r} is not a number")
        return self.file.error(f"damaged after line {self.first_line}")


def line_blocks(file: InputFile, letters: int = _BLOCK_LETTERS) -> Iterator[Block]:
    with file.open_text() as lines:
        number = 1
        while text := lines.read(letters):
            rest = lines.readline(_BLOCK_LETTERS)
            if len(rest) == _BLOCK_LETTERS:
                raise file.error(f"a line is longer than the limit of {_BLOCK_LETTERS:,} characters")
            text += rest
            yield Block(file, number, text)
            number += text.count("\n")


def blocks(file: InputFile) -> Iterator[Block]:
    """The lines of a file of numbers, which must not stop within one."""
    last = Block(file, 1, "")
    for last in line_blocks(file):
        yield last
    if _ends_within_number(last.text):
        number = last.first_line + last.text.count("\n")
        raise file.error(f"truncated: line {number} ends within a number")


def are_numbers(fields: list[str]) -> bool:
    try:
        _parse([" ".join(fields)])
    except ValueError:
        return False
    return True


def _parse(lines: list[str]) -> np.ndarray:
    return np.loadtxt(lines, np.float32, comments=None, ndmin=2)


def _ends_within_number(text: str) -> bool:
    """Instruments print fixed decimals, so an unended last line with fewer than the lines above was cut."""
    if not text or text[-1].isspace():
        return False
    lines = [fields for line in text.rsplit("\n", 50)[1:] if (fields := line.split())]
    decimals = [len(field.partition(".")[2]) for fields in lines if fields[0][0] != "#" for field in fields[-4:]]
    return len(decimals) > _TELLING_NUMBERS and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]
