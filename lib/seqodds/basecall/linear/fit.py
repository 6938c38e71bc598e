"""Sweeps over a tile's clusters."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from seqodds.basecall.linear import layout
from seqodds.basecall.linear.clusters import Clusters
from seqodds.basecall.linear.layout import ALONE, PAIRED, Chunk, Sweep, Tables
from seqodds.basecall.linear.parameters import Parameters
from seqodds.basecall.linear.sweep_kernels import sweep
from seqodds.basecall.linear.tables import tables_of
from seqodds.basecall.quads import LANES
from seqodds.threads import ordered_map, spans

log = logging.getLogger("seqodds")

Result = TypeVar("Result")

_CHUNK_BASES = 150_000
_QUIET_SECONDS = 10
_SURE = 0.004  # expected errors per base


@dataclass
class Fit:
    clusters: Clusters
    parameters: Parameters
    threads: int | None
    matchings: list[np.ndarray] = field(default_factory=list)  # of close neighbours, the closest first
    _passes: int = 0
    _swept: int = 0
    _last_shown: float = field(default_factory=time.monotonic)

    def tables(self, frequencies: np.ndarray | None = None) -> Tables:
        field = self.clusters.field
        return tables_of(self.parameters, np.zeros(0, int) if field is None else field.cycles, frequencies)

    def run(self, members: np.ndarray, how: Sweep, then: Callable[[np.ndarray, Chunk], Result]) -> Iterator[Result]:
        """Sweep the members a chunk at a time. `then` must leave alone whatever other chunks read."""
        clusters = self.clusters

        def work(span: slice) -> Result:
            ordered, chunk = clusters.gather(members[span], self.parameters.population, how)
            if how.is_first and how.mode == ALONE:
                chunk.effects[:] = 0
            scratch = layout.new_scratch(how.tables, len(chunk.effects))
            sweep(how.tables, chunk, scratch, clusters.messages, how.is_first, how.is_last, how.mode, how.rounds)
            return then(ordered[: span.stop - span.start], chunk)

        size = int(np.clip(_CHUNK_BASES // clusters.cycles // LANES, 32, 256)) * LANES
        return ordered_map(work, spans(len(members), size), self.threads)

    def sweep(self, members: np.ndarray, how: Sweep) -> None:
        """Update the members. Each sees its neighbours as they were before, so the order of work does not matter."""
        clusters = self.clusters
        field = clusters.field if how.finds_faults else None

        def keep(members: np.ndarray, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
            clusters.keep(members, chunk)
            return members, chunk.gain_evidence

        for done in self.run(members, how, keep):
            if field is not None:
                field.add(*done)
            self._show_progress(len(done[0]))
        list(
            ordered_map(
                lambda span: clusters.publish(members[span], not how.is_last), spans(len(members), 2048), self.threads
            )
        )

    def _show_progress(self, swept: int) -> None:
        self._swept += swept
        if time.monotonic() > self._last_shown + _QUIET_SECONDS:
            self._last_shown = time.monotonic()
            log.info("pass %d of 3: %d%%", self._passes, min(100, 100 * self._swept // self.clusters.count))

    def sweep_all(self, how: Sweep) -> None:
        self._passes, self._swept = self._passes + 1, 0
        clusters = self.clusters
        paired = clusters.lead_with_mates(self.matchings[0]) if self.matchings else np.zeros(0, int)
        alone = np.delete(np.arange(clusters.count), paired)
        for mode, groups in ((PAIRED, paired.reshape(-1, 2)), (ALONE, alone[:, None])):
            # EM is done in a round where the calls are sure.
            is_sure = (clusters.summary[layout.EXPECTED_ERRORS][groups] < _SURE * clusters.cycles).all(axis=1)
            is_sure |= how.rounds == 1
            self.sweep(groups[is_sure].ravel(), replace(how, mode=mode, rounds=1))
            self.sweep(groups[~is_sure].ravel(), replace(how, mode=mode))
        clusters.all_have_calls = True
        if how.finds_faults and clusters.field is not None:
            clusters.field.update(self.threads)
