"""The letters of DNA and protein, what the ambiguous ones stand for, and how often the plain ones occur."""

from typing import Literal

import numpy as np

from seqodds.errors import InputError

Alphabet = Literal["dna", "protein"]

BASES = "ACGT"
NO_CALL = len(BASES)  # the code of N among base calls, which have no other ambiguous letter
PLAIN = {"dna": BASES, "protein": "ARNDCQEGHILKMFPSTWYV"}
AMBIGUOUS = {
    "dna": {
        **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"},
        **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
    },
    "protein": {"B": "ND", "Z": "QE", "J": "IL", "U": "C", "O": "K", "X": PLAIN["protein"], "*": ""},
}
# A letter's code is its place here, so the plain letters come first.
CODED = {alphabet: plain + "".join(AMBIGUOUS[alphabet]) for alphabet, plain in PLAIN.items()}

UNKNOWN = {"dna": CODED["dna"].index("N"), "protein": CODED["protein"].index("X")}

# Robinson and Robinson (1991), per 100,000.
_ROBINSON = "7805 5129 4487 5364 1925 4264 6295 7377 2199 5142 9019 5744 2243 3856 5203 7120 5841 1330 3216 6441"
_BACKGROUNDS = {
    alphabet: np.pad(weights / weights.sum(), (0, len(AMBIGUOUS[alphabet])))
    for alphabet, weights in (("dna", np.ones(4)), ("protein", np.array(_ROBINSON.split(), float)))
}
_SYNONYMS = {"dna": {"U": "T", "X": "N"}, "protein": {}}
_TO_CODES = {
    alphabet: bytes(coded.find(_SYNONYMS[alphabet].get(chr(byte), chr(byte))) % 256 for byte in range(256))
    for alphabet, coded in CODED.items()
}
LETTERS = {alphabet: (coded + "".join(_SYNONYMS[alphabet])).encode() for alphabet, coded in CODED.items()}
_TO_BASE_CODES = np.frombuffer(bytes(range(256)).upper().translate(_TO_CODES["dna"]), np.uint8).clip(max=NO_CALL)
_TO_BASE_LETTERS = BASES.encode().ljust(256, b"N")
_COMPLEMENT = np.array([CODED["dna"].index(letter) for letter in "TGCAYRSWMKVHDBN"], np.uint8)


def encode(letters: bytes | str, alphabet: Alphabet) -> np.ndarray:
    """One uint8 code a letter."""
    raw = (letters.encode("ascii", "replace") if isinstance(letters, str) else letters).upper()
    codes = bytearray(raw.translate(_TO_CODES[alphabet]))
    if 255 in codes:
        raise InputError(f"{chr(raw[codes.index(255)])!r} is not a letter of the {alphabet} alphabet")
    return np.frombuffer(codes, np.uint8)


def decode(codes: np.ndarray, alphabet: Alphabet) -> bytes:
    return np.frombuffer(CODED[alphabet].encode(), np.uint8)[codes].tobytes()


def base_codes(letters: bytes | np.ndarray) -> np.ndarray:
    """One uint8 a letter: 0 to 3 for A, C, G and T or U, in either case, and NO_CALL for anything else."""
    return _TO_BASE_CODES[np.frombuffer(letters, np.uint8) if isinstance(letters, bytes) else letters]


def base_letters(codes: np.ndarray) -> np.ndarray:
    """Base codes -> the bytes of A, C, G, T and N, in the same shape."""
    return np.frombuffer(codes.astype(np.uint8).tobytes().translate(_TO_BASE_LETTERS), np.uint8).reshape(codes.shape)


def reverse_complement(codes: np.ndarray) -> np.ndarray:
    return _COMPLEMENT[codes[::-1]]


def other_strand(letters: bytes) -> bytes:
    return decode(reverse_complement(encode(letters, "dna")), "dna")


def composition(codes: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """The share of each code in a sequence."""
    return np.bincount(codes, minlength=len(CODED[alphabet])) / len(codes)


def background(alphabet: Alphabet) -> np.ndarray:
    """The standard share of each code: uniform for DNA, Robinson-Robinson for protein, and no ambiguous letters."""
    return _BACKGROUNDS[alphabet].copy()
