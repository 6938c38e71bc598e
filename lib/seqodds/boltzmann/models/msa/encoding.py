"""An alignment's letters as codes: of amino acids, of bases, or of the amino acids that its codons stand for."""

from typing import Literal, NamedTuple

import numpy as np

from seqodds.boltzmann.models.msa.group import GAP
from seqodds.errors import InputError, UsageError, option
from seqodds.io.alignments import Alignment
from seqodds.io.letters import LETTERS, NO_CALL, Alphabet, base_codes, encode
from seqodds.io.sequences import Record, guess_alphabet

Kind = Literal["protein", "dna", "codon"]

_NOT_LETTERS = b"-.~?!"  # gaps, missing data, and MACSE's frameshifts
# The standard genetic code, in the order AAA, AAC, AAG, AAT, ACA and so on.
_AMINO_ACIDS = encode("KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", "protein")
_TAA, _TAG = 48, 50  # TGA is an amino acid in mitochondria, so it is no sign of a wrong frame
# Unasked, DNA is read as codons if every row has whole ones, and too few stops to be chance: 1 in 32 at random.
_FEWEST_CODONS, _MOST_STOPS = 100, 0.002
_FRAMESHIFT = ord("!")
_ROWS_TO_GUESS_FROM = 200


class Encoded(NamedTuple):
    kind: Kind
    codes: np.ndarray  # (rows, sites), where a site is a column or a codon
    filled: np.ndarray  # (rows, columns): where the letters are

    @property
    def alphabet(self) -> Alphabet:
        return "dna" if self.kind == "dna" else "protein"

    @property
    def step(self) -> int:
        """The columns in a site."""
        return 3 if self.kind == "codon" else 1


def encode_alignment(alignment: Alignment, kind: Kind | None) -> Encoded:
    if kind not in (None, "protein", "dna", "codon"):
        raise UsageError(f"{option('alphabet')} must be protein, dna or codon, not {kind!r}")
    rows = [row.encode("ascii", "replace").upper() for row in alignment.rows]
    sample = zip(alignment.names[:_ROWS_TO_GUESS_FROM], rows, strict=False)
    records = [Record(name, row.translate(None, _NOT_LETTERS)) for name, row in sample]
    alphabet = guess_alphabet(records) if kind is None else "protein" if kind == "protein" else "dna"
    for name, row, typed in zip(alignment.names, rows, alignment.rows, strict=True):
        if not typed.isascii() or row.translate(None, LETTERS[alphabet] + _NOT_LETTERS):
            known = (LETTERS[alphabet] + _NOT_LETTERS).decode()
            column, letter = next((k, each) for k, each in enumerate(typed, 1) if each.upper() not in known)
            raise InputError(
                f"{alignment.source}: {name!r} holds {letter!r} in column {column}, which is not a letter of "
                f"{'DNA' if alphabet == 'dna' else alphabet}"
            )
    table = np.full(256, GAP, np.uint8)
    table[list(LETTERS[alphabet])] = encode(LETTERS[alphabet], alphabet)
    text = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    codes = table[text]
    filled = codes != GAP
    if kind == "codon" and codes.shape[1] % 3:
        raise InputError(f"{alignment.source}: its {codes.shape[1]} columns are not a whole number of codons")
    if kind == "codon" or (kind is None and alphabet == "dna" and _looks_coding(text, filled)):
        return Encoded("codon", _translated(text, filled), filled)
    return Encoded(alphabet, codes, filled)


def _codons(text: np.ndarray) -> np.ndarray:
    """Each codon's number, or 64 if it is not three plain bases."""
    bases = base_codes(text).reshape(len(text), -1, 3)
    return np.where((bases < NO_CALL).all(axis=2), bases @ np.array([16, 4, 1], np.uint8), np.uint8(64))


def _translated(text: np.ndarray, filled: np.ndarray) -> np.ndarray:
    amino_acids = np.append(_AMINO_ACIDS, encode("X", "protein"))[_codons(text)]
    return np.where(filled.reshape(len(text), -1, 3).any(axis=2), amino_acids, np.uint8(GAP))


def _looks_coding(text: np.ndarray, filled: np.ndarray) -> bool:
    if text.shape[1] % 3:
        return False
    # A row may start or stop within a codon.
    inside = np.logical_or.accumulate(filled, axis=1) & np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1]
    gaps, letters = (
        each.reshape(len(text), -1, 3).any(axis=2) for each in (inside & ~filled & (text != _FRAMESHIFT), filled)
    )
    codons = _codons(text)
    whole = codons < 64
    stops = np.isin(codons[:, :-1], (_TAA, _TAG)) & filled[:, 3::3]  # but for a closing one
    is_long = whole.sum(axis=1).max() >= _FEWEST_CODONS or gaps.any()
    return bool(is_long and not (gaps & letters).any() and stops.sum() <= _MOST_STOPS * whole.sum())
