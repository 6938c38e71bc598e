"""Numbers as the report prints them."""

import math
from collections.abc import Sequence
from itertools import groupby

from seqodds.io.letters import BASES

ABSENT = "–"


def percent(share: float | None) -> str:
    return significant(100 * share) + "%" if share is not None and math.isfinite(share) else ABSENT


def significant(value: float | None) -> str:
    """About three figures, and never an exponent."""
    if value is None or not math.isfinite(value):
        return ABSENT
    if 0 < value < 1e-5:
        return "under 0.00001"
    decimals = 0 if value == 0 else min(max(0, 2 - math.floor(math.log10(abs(value))) - (abs(value) < 10)), 5)
    return f"{value:,.{decimals}f}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(words: Sequence[str], most: int = 4) -> str:
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def channel_names(count: int) -> list[str]:
    return list(BASES) if count == len(BASES) else [str(number) for number in range(1, count + 1)]


def runs(cycles: Sequence[int]) -> list[list[int]]:
    """Sorted cycles, in runs of adjacent ones."""
    return [[cycle for _, cycle in run] for _, run in groupby(enumerate(cycles), lambda pair: pair[1] - pair[0])]


def cycle_list(cycles: Sequence[int]) -> str:
    spans = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs(cycles)]
    return f"cycle{'s' * (len(cycles) > 1)} {listed(spans, 6)}"
