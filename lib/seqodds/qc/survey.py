"""Gather tiles into the numbers of a run: by read, cycle, tile, lane and sample."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqodds.qc.bad_cycles import find_bad_cycles
from seqodds.qc.exhibits import Specimen
from seqodds.qc.layout import Layout
from seqodds.qc.light import signal_trend
from seqodds.qc.records import BadCycle, CycleTable, Distribution, FittedModel, Group, ReadRow, Run, TileFault, TileRow
from seqodds.qc.tally import MODEL_CURVES, has_low_diversity, model_curve, over_cycles, quality, quality_by_cycle
from seqodds.qc.tile_survey import TileSurvey, describe_bad_cycle
from seqodds.qc.totals import BIN_EDGES, Totals, median, quantile, ratio

_LIGHT_CURVES = {"signal": "lit", "background": "unlit"}
_MERGED_BINS = 5  # of a histogram, into each that is reported


class Survey:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._reads: dict[str, Totals] = defaultdict(Totals)
        self._sound_reads: dict[str, Totals] = defaultdict(Totals)  # a failed tile's parameters mean nothing
        self._lanes: dict[tuple[str, str], Totals] = defaultdict(Totals)
        self._tiles: list[TileRow] = []
        self._bad_cycles: list[BadCycle] = []
        self._faults: list[TileFault] = []
        self._has_only_spots = True
        self._notes: Counter[str] = Counter()

    def add(self, tile: TileSurvey, notes: Sequence[str]) -> None:
        row = tile.row
        for label, totals in tile.reads.items():
            self._reads[label].add(totals)
            if label not in row.failed_reads:
                self._sound_reads[label].add(totals)
        counts = {"tiles": 1, "clusters": row.clusters} | ({} if row.cells is None else {"cells": row.cells})
        self._lanes[row.identity.lane, row.identity.well].add(tile.summary | counts)
        self._tiles.append(row)
        self._bad_cycles += tile.bad_cycles
        self._faults += tile.faults
        self._has_only_spots &= tile.has_spots
        self._notes.update(notes)

    def run(self, specimen: Specimen) -> Run:
        layout, whole = self._layout, Totals.of(self._reads.values())
        bad_cycles = sorted(self._bad_cycles + self._faint_bad_cycles(), key=lambda bad: bad.cycle)
        flagged = sorted({bad.cycle for bad in bad_cycles}.union(*(tile.flagged_cycles for tile in self._tiles)))
        cycles = np.arange(1, sum(layout.cycles.values()) + 1)
        return Run(
            flagged_cycles=flagged,
            bad_cycles=bad_cycles,
            faults=self._faults,
            unit="spot" if self._has_only_spots else "cluster",
            models=sorted({tile.model for tile in self._tiles}),
            tiles_without_positions=sum(not tile.has_positions for tile in self._tiles),
            caller_notes=dict(self._notes),
            sample=_group(Totals.of(self._lanes.values())),
            lanes=[_group(totals, lane, well) for (lane, well), totals in self._lanes.items()],
            reads=[self._read(label) for label in layout.cycles],
            tiles=self._tiles,
            cycles=CycleTable(
                cycle=cycles,
                read=[label for label, count in layout.cycles.items() for _ in range(count)],
                quality=layout.joined({label: quality_by_cycle(totals) for label, totals in self._reads.items()}),
                flagged=np.isin(cycles, flagged),
            ),
            read_metrics={
                name.removesuffix("_histogram"): _distribution(counts)
                for name, counts in whole.items()
                if name.endswith("_histogram")
            },
            model=FittedModel(self._curves(), specimen.crosstalk, specimen.tile),
        )

    def _faint_bad_cycles(self) -> list[BadCycle]:
        """Those that show only when the tiles, each too small to tell, are taken together."""
        known = {cycle for tile in self._tiles for cycle in tile.flagged_cycles}
        found = [
            describe_bad_cycle(self._layout, label, totals, suspect)
            for label, totals in self._sound_reads.items()
            for suspect in (find_bad_cycles(totals) if self._layout.is_uniform else [])
        ]
        return [bad for bad in found if bad.cycle not in known]

    def _modelled(self, label: str) -> Totals:
        return self._sound_reads.get(label, self._reads[label])

    def _read(self, label: str) -> ReadRow:
        totals = self._modelled(label)

        def rate(name: str) -> Any:
            """A rate is the mean over the cycles so far, so the later its cycle, the better it is known."""
            curve = model_curve(totals, name)
            return None if curve is None else median(curve[len(curve) // 2 :], 0)

        return ReadRow(
            read=label,
            first_cycle=self._layout.first[label],
            cycles=self._layout.cycles[label],
            quality=quality(over_cycles(self._reads[label])),
            has_failed=label not in self._sound_reads,
            has_low_diversity=has_low_diversity(totals),
            lag=rate("lag_by_cycle"),
            lead=rate("lead_by_cycle"),
            build_up=rate("build_up"),
            signal_loss=-np.expm1(signal_trend(totals)[1]),
        )

    def _curves(self) -> dict[str, np.ndarray]:
        reads = {label: self._modelled(label) for label in self._layout.cycles}
        curves = {
            name: self._layout.along({label: model_curve(totals, name) for label, totals in reads.items()})
            for name in MODEL_CURVES
            if any(name in totals for totals in reads.values())
        }
        for name, count in _LIGHT_CURVES.items():
            curves[name] = self._layout.along({label: ratio(x[name], x[count]) for label, x in reads.items()})
        return curves


def _group(totals: Totals, lane: str | None = None, well: str | None = None) -> Group:
    tiles, clusters = int(totals["tiles"]), int(totals["clusters"])
    cells = int(totals["cells"]) if "cells" in totals else None
    return Group(lane=lane, well=well, tiles=tiles, clusters=clusters, cells=cells, quality=quality(totals))


def _distribution(counts: np.ndarray) -> Distribution:
    percentiles = {str(percent): quantile(counts, percent / 100) for percent in (1, 5, 25, 50, 75, 95, 99)}
    return Distribution(
        percentiles, BIN_EDGES[::_MERGED_BINS], counts.reshape(-1, _MERGED_BINS).sum(axis=1).astype(int)
    )
