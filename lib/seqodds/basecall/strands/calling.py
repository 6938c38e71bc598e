"""Call any number of clusters under a strand model, each with the slips that struck it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from seqodds.basecall.strands.model import TEMPLATE, Decoded, Decoder, StrandModel
from seqodds.basecall.strands.spots import Camera, Spots
from seqodds.threads import ordered_map, spans

Result = TypeVar("Result")

EVERY_CYCLE = -1
_CHUNK_BASES = 40_000
_LEAST_SLIP = 0.099  # share of a cluster's strands; with less, the linear model still calls it better
_UNLIKELY = 1e-4  # an alternative with less chance is not called


@dataclass
class Strike:
    """One slip as it struck each cluster: its likeliest size, and the next likeliest. Arrays are (clusters,)."""

    direction: int  # LAG or LEAD
    cycle: np.ndarray  # or EVERY_CYCLE
    size: np.ndarray
    other_size: np.ndarray
    other_chance: np.ndarray

    @classmethod
    def of(
        cls,
        count: int,
        direction: int,
        members: np.ndarray,
        cycle: np.ndarray | int,
        sizes: np.ndarray,
        chances: np.ndarray,
    ) -> "Strike":
        """From the (sizes, members) chance of each size. Other clusters were not struck."""
        strike = cls(direction, np.zeros(count, np.int16), *np.zeros((3, count), np.float32))
        second, first = np.argsort(chances, axis=0)[-2:]
        strike.cycle[members], strike.size[members], strike.other_size[members] = cycle, sizes[first], sizes[second]
        strike.other_chance[members] = 1 - chances.max(axis=0)
        return strike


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
            Strike(
                each.direction,
                each.cycle[members],
                each.size[members],
                each.other_size[members],
                each.other_chance[members],
            )
            for each in self.strikes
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
            size = np.where(takes_other & (doubtful == number), strike.other_size[members], strike.size[members])
            slips[:, strike.direction] += self._struck(strike.cycle[members]) * size
        return slips.clip(max=1)

    def evidence(self, members: np.ndarray, direction: int, cycle: np.ndarray | int, sizes: np.ndarray) -> np.ndarray:
        """(sizes, members): the log likelihood of each cluster if a further slip struck it in its `cycle`."""
        cycles = np.broadcast_to(cycle, members.shape)

        def work(span: slice, decoder: Decoder) -> np.ndarray:
            known = self.slips(members[span])
            slip = np.zeros((self.model.cycles, 2, decoder.count), np.float32)
            slip[:, direction] = self._struck(cycles[span])
            trials = [(slip * size + (0 if known is None else known)).clip(max=1) for size in sizes]
            # One window for all, since a wider one would raise the evidence by itself.
            window = decoder.window(
                np.concatenate([trial[..., :: max(1, decoder.count // 4)] for trial in trials], axis=2)
            )
            found = np.array([decoder.templates(slips=trial, window=window).evidence for trial in trials])
            return decoder.classes(found)[1]

        return np.concatenate([np.zeros((len(sizes), 0)), *self._map(members, work)], axis=1)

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
            size = np.maximum(np.abs(strike.size), np.abs(strike.other_size) * (strike.other_chance > 0.01))
            is_struck = size * np.where(strike.cycle == EVERY_CYCLE, cycles * (not only_sudden), 1) >= _LEAST_SLIP
            first[is_struck] = np.minimum(first, strike.cycle.clip(0))[is_struck]
        return first

    def _struck(self, cycle: np.ndarray) -> np.ndarray:
        return (np.arange(self.model.cycles)[:, None] == cycle) | (cycle == EVERY_CYCLE)

    def _map(self, members: np.ndarray, work: Callable[[slice, Decoder], Result]) -> Iterator[Result]:
        pieces = spans(len(members), max(64, _CHUNK_BASES // self.model.cycles // 16 * 16))
        return ordered_map(
            lambda span: work(span, Decoder(self.model, self.spots(members[span]))), pieces, self.threads
        )
