"""The terms in which a recurrence is stated."""

import math
import reprlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from seqodds.errors import InputError

MAX_SCORE = 1e12


class ModelError(InputError):
    """A recurrence is ill-formed, or past a stated limit of size."""


@dataclass(frozen=True)
class Total:
    """An emission that scores only the sum of its symbols, which are whole numbers, however many of them there are."""

    score: Callable[[int], float]


Emission = Callable[..., float] | Total


class Rule:
    """One way to solve a state: take the scores, then solve every state of `then`. With none, the rule is final.

    `emission` is given the symbols at the positions in `reads`, then those in `emits`, and returns a further score.
    A solution emits a position at most once, and reads it only in rules that follow from the one that emitted it.
    `mark` is what the rule leaves in a solution, such as a base pair. A score of minus infinity forbids.
    """

    __slots__ = ("emission", "emits", "mark", "reads", "score", "then")

    def __init__(
        self,
        *then: Hashable,
        score: float = 0.0,
        emits: int | Iterable[int] = (),
        reads: int | Iterable[int] = (),
        emission: Emission | None = None,
        mark: Hashable = None,
    ) -> None:
        self.then, self.score, self.emission, self.mark = then, score, emission, mark
        self.emits = emits if type(emits) is tuple else _positions(emits)
        self.reads = reads if type(reads) is tuple else _positions(reads)


def _positions(given: Any) -> tuple[int, ...]:
    return tuple(given) if hasattr(given, "__iter__") else (given,)


def describe(value: object) -> str:
    return reprlib.repr(value)


def checked_score(score: Any, source: str) -> float:
    is_number = isinstance(score, int | float | Fraction | np.integer | np.floating | np.bool_)
    if not is_number or not (-MAX_SCORE <= score <= MAX_SCORE or score == -math.inf):
        raise ModelError(f"{source} scores {describe(score)}; give a number within ±{MAX_SCORE:g}, or -inf to forbid")
    return float(score)


def check_limit(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise ModelError(f"the recurrence passes the limit of {limit:,} {what}")
