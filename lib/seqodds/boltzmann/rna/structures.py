"""Secondary structures as text: dot-bracket, and the connectivity tables (CT) of mfold and RNAstructure."""

import itertools
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from seqodds.errors import InputError

# Pseudoknots take further kinds of bracket, and then letters.
_OPENING, _CLOSING = "([{<" + string.ascii_uppercase, ")]}>" + string.ascii_lowercase
_UNPAIRED = ".,:_-~"
_LETTERS = re.compile(r"[A-Za-z\s]+")
_ENERGY = re.compile(r"\s+[(\[{]?\s*[-+]?\d.*")  # as RNAfold puts after a structure
_CT_ROW = re.compile(r"(\d+)\s+([A-Za-z])\s+\d+\s+\d+\s+(\d+)(\s.*)?")
_CT_HEADER = re.compile(
    r"(\d+)(?:\s+(?:ENERGY|dG)\s*=\s*\S+(?:\s+\[initially\s+\S+\])?)?(?:\s+(\S+).*)?", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Structure:
    name: str  # empty if the text gives none, and so are the letters
    letters: str
    length: int
    pairs: np.ndarray  # (pairs, 2) positions from 0, in order


def dot_bracket(pairs: np.ndarray, length: int) -> str:
    """Each pair takes the first kind of bracket in which it crosses no other."""
    marks, open_ends = ["."] * length, [[length] for _ in _OPENING]
    for i, j in pairs.tolist():
        for opening, closing, ends in zip(_OPENING, _CLOSING, open_ends, strict=True):
            while ends[-1] < i:
                ends.pop()
            if j < ends[-1]:
                marks[i], marks[j] = opening, closing
                ends.append(j)
                break
        else:
            raise InputError(f"more than {len(_OPENING)} pairs all cross each other, which no real structure has")
    return "".join(marks)


def parse_structures(text: Iterable[str], source: object) -> list[Structure]:
    stripped = ((number, line.strip("\ufeff \t\r\n")) for number, line in enumerate(text, 1))
    lines = ((number, line) for number, line in stripped if line and line[0] not in "#;")
    start = list(itertools.islice(lines, 1))
    if not start:
        raise InputError(f"{source}: empty: it holds no structures")
    parse = _connectivity_tables if start[0][1][0].isdigit() else _dot_brackets
    try:
        return list(parse(itertools.chain(start, lines)))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


@dataclass
class _Entry:
    line: int
    name: str | None = None
    letters: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)

    def structure(self) -> Structure:
        letters, marks = "".join(self.letters), "".join(self.marks)
        if not marks:
            raise InputError(
                f"line {self.line}: this sequence has no structure; put a line of dots and brackets below it"
            )
        if letters and len(marks) != len(letters):
            raise InputError(f"line {self.line}: the sequence has {len(letters)} bases, but its structure {len(marks)}")
        return Structure(self.name or "", letters, len(marks), _pairs_in(marks, self.line))


def _dot_brackets(lines: Iterator[tuple[int, str]]) -> Iterator[Structure]:
    """Each entry has a structure, after a title and a sequence if it likes. Under either, lines may be wrapped."""
    entry, lacking = None, 0
    for number, line in lines:
        # A wrapped structure can start a line with the bracket ">".
        is_title = line[0] == ">" and not (lacking > 0 and entry and entry.marks and not re.search(r"\w", line))
        is_sequence = bool(_LETTERS.fullmatch(line)) and not (lacking > 0 and entry and entry.marks)
        is_bare = entry and entry.name is None and not entry.letters
        if not entry or is_title or is_bare or (is_sequence and entry.marks):
            if entry:
                yield entry.structure()
            entry, lacking = _Entry(number), 0
        if is_title:
            entry.name = next(iter(line[1:].split()), "")
        elif is_sequence:
            entry.letters.append("".join(line.split()))
            lacking += len(entry.letters[-1])
        elif lacking > 0 or not entry.letters:
            entry.marks.append("".join(_ENERGY.sub("", line).split()))
            lacking -= len(entry.marks[-1])
        elif re.fullmatch(r"[][(){}<>.]+", line):
            raise InputError(
                f"line {number}: a second structure for one sequence; give each its own title and sequence"
            )
        # Anything else is what RNAfold -p adds about its ensemble.
    assert entry
    yield entry.structure()


def _pairs_in(marks: str, line: int) -> np.ndarray:
    waiting: dict[str, list[int]] = {closing: [] for closing in _CLOSING}
    pairs = []
    for place, mark in enumerate(marks):
        if mark in _OPENING:
            waiting[_CLOSING[_OPENING.index(mark)]].append(place)
        elif waiting.get(mark):
            pairs.append((waiting[mark].pop(), place))
        elif mark not in _UNPAIRED:
            fault = "closes no pair" if mark in _CLOSING else "is not dot-bracket notation"
            raise InputError(f"line {line}: {mark!r} at position {place + 1} of the structure {fault}")
    if unclosed := [place for places in waiting.values() for place in places]:
        place = min(unclosed)
        raise InputError(f"line {line}: {marks[place]!r} at position {place + 1} of the structure is never closed")
    return np.array(sorted(pairs), int).reshape(-1, 2)


def _connectivity_tables(lines: Iterator[tuple[int, str]]) -> Iterator[Structure]:
    for first, line in lines:
        header = _CT_HEADER.fullmatch(line)
        if not header or len(header[1]) > 9:
            raise InputError(f"line {first}: a CT table must start with its number of bases")
        length, letters, partners = int(header[1]), [], []
        for place, (number, line) in enumerate(itertools.islice(lines, length), 1):
            row = _CT_ROW.fullmatch(line)
            if not row or row[1].lstrip("0") != str(place) or len(row[3]) > 9:
                raise InputError(f"line {number}: expected the CT row for base {place} of {length}")
            letters.append(row[2])
            partners.append(int(row[3]) - 1)
        if len(letters) < length:
            raise InputError(f"truncated: the table at line {first} has {len(letters)} of its {length} bases")
        for i, j in enumerate(partners):
            if j >= 0 and (j == i or j >= length or partners[j] != i):
                raise InputError(f"the table at line {first} pairs base {i + 1} with {j + 1}, but not the reverse")
        pairs = np.array([(i, j) for i, j in enumerate(partners) if i < j], int).reshape(-1, 2)
        yield Structure(header[2] or "", "".join(letters), length, pairs)
