"""Call any number of clusters under a strand model, each with the slips that struck it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from seqodds.basecall.strands.layout import LAG, LEAD
from seqodds.basecall.strands.model import TEMPLATE, Decoded, Decoder, StrandModel
from seqodds.basecall.strands.spots import Camera, Spots
from seqodds.threads import ordered_map, spans

Result = TypeVar("Result")

EVERY_CYCLE = -1
_CHUNK_BASES = 40_000
_LEAST_SLIP = 0.099  # share of a cluster's strands; with less, the linear model still calls it better
_POSSIBLE = 0.01  # chance of a slip from which the strand model calls a cluster
_UNLIKELY = 1e-4  # an alternative with less chance is not called


class Case(NamedTuple):
    """A slip, for each of some clusters."""

    direction: np.ndarray  # LAG or LEAD
    cycle: np.ndarray  # or EVERY_CYCLE
    size: np.ndarray  # share of the strands

    def take(self, members: np.ndarray | slice) -> "Case":
        return Case(*(values[..., members] for values in self))

    def by_cycle(self, cycles: int) -> np.ndarray:
        """(T, 2, clusters)"""
        size = ((np.arange(cycles)[:, None] == self.cycle) | (self.cycle == EVERY_CYCLE)) * self.size
        return size[:, None] * (self.direction == np.array([[LAG], [LEAD]]))

    def total(self, cycles: int) -> np.ndarray:
        """Slips per strand by the end of the read."""
        return self.size * np.where(self.cycle == EVERY_CYCLE, cycles, 1)


def cases(count: int, direction: np.ndarray | int, cycle: np.ndarray | int, sizes: np.ndarray) -> Case:
    """A row for each size, and a column for each of `count` clusters."""
    shape = (len(sizes), count)
    return Case(*(np.broadcast_to(values, shape) for values in (direction, cycle, sizes[:, None].astype(np.float32))))


class Strike(NamedTuple):
    """One slip as it struck each cluster of a tile: the likeliest case, and the next likeliest."""

    likeliest: Case
    other: Case
    other_chance: np.ndarray

    @classmethod
    def of(cls, count: int, members: np.ndarray, tried: Case, chances: np.ndarray) -> "Strike":
        """From the (cases, members) chance of each. Other clusters were not struck."""

        def for_all(values: np.ndarray) -> np.ndarray:
            everyone = np.zeros(count, values.dtype)
            everyone[members] = values
            return everyone

        second, first = (
            Case(*(for_all(values[rows, np.arange(len(members))]) for values in tried))
            for rows in np.argsort(chances, axis=0)[-2:]
        )
        return cls(first, second, for_all(1 - chances.max(axis=0)))


@dataclass
class Calling:
    """The clusters `rows`, as far into the read as the model goes."""

    model: StrandModel
    camera: Camera
    rows: np.ndarray  # (clusters, cycles, 4)
    positions: np.ndarray | None
    threads: int | None = 1
    strikes: list[Strike] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.rows)

    def subset(self, members: np.ndarray) -> "Calling":
        strikes = [
            Strike(first.take(members), other.take(members), chance[members]) for first, other, chance in self.strikes
        ]
        positions = None if self.positions is None else self.positions[members]
        return Calling(self.model, self.camera, self.rows[members], positions, self.threads, strikes)

    def spots(self, members: np.ndarray | slice = slice(None)) -> Spots:
        return self.camera.spots(self.rows[members, : self.model.cycles])

    def slips(self, members: np.ndarray, takes_other: bool = False) -> np.ndarray | None:
        """(T, 2, members) shares of the strands. `takes_other` changes each cluster's most doubtful strike."""
        if not self.strikes:
            return None
        slips = np.zeros((self.model.cycles, 2, len(members)), np.float32)
        doubtful = np.argmax([strike.other_chance[members] for strike in self.strikes], axis=0)
        for number, strike in enumerate(self.strikes):
            first, other = (case.take(members).by_cycle(self.model.cycles) for case in (strike.likeliest, strike.other))
            slips += np.where(takes_other & (doubtful == number), other, first)
        return slips.clip(max=1)

    def evidence(self, members: np.ndarray, tried: Case) -> np.ndarray:
        """(cases, members): the log likelihood of each cluster if a further slip struck it."""

        def work(span: slice, decoder: Decoder) -> np.ndarray:
            known = self.slips(members[span])
            trials = [Case(*row).by_cycle(self.model.cycles) for row in zip(*tried.take(span), strict=True)]
            trials = trials if known is None else [(trial + known).clip(max=1) for trial in trials]
            # One window for all, since a wider one would raise the evidence by itself.
            window = decoder.window(
                np.concatenate([trial[..., :: max(1, decoder.count // 4)] for trial in trials], axis=2)
            )
            found = np.array([decoder.templates(slips=trial, window=window).evidence for trial in trials])
            return decoder.classes(found)[1]

        return np.concatenate([np.zeros((len(tried.size), 0)), *self._map(members, work)], axis=1)

    def calls(self, members: np.ndarray, prior: np.ndarray) -> Iterator[tuple[np.ndarray, Decoded, np.ndarray]]:
        """Runs of the members: their calls as templates under the (4,) prior, and their chance of being none."""
        by_cycle = np.tile(prior[:, None], (self.model.cycles, 1, 1))

        def work(span: slice, decoder: Decoder) -> tuple[np.ndarray, Decoded, np.ndarray]:
            some = members[span]
            found = decoder.templates(slips=self.slips(some), prior=by_cycle, calls=True)
            chance = np.max([np.zeros(len(some)), *(strike.other_chance[some] for strike in self.strikes)], axis=0)
            if (unsure := np.flatnonzero(chance > _UNLIKELY)).size:
                other = decoder.templates(unsure, slips=self.slips(some[unsure], True), prior=by_cycle, calls=True)
                found.posterior[..., unsure] += chance[unsure] * (other.posterior - found.posterior[..., unsure])
            # Junk is told by the tile's own base frequencies, under which the classes' shares were learned.
            evidence = found.evidence + np.log(
                np.einsum("tbn,tb->tn", found.posterior, self.model.frequencies / prior)[: decoder.trusted]
            ).sum(axis=0)
            return some, found, 1 - decoder.classes(evidence)[0][TEMPLATE]

        return self._map(members, work)

    def posterior(self, members: np.ndarray) -> np.ndarray:
        """(T, 4, members) under the uniform prior, and even for junk."""
        parts = [
            found.posterior + junk * (0.25 - found.posterior)
            for _, found, junk in self.calls(members, np.full(4, 0.25))
        ]
        return np.concatenate([np.zeros((self.model.cycles, 4, 0), np.float32), *parts], axis=2)

    def first_struck(self, cycles: int, only_sudden: bool = False) -> np.ndarray:
        """Each cluster's first cycle that a slip may have touched, or the read's `cycles`."""
        first = np.full(self.count, cycles)
        for strike in self.strikes:
            for case, is_possible in ((strike.likeliest, True), (strike.other, strike.other_chance > _POSSIBLE)):
                is_struck = is_possible & (np.abs(case.total(0 if only_sudden else cycles)) >= _LEAST_SLIP)
                first[is_struck] = np.minimum(first, case.cycle.clip(0))[is_struck]
        return first

    def _map(self, members: np.ndarray, work: Callable[[slice, Decoder], Result]) -> Iterator[Result]:
        pieces = spans(len(members), max(64, _CHUNK_BASES // self.model.cycles // 16 * 16))
        return ordered_map(
            lambda span: work(span, Decoder(self.model, self.spots(members[span]))), pieces, self.threads
        )
