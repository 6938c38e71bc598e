"""Profiles from HMMER3's text format."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqodds.errors import InputError
from seqodds.io.letters import PLAIN, Alphabet, encode
from seqodds.io.sequences import Record, open_text
from seqodds.outputs import PathLike

MAX_COLUMNS = 5_000
FAINTEST = 1e-100  # a smaller probability counts as 0, so that products of a few stay within floating point

_ALPHABETS: dict[str, Alphabet] = {"amino": "protein", "dna": "dna", "rna": "dna"}
_SUM_TOLERANCE = 0.01
_TRANSITIONS = 7

_Lines = Iterator[tuple[int, list[str]]]  # the number and the words of each line that has any


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    alphabet: Alphabet
    emissions: np.ndarray  # (columns, plain letters): the probabilities of the match states
    transitions: np.ndarray  # (1 + columns, 7): M→M, M→I, M→D, I→M, I→I, D→M, D→D, from the begin node on
    calibration: dict[str, tuple[float, float]]  # HMMER's location and slope, for "forward" and "viterbi"
    number: int = 1  # its place in the file, from 1

    def __len__(self) -> int:
        return len(self.emissions)

    def __repr__(self) -> str:
        return f"Profile({self.name!r}, {self.alphabet}, {len(self)} columns)"

    @cached_property
    def consensus(self) -> Record:
        """The likeliest letter of each column."""
        letters = np.frombuffer(PLAIN[self.alphabet].encode(), np.uint8)[self.emissions.argmax(axis=1)]
        return Record(self.name, letters.tobytes(), self.number)


def read_profiles(path: PathLike) -> list[Profile]:
    """Every profile of a HMMER3 text file, compressed or not. `pvalues` takes them in place of queries.

    >>> read_profiles("test-data/protein_profiles.hmm")[0].alphabet
    'protein'
    """
    profiles: list[Profile] = []
    with open_text(path) as text:
        # Files joined end to end keep their byte-order marks.
        split = ((number, line.lstrip("\ufeff").split()) for number, line in enumerate(text, 1))
        lines = ((number, words) for number, words in split if words and not words[0].startswith("#"))
        try:
            for number, words in lines:
                _check_format(number, words[0], is_first=not profiles)
                profiles.append(_read_profile(lines, len(profiles) + 1))
        except _FormatError as error:
            raise InputError(f"{path}: {error}") from None
    if not profiles:
        raise InputError(f"{path}: empty: it holds no profiles")
    return profiles


class _FormatError(Exception):
    """A fault that does not yet name its file."""


def _check_format(number: int, word: str, is_first: bool) -> None:
    if word.upper().startswith("HMMER2"):
        raise _FormatError("a HMMER2 profile; convert it to HMMER3's format with hmmconvert")
    if not word.upper().startswith("HMMER3/"):
        where = "not a HMMER3 profile in text form: it" if is_first else f"line {number}: the next profile"
        raise _FormatError(f"{where} does not start with 'HMMER3/'")


def _take(lines: _Lines, count: int) -> list[tuple[int, list[str]]]:
    taken = list(itertools.islice(lines, count))
    if len(taken) < count:
        raise _FormatError("truncated: its last profile is cut short")
    return taken


def _read_profile(lines: _Lines, place: int) -> Profile:
    header: dict[str, list[str]] = {}
    while "HMM" not in header:
        number, words = _take(lines, 1)[0]
        size = 3 if words[0].upper() == "STATS" else 1
        header[" ".join(words[:size]).upper()] = words[size:]
    name, alphabet, columns, calibration = _interpret(header, number)
    _, first = _take(lines, 2)  # the names of the transitions; then the mean composition, if it is there
    # Three lines a node: match emissions, insert emissions, transitions. The begin node has no match state.
    body = [first] * (first[1][0].upper() != "COMPO")
    body += _take(lines, 3 * columns + 3 - len(body))
    order = "".join(header["HMM"]).upper().replace("U", "T")
    if sorted(order) != sorted(PLAIN[alphabet]):
        raise _FormatError(f"line {number}: these are not the letters of the alphabet that ALPH names")
    for node, (number, words) in enumerate(body[2::3], 1):
        if words[0] != (str(node) if node <= columns else "//"):
            raise _FormatError(f"line {number}: truncated or damaged: {name!r} should have {columns} whole nodes")
    emissions = np.empty((columns, len(order)))
    matches = [(number, words[1 : len(order) + 1]) for number, words in body[2:-1:3]]
    emissions[:, encode(order, alphabet)] = _probabilities(matches, len(order), [0])
    transitions = _probabilities(body[1::3], _TRANSITIONS, [0, 3, 5])
    if not (transitions[0, :2].any() or transitions[1:-1, 5].any()):
        raise _FormatError(f"no path through {name!r} reaches a match state")
    return Profile(name, alphabet, emissions, transitions, calibration, place)


def _interpret(header: dict[str, list[str]], end: int) -> tuple[str, Alphabet, int, dict[str, tuple[float, float]]]:
    if missing := [tag for tag in ("NAME", "LENG", "ALPH") if not header.get(tag)]:
        raise _FormatError(f"the header that ends on line {end} has no {missing[0]}")
    name, length, kind = header["NAME"][0], header["LENG"][0], header["ALPH"][0].lower()
    if kind not in _ALPHABETS:
        raise _FormatError(f"{name!r} has the alphabet {kind!r}, not amino, DNA or RNA")
    if not (length.isdecimal() and len(length) < 10 and 0 < int(length) <= MAX_COLUMNS):
        raise _FormatError(f"{name!r} claims {length[:20]} columns; a profile may have from 1 to {MAX_COLUMNS:,}")
    calibration = {}
    for statistic in ("forward", "viterbi"):
        if (words := header.get(f"STATS LOCAL {statistic.upper()}")) is not None:
            values = [_number(word) for word in words]
            if len(values) != 2 or not np.isfinite(values).all() or values[1] <= 0:
                raise _FormatError(f"{name!r} has a damaged STATS line")
            calibration[statistic] = values[0], values[1]
    return name, _ALPHABETS[kind], int(length), calibration


def _probabilities(lines: list[tuple[int, list[str]]], width: int, groups: list[int]) -> np.ndarray:
    """From negative logarithms. Each group of a line, given by where it starts, must sum to 1."""
    costs = np.array([list(map(_number, words)) if len(words) == width else [np.nan] * width for _, words in lines])
    values = np.exp(-np.maximum(costs, -1))
    is_sound = (np.abs(np.add.reduceat(values, groups, axis=1) - 1) < _SUM_TOLERANCE).all(axis=1)
    if not is_sound.all():
        number = lines[is_sound.argmin()][0]
        raise _FormatError(f"line {number}: damaged: it should hold {width} scores, of probabilities that sum to 1")
    return np.where(values > FAINTEST, values, 0)


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.inf if word == "*" else np.nan
