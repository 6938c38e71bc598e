"""How a pairwise alignment is scored: a substitution matrix, affine gap costs and a mode."""

import io
import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from seqodds.errors import InputError, UsageError, option
from seqodds.io.letters import AMBIGUOUS, CODED, PLAIN, Alphabet, background, composition, encode
from seqodds.io.sequences import Record, guess_alphabet, open_text
from seqodds.outputs import PathLike

Mode = Literal["local", "global", "semiglobal", "overlap"]
MODES = ("local", "global", "semiglobal", "overlap")

MAX_SCORE = 10_000  # of one pair of letters, or one gap cost
_STEPS_PER_POINT = 10**6  # scores are kept to six decimals
_DEFAULT_GAPS = {"dna": (12, 4), "protein": (11, 1)}
_DEFAULT_MATCH, _DEFAULT_MISMATCH = 5, -4
_MOST_OWN_LETTERS = 12  # a matrix that has more, but not all 20 amino acids, is more likely damaged than small
_MATRIX_NAMES = {"EDNAFULL": "NUC.4.4", "DNAFULL": "NUC.4.4"}

Table = dict[tuple[str, str], float]


@dataclass(frozen=True, eq=False)
class WholeScores:
    """A scheme in whole multiples of its unit, in which scores add and compare exactly."""

    matrix: np.ndarray  # int64
    gap_open: int
    gap_extend: int
    steps: int  # millionths of a point in the unit

    @cached_property
    def largest_step(self) -> int:
        """The most by which one more column can change a score."""
        return max(int(np.abs(self.matrix).max()), self.gap_open + self.gap_extend)

    def points(self, units: float) -> float:
        return units * self.steps / _STEPS_PER_POINT

    def units(self, points: float) -> int:
        """The least whole score that is at least `points`."""
        return -(-round(points * _STEPS_PER_POINT) // self.steps)


@dataclass(frozen=True, eq=False)
class Scoring:
    """A gap of k letters costs `gap_open + k * gap_extend`. Make one with `Scoring.of`.

    >>> print(Scoring.of("protein", matrix="PAM70", gap_open=10, mode="global"))
    global, PAM70, gap 10 + 1k
    """

    alphabet: Alphabet
    matrix: np.ndarray  # float64 [query code, target code], over letters.CODED
    gap_open: float
    gap_extend: float
    mode: Mode
    name: str  # of the matrix
    own_letters: str = ""  # those of a small matrix, such as H and P, which are coded as amino acids

    @classmethod
    def of(
        cls,
        alphabet: Alphabet | None = None,
        *,
        matrix: PathLike | None = None,
        match: float | None = None,
        mismatch: float | None = None,
        gap_open: float | None = None,
        gap_extend: float | None = None,
        mode: Mode = "local",
        records: list[Record] | None = None,
    ) -> "Scoring":
        """Fill in the defaults. With no `alphabet`, it follows from the matrix and from the letters of `records`."""
        by_identity = match is not None or mismatch is not None
        if matrix is not None and by_identity:
            raise UsageError(f"give either {option('matrix')}, or {option('match')} and {option('mismatch')}")
        if mode not in MODES:
            raise UsageError(f"the mode must be one of {', '.join(MODES)}, not {mode!r}")
        table = None if matrix is None else _load_matrix(matrix)
        implied: Alphabet | None = "dna" if by_identity else None
        own_letters = "" if table is None else _own_letters(table)
        if own_letters:
            alphabet = implied = "protein"
        elif table is not None:
            implied = "protein" if ("L", "L") in table else "dna"
        if alphabet is None:
            alphabet = guess_alphabet(records, implied) if records else implied or "protein"
        if table is not None and alphabet != implied:
            raise InputError(
                f"{matrix} is a matrix for {implied}, but the sequences are {alphabet} (see {option('alphabet')})"
            )
        if table is not None:
            name = Path(str(matrix)).name
        elif alphabet == "protein" and not by_identity:
            name, table = "BLOSUM62", _load_matrix("BLOSUM62")
        else:
            name, table = _identity(alphabet, match, mismatch)
        default_open, default_extend = _DEFAULT_GAPS[alphabet]
        gaps = (default_open if gap_open is None else gap_open, default_extend if gap_extend is None else gap_extend)
        if min(gaps) < 0:
            raise UsageError("gap costs are subtracted, so give them as positive numbers")
        if not all(abs(value) <= MAX_SCORE for value in (*gaps, *table.values())):
            raise InputError(f"{name}: scores and gap costs must be numbers within the limit of ±{MAX_SCORE:,}")
        scores = _complete_small(table, own_letters) if own_letters else _complete(table, alphabet, name)
        return cls(alphabet, scores, float(gaps[0]), float(gaps[1]), mode, name, own_letters)

    def encode(self, letters: bytes | str) -> np.ndarray:
        return encode(letters, self.alphabet)

    @property
    def background(self) -> np.ndarray:
        """The standard share of each code. A small matrix's letters are equally likely."""
        return (
            composition(self.encode(self.own_letters), self.alphabet) if self.own_letters else background(self.alphabet)
        )

    @cached_property
    def whole(self) -> WholeScores:
        scores = _in_steps(np.append(self.matrix, [self.gap_open, self.gap_extend]))
        steps = int(np.gcd.reduce(scores)) or _STEPS_PER_POINT
        scores //= steps
        return WholeScores(scores[:-2].reshape(self.matrix.shape), int(scores[-2]), int(scores[-1]), steps)

    def __str__(self) -> str:
        return f"{self.mode}, {self.name}, gap {self.gap_open:g} + {self.gap_extend:g}k"


def _in_steps(points: np.ndarray) -> np.ndarray:
    return np.rint(points * _STEPS_PER_POINT).astype(np.int64)


def _identity(alphabet: Alphabet, match: float | None, mismatch: float | None) -> tuple[str, Table]:
    match = _DEFAULT_MATCH if match is None else match
    mismatch = _DEFAULT_MISMATCH if mismatch is None else mismatch
    if match <= mismatch:
        raise UsageError(
            f"{option('match')} must exceed {option('mismatch')}, which is a score and so usually negative"
        )
    letters = PLAIN[alphabet]
    return f"{match:+g}/{mismatch:+g}", {(a, b): match if a == b else mismatch for a in letters for b in letters}


def _load_matrix(source: PathLike) -> Table:
    """One of Biopython's matrices by name, or a file as NCBI, EMBOSS and FASTA write them."""
    from Bio.Align import substitution_matrices

    name = _MATRIX_NAMES.get(str(source).upper(), str(source).upper())
    if Path(source).exists() and not Path(source).is_dir():
        with open_text(source) as text:
            rows = [row for line in text if (row := _matrix_cells(line))]
        fewest = min(max(len(rows[-1]) - 1, 2), 4) if rows else 0
        # A title or a label in the corner may come before the letters.
        rows = list(itertools.dropwhile(lambda row: len(row) < fewest or max(map(len, row[1:])) > 1, rows))
        if len(rows) > 1 and len(rows[0]) == len(rows):
            del rows[0][0]
        if len(rows) < 2 or any(len(row) != len(rows[0]) + 1 for row in rows[1:]) or len(rows) != len(rows[0]) + 1:
            raise InputError(f"{source}: not a whole scoring matrix: a row of letters, then each letter and its scores")
        # The reader wants rows in the order of the columns.
        rows[1:] = sorted(rows[1:], key=lambda row: "".join(rows[0]).find(row[0]))
        try:
            scores = substitution_matrices.read(io.StringIO("\n".join(map(" ".join, rows)).replace(",", ".")))
        except (ValueError, AssertionError, IndexError, KeyError):
            raise InputError(f"{source}: not a scoring matrix: a row has a stray letter or a bad number") from None
    elif name in substitution_matrices.load():
        scores = substitution_matrices.load(name)
    else:
        known = ", ".join(substitution_matrices.load())
        raise InputError(f"{source}: no such file, and not one of the matrices {known}")
    letters, values = list(scores.alphabet), np.asarray(scores).tolist()
    if "T" not in letters and set("ACG") < set(letters):
        letters = ["T" if letter == "U" else letter for letter in letters]
    return {(a, b): values[i][j] for i, a in enumerate(letters) for j, b in enumerate(letters)}


def _matrix_cells(line: str) -> list[str]:
    """A comma between digits is a decimal mark, unless nothing but commas parts the cells."""
    text = line.partition("#")[0].upper().replace('"', "").replace("\N{MINUS SIGN}", "-").strip()
    has_other_separator = re.search(r"[^,\s][\s;]+[^,\s]", text)
    return re.sub(r";|(?<!\d),|,(?!\d)" if has_other_separator else "[;,]", " ", text).split()


def _complete(table: Table, alphabet: Alphabet, name: str) -> np.ndarray:
    """Scores for all codes. One that the table lacks gets the mean of what it stands for, on the table's own grid."""
    plain, coded = PLAIN[alphabet], CODED[alphabet]
    if missing := [letter for letter in plain if (letter, letter) not in table]:
        raise InputError(f"{name}: the matrix has no scores for {', '.join(missing)}")
    given = [letter for letter in coded if (letter, letter) in table]
    known = np.array([[table[a, b] for b in given] for a in given])
    shares = dict(zip(coded, background(alphabet), strict=True))
    meanings = np.zeros((len(coded), len(given)))
    for row, letter in zip(meanings, coded, strict=True):
        if letter in given:
            row[given.index(letter)] = 1
        elif members := AMBIGUOUS[alphabet][letter]:
            row[[given.index(member) for member in members]] = [shares[member] for member in members]
            row /= row.sum()
    matrix, stop = _mean_scores(meanings, known), ~meanings.any(axis=1)
    matrix[stop, :] = matrix[:, stop] = matrix[: len(plain), : len(plain)].min()
    return matrix


def _own_letters(table: Table) -> str:
    """The letters of a matrix for an alphabet of its own, or none if it is for DNA or protein."""
    letters = "".join(a for a, b in table if a == b and a in CODED["protein"])
    is_dna = set(PLAIN["dna"]) <= set(letters) and "L" not in letters
    return letters if 2 <= len(letters) <= _MOST_OWN_LETTERS and not is_dna else ""


def _complete_small(table: Table, letters: str) -> np.ndarray:
    """X, like every code that the table lacks, stands for any of its letters."""
    meanings = np.full((len(CODED["protein"]), len(letters)), 1 / len(letters))
    meanings[encode(letters, "protein")] = np.eye(len(letters))
    return _mean_scores(meanings, np.array([[table[a, b] for b in letters] for a in letters]))


def _mean_scores(meanings: np.ndarray, known: np.ndarray) -> np.ndarray:
    """On the grid of the known scores, but never coarser than a point, or +5/−5 would round N to zero."""
    grid = int(np.gcd.reduce(_in_steps(np.append(known, 1))))
    return np.floor(_in_steps(meanings @ known @ meanings.T) / grid + 0.5) * grid / _STEPS_PER_POINT
