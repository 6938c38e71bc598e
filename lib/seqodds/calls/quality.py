"""Error probabilities, Phred scores and entropies, straight from the coded odds."""

from collections.abc import Callable
from functools import cache

import numpy as np

from seqodds.calls.odds import ODDS_OF_CODE, STEPS_PER_NAT
from seqodds.io.letters import NO_CALL
from seqodds.threads import spans

MAX_PHRED = 60
NO_CALL_ERROR = 0.75  # a guess among four: Q1
_BLOCK = 65536  # bases at a time, so that temporaries stay in the processor's cache


def error_probabilities(bases: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(...) bases and (..., 4) coded odds -> (...) float32 chance that each called base is wrong."""
    return _in_blocks(_errors, np.float32, bases, _packed(odds))


def phred(errors: np.ndarray) -> np.ndarray:
    """Error probabilities -> uint8 Phred scores, rounded to nearest and capped at MAX_PHRED."""
    return _in_blocks(_phred, np.uint8, errors)


def entropies(odds: np.ndarray) -> np.ndarray:
    """(..., 4) coded odds -> (...) float32 entropy of each base in bits: the paper's H_ij."""
    return _in_blocks(_entropies, np.float32, _packed(odds))


def entropy_phred(bits: np.ndarray) -> np.ndarray:
    """Entropies -> the uint8 Phred score of a call that has this entropy when its three rivals are equally likely."""
    return _in_blocks(
        lambda block: _entropy_table().take(np.abs(block, dtype=np.float32).view(np.uint32) >> 15), np.uint8, bits
    )


def _errors(bases: np.ndarray, packed: np.ndarray) -> np.ndarray:
    # The rivals are summed by themselves, with the call's code set to 255: in float32, 1 - p is too coarse for Q60.
    shifts = bases.astype(np.uint32) << 3
    rivals = _sum_of_four(_pair_tables()[0], packed | (np.uint32(255) << shifts))
    rivals -= ODDS_OF_CODE[255]
    called = (packed >> shifts).astype(np.uint8)
    errors = rivals / (rivals + (ODDS_OF_CODE.take(called) if called.any() else 1))
    errors[bases == NO_CALL] = NO_CALL_ERROR
    return errors


def _phred(errors: np.ndarray) -> np.ndarray:
    return np.rint(-10 * np.log10(np.maximum(errors, 10 ** (-MAX_PHRED / 10))))


def _entropies(packed: np.ndarray) -> np.ndarray:
    total, surprise = (_sum_of_four(table, packed) for table in _pair_tables())
    return np.log2(total) + surprise / total


@cache
def _pair_tables() -> tuple[np.ndarray, np.ndarray]:
    """For every two codes side by side: the sum of their odds, and of -odds × log2(odds)."""
    surprise = (ODDS_OF_CODE * np.arange(256) / STEPS_PER_NAT / np.log(2)).astype(np.float32)
    return np.add.outer(ODDS_OF_CODE, ODDS_OF_CODE).ravel(), np.add.outer(surprise, surprise).ravel()


@cache
def _entropy_table() -> np.ndarray:
    """Scores by the top 17 bits of a float32 entropy, which fix it to 0.2%."""
    errors = 10 ** (-(np.arange(MAX_PHRED - 1, 0, -1) + 0.5) / 10)  # where rounding moves to the next score
    steps = -(1 - errors) * np.log2(1 - errors) - errors * np.log2(errors / 3)
    middles = np.arange(1 << 14, 1 << 31, 1 << 15, dtype=np.uint32).view(np.float32)
    return (MAX_PHRED - np.searchsorted(steps.astype(np.float32), middles)).astype(np.uint8)


def _sum_of_four(pair_table: np.ndarray, packed: np.ndarray) -> np.ndarray:
    pairs = pair_table.take(packed.view(np.uint16), mode="wrap")  # the mode only spares the bounds check
    return pairs[::2] + pairs[1::2]


def _packed(odds: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(odds).view("<u4")[..., 0]


def _in_blocks(function: Callable[..., np.ndarray], dtype: type, *arrays: np.ndarray) -> np.ndarray:
    flat = [np.ravel(array) for array in arrays]
    result: np.ndarray = np.empty(flat[0].size, dtype)
    for block in spans(result.size, _BLOCK):
        result[block] = function(*(array[block] for array in flat))
    return result.reshape(np.shape(arrays[0]))
