"""Frequencies of letters as users give them."""

import re
from pathlib import Path

import numpy as np

from seqodds.errors import InputError
from seqodds.io.letters import CODED, PLAIN, Alphabet, encode
from seqodds.io.sequences import open_text

_LETTER_AND_SHARE = re.compile(
    r"""(?<![\w*])([A-Za-z*]) ["']? [\s=:,;]+ ["']? (-?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?) (?![^\s,;"'}%])""",
    re.VERBOSE,
)


def parse_frequencies(given: str, alphabet: Alphabet, only: str = "") -> np.ndarray:
    """The share of each code from 'uniform', from text such as 'A=3,C=2,G=2,T=3', or from a file of such pairs.

    With a small matrix, `only` its letters need a share.
    """
    needed = only or PLAIN[alphabet]
    weights = np.zeros(len(CODED[alphabet]))
    if given.lower() == "uniform":
        weights[encode(needed, alphabet)] = 1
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
    if missing := [letter for letter in needed if CODED[alphabet].index(letter) not in codes]:
        raise InputError(f"{given}: no frequency for {', '.join(missing)}; give each letter and its share, as in A=0.3")
    if len(set(codes)) < len(codes) or weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise InputError(f"{given}: give each letter once, with no frequency negative and not all zero")
    return weights / weights.sum()
