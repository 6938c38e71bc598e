"""The symbols that each position can hold, and their chances in a random input."""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from seqodds.boltzmann.models.recurrence.graph_kernels import draw_codes
from seqodds.boltzmann.models.recurrence.rules import ModelError, check_limit
from seqodds.errors import InputError

MAX_LENGTH = 100_000
MAX_SYMBOLS = 256
MAX_ADDEND = 100_000

Frequencies = Mapping[Any, float]


class Null:
    """Positions with the same frequencies are of one `kind`. A symbol's code is its place in its kind's alphabet."""

    def __init__(self, length: int, given: Frequencies | Sequence[Frequencies]) -> None:
        if not isinstance(length, numbers.Integral) or length < 1:
            raise ModelError(f"the length must be a whole number of at least 1, not {length!r}")
        check_limit(length, MAX_LENGTH, "positions")
        each = [given] * length if isinstance(given, Mapping) else given
        if not isinstance(each, Sequence) or len(each) != length or not all(isinstance(one, Mapping) for one in each):
            raise ModelError(f"the null must map symbols to frequencies, or be a list of {length} such mappings")
        found: dict[tuple[tuple[Hashable, float], ...], int] = {}
        distinct = {id(one): one for one in each}
        kinds = {key: found.setdefault(_normalised(one), len(found)) for key, one in distinct.items()}
        self.length: int = int(length)
        self.kinds: list[int] = [kinds[id(one)] for one in each]
        self.alphabets: list[list[Any]] = [[symbol for symbol, _ in pairs] for pairs in found]
        self.chances: list[list[float]] = [[chance for _, chance in pairs] for pairs in found]

    def encode(self, symbols: Sequence[Any]) -> np.ndarray:
        if len(symbols) != self.length:
            raise InputError(f"the recurrence is for {self.length} symbols, not {len(symbols)}")
        codes = [{symbol: code for code, symbol in enumerate(alphabet)} for alphabet in self.alphabets]
        for position, (symbol, kind) in enumerate(zip(symbols, self.kinds, strict=True)):
            if symbol not in codes[kind]:
                raise InputError(f"{symbol!r}, at position {position}, is not a symbol of the null")
        return np.array([codes[kind][symbol] for symbol, kind in zip(symbols, self.kinds, strict=True)], np.uint8)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, length) codes."""
        return draw_codes(self._steps, self._kinds, count, rng)

    def log_chances(self, codes: np.ndarray) -> np.ndarray:
        """Of each row of (count, length) codes."""
        with np.errstate(divide="ignore"):
            return np.log(self._padded(self.chances))[self._kinds, codes].sum(axis=1)

    def addends(self, codes: np.ndarray) -> np.ndarray:
        """The symbols of (..., length) codes, for the kinds whose symbols can be added up; 0 for the others."""
        return self._addends[self._kinds, codes]

    @cached_property
    def addend_ranges(self) -> list[tuple[int, int] | None]:
        """The least and greatest symbol of each kind, if they can be added up."""
        return [(int(min(each)), int(max(each))) if all(map(_is_addend, each)) else None for each in self.alphabets]

    @cached_property
    def _kinds(self) -> np.ndarray:
        return np.array(self.kinds)

    @cached_property
    def _addends(self) -> np.ndarray:
        rows = [each if fits else [] for each, fits in zip(self.alphabets, self.addend_ranges, strict=True)]
        return self._padded(rows).astype(np.int32)

    @cached_property
    def _steps(self) -> np.ndarray:
        sums = np.cumsum(self._padded(self.chances), axis=1)
        return sums[:, :-1] / sums[:, -1:]

    def _padded(self, rows: list[list[Any]]) -> np.ndarray:
        width = max(map(len, self.alphabets))
        return np.array([row + [0] * (width - len(row)) for row in rows], float)


def _is_addend(symbol: Any) -> bool:
    return isinstance(symbol, numbers.Integral) and 0 <= int(symbol) <= MAX_ADDEND


def _normalised(frequencies: Frequencies) -> tuple[tuple[Hashable, float], ...]:
    check_limit(len(frequencies), MAX_SYMBOLS, "symbols at a position")
    for symbol, frequency in frequencies.items():
        if not isinstance(frequency, numbers.Real) or not 0 <= float(frequency) < math.inf:
            raise ModelError(f"the null gives {symbol!r} the frequency {frequency!r}; it must be finite, and 0 or more")
    total = sum(map(float, frequencies.values()))
    if not 0 < total < math.inf:
        raise ModelError(f"the null's frequencies add up to {total:g}; some symbol must be possible")
    return tuple((symbol, float(frequency) / total) for symbol, frequency in frequencies.items())
