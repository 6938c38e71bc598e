"""Many tail probabilities at once, for any model. Those under one null share its samples."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, Protocol, TypeVar

import numpy as np

from seqodds.boltzmann.significance.estimate import Estimate
from seqodds.boltzmann.significance.protocol import Model
from seqodds.boltzmann.significance.tails import Effort, estimate_tails
from seqodds.errors import UsageError, option
from seqodds.progress import tracked
from seqodds.threads import ordered_map

NullName = Literal["composition", "background"]

_GROUPS_TO_FILL_THREADS = 8  # with fewer, the threads work within each group


class SeededNull(Hashable, Protocol):
    """A law of random inputs with the way that they are scored. Equal ones share samples: use a frozen dataclass."""

    @property
    def fingerprint(self) -> tuple[int, ...]:
        """Seeds its samples, so that a result does not depend on its place in the input. See `fingerprint`."""


class SharedNull(SeededNull, Protocol):
    def model(self) -> Model: ...


SomeNull = TypeVar("SomeNull", bound=SeededNull)
Group = TypeVar("Group")
Result = TypeVar("Result")


def fingerprint(*lengths: int, content: bytes) -> tuple[int, ...]:
    return *lengths, zlib.crc32(content)


def batch_tails(tails: Sequence[tuple[SharedNull, float]], effort: Effort) -> list[Estimate]:
    """P(score ≥ threshold) for each null and threshold, in order."""
    return map_nulls(lambda null, thresholds, own: estimate_tails(null.model(), thresholds, own), tails, effort)


def map_nulls(
    solve: Callable[[SomeNull, list[float], Effort], Sequence[Result]],
    tails: Sequence[tuple[SomeNull, float]],
    effort: Effort,
) -> list[Result]:
    """A result for each null and threshold, in order. `solve` gets each null once, with all its thresholds."""
    groups = grouped(range(len(tails)), lambda place: tails[place][0])

    def work(places: list[int], own: Effort) -> Sequence[Result]:
        null = tails[places[0]][0]
        return solve(null, [tails[place][1] for place in places], seeded_for(null, own))

    results: dict[int, Result] = {}
    for places, found in zip(groups, map_groups(work, groups, effort), strict=True):
        results.update(zip(places, found, strict=True))
    return [results[place] for place in range(len(tails))]


def map_groups(work: Callable[[Group, Effort], Result], groups: Sequence[Group], effort: Effort) -> Iterator[Result]:
    """Threads go to the groups if there are many, and otherwise within each."""
    outer, inner = (effort.threads, 1) if len(groups) >= _GROUPS_TO_FILL_THREADS else (1, effort.threads)
    results = ordered_map(lambda group: work(group, replace(effort, threads=inner)), groups, outer)
    return tracked(results, "sampling", len(groups), "nulls")


def grouped(items: Iterable[Group], key: Callable[[Group], Hashable]) -> list[list[Group]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def seeded_for(null: SeededNull, effort: Effort) -> Effort:
    return replace(effort, seed=(*np.atleast_1d(effort.seed).tolist(), *null.fingerprint))


def chosen_null(null: str | None, background_given: bool) -> NullName:
    """The sequences' own composition, unless there are none or frequencies are given."""
    if null not in (None, "composition", "background"):
        raise UsageError(f"the null must be composition or background, not {null!r}")
    if null == "composition" and background_given:
        named = f"{option('lengths')} and {option('frequencies')}"
        raise UsageError(f"{named} use the background null, not {option('null', 'composition')}")
    return "background" if background_given or null == "background" else "composition"
