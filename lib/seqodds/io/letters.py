"""The letters of DNA and protein, what the ambiguous ones stand for, and how often the plain ones occur."""

import re
from pathlib import Path

import numpy as np

from seqodds.errors import InputError
from seqodds.io.sequences import Alphabet, open_text

PLAIN = {"dna": "ACGT", "protein": "ARNDCQEGHILKMFPSTWYV"}
AMBIGUOUS = {
    "dna": {
        **{"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"},
        **{"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
    },
    "protein": {"B": "ND", "Z": "QE", "J": "IL", "U": "C", "O": "K", "X": PLAIN["protein"], "*": ""},
}
# A letter's code is its place here, so the plain letters come first.
CODED = {alphabet: plain + "".join(AMBIGUOUS[alphabet]) for alphabet, plain in PLAIN.items()}

# Robinson and Robinson (1991), per 100,000.
_ROBINSON = "7805 5129 4487 5364 1925 4264 6295 7377 2199 5142 9019 5744 2243 3856 5203 7120 5841 1330 3216 6441"
_BACKGROUNDS = {
    alphabet: np.pad(weights / weights.sum(), (0, len(AMBIGUOUS[alphabet])))
    for alphabet, weights in (("dna", np.ones(4)), ("protein", np.array(_ROBINSON.split(), float)))
}
_LETTER_AND_SHARE = re.compile(
    r"""(?<![\w*])([A-Za-z*]) ["']? [\s=:,;]+ ["']? (-?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?) (?![^\s,;"'}%])""",
    re.VERBOSE,
)
_SYNONYMS = {"dna": {"U": "T", "X": "N"}, "protein": {}}
_TO_CODES = {
    alphabet: bytes(coded.find(_SYNONYMS[alphabet].get(chr(byte), chr(byte))) % 256 for byte in range(256))
    for alphabet, coded in CODED.items()
}
_COMPLEMENT = np.array([CODED["dna"].index(letter) for letter in "TGCAYRSWMKVHDBN"], np.uint8)


def encode(letters: bytes | str, alphabet: Alphabet) -> np.ndarray:
    """One uint8 code a letter."""
    raw = (letters.encode("ascii", "replace") if isinstance(letters, str) else letters).upper()
    codes = bytearray(raw.translate(_TO_CODES[alphabet]))
    if 255 in codes:
        raise InputError(f"{chr(raw[codes.index(255)])!r} is not a letter of the {alphabet} alphabet")
    return np.frombuffer(codes, np.uint8)


def reverse_complement(codes: np.ndarray) -> np.ndarray:
    return _COMPLEMENT[codes[::-1]]


def other_strand(letters: bytes) -> bytes:
    return np.frombuffer(CODED["dna"].encode(), np.uint8)[reverse_complement(encode(letters, "dna"))].tobytes()


def composition(codes: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """The share of each code in a sequence."""
    return np.bincount(codes, minlength=len(CODED[alphabet])) / len(codes)


def background(alphabet: Alphabet) -> np.ndarray:
    """The standard share of each code: uniform for DNA, Robinson-Robinson for protein, and no ambiguous letters."""
    return _BACKGROUNDS[alphabet].copy()


def parse_frequencies(given: str, alphabet: Alphabet) -> np.ndarray:
    """The share of each code from 'uniform', from text such as 'A=3,C=2,G=2,T=3', or from a file of such pairs."""
    weights = np.zeros(len(CODED[alphabet]))
    if given.lower() == "uniform":
        weights[: len(PLAIN[alphabet])] = 1
        return weights / weights.sum()
    text = given
    if "=" not in given or Path(given[:200]).exists():
        with open_text(given) as lines:
            text = re.sub("#.*", "", lines.read())
    pairs = _LETTER_AND_SHARE.findall(text)
    try:
        codes = encode("".join(letter for letter, _ in pairs), alphabet)
    except InputError as error:
        raise InputError(f"{given}: not frequencies of letters: {error}") from None
    weights[codes] = [float(number.replace(",", ".")) for _, number in pairs]
    if missing := [letter for code, letter in enumerate(PLAIN[alphabet]) if code not in codes]:
        raise InputError(f"{given}: no frequency for {', '.join(missing)}; give each letter and its share, as in A=0.3")
    if len(set(codes)) < len(codes) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise InputError(f"{given}: give each letter once, with no frequency negative and not all zero")
    return weights / weights.sum()
