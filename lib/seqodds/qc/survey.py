"""Gather tiles into the numbers of a run: by read, cycle, tile, lane and sample."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from seqodds.calls.fastq_records import read_labels
from seqodds.calls.reader import StoredTile, stored_tiles
from seqodds.errors import InputError
from seqodds.outputs import PathLike
from seqodds.qc.bad_cycles import find_bad_cycles
from seqodds.qc.light import signal_trend
from seqodds.qc.tally import MODEL_CURVES, has_low_diversity, model_curve, over_cycles, quality
from seqodds.qc.tile_survey import TileSurvey, describe_bad_cycle
from seqodds.qc.totals import BIN_EDGES, Numbers, Totals, median, quantile, ratio

_LIGHT_CURVES = {"signal": "lit", "background": "unlit"}


def filled_tiles(calls: Sequence[PathLike]) -> Iterator[StoredTile]:
    """A tile with no clusters has nothing to report on."""
    return (tile for tile in stored_tiles(calls) if tile.clusters)


class Layout:
    """The reads of a run. Cycles are counted from 1 through them all, each as long as its longest."""

    def __init__(self, calls: Sequence[PathLike]) -> None:
        self.cycles: dict[str, int] = {}
        seen = set()
        for tile in filled_tiles(calls):
            seen.add(tile.cycles)
            for label, cycles in zip(read_labels(tile.is_index), tile.cycles, strict=True):
                self.cycles[label] = max(self.cycles.get(label, 0), cycles)
        if not seen:
            raise InputError(f"{', '.join(map(str, calls))}: holds no clusters")
        self.is_uniform = len(seen) == 1
        self.first = dict(zip(self.cycles, accumulate(self.cycles.values(), initial=1), strict=False))

    def along(self, by_read: Mapping[str, np.ndarray | None], fill: float = np.nan) -> np.ndarray:
        """Join arrays that have a row for each cycle of a read."""
        given = {label: values for label, values in by_read.items() if values is not None}
        width = np.max([values.shape[1:] for values in given.values()], axis=0) if given else ()
        joined = np.full((sum(self.cycles.values()), *map(int, width)), fill)
        for label, values in given.items():
            joined[self.first[label] - 1 :][tuple(map(slice, values.shape))] = values
        return joined

    def columns(self, by_read: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
        names = next(iter(by_read.values()))
        return {
            name: self.along({label: read[name] for label, read in by_read.items()}, 0 if name == "bases" else np.nan)
            for name in names
        }


class Survey:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._reads: dict[str, Totals] = defaultdict(Totals)
        self._sound_reads: dict[str, Totals] = defaultdict(Totals)  # a failed tile's parameters mean nothing
        self._lanes: dict[tuple[str, str], Totals] = defaultdict(Totals)
        self._tiles: list[Numbers] = []
        self._bad_cycles: list[Numbers] = []
        self._notes: Counter[str] = Counter()

    def add(self, tile: TileSurvey, notes: Sequence[str]) -> None:
        numbers = tile.numbers
        for label, totals in tile.reads.items():
            self._reads[label].add(totals)
            if label not in numbers["failed_reads"]:
                self._sound_reads[label].add(totals)
        self._lanes[numbers["lane"], numbers["well"]].add(tile.summary | {"tiles": 1, "clusters": numbers["clusters"]})
        bad_cycles = [self._numbered(bad, len(self._tiles)) for bad in tile.bad_cycles]
        errors = {label: ratio(totals["errors"], totals["called"]) for label, totals in tile.reads.items()}
        flagged = [bad["cycle"] for bad in bad_cycles]
        self._tiles.append(numbers | {"flagged_cycles": flagged, "error_by_cycle": self._layout.along(errors)})
        self._bad_cycles += bad_cycles
        self._notes.update(notes)

    def numbers(self) -> Numbers:
        layout, whole = self._layout, Totals.of(self._reads.values())
        bad_cycles = sorted(self._bad_cycles + self._faint_bad_cycles(), key=lambda bad: bad["cycle"])
        flagged = sorted({bad["cycle"] for bad in bad_cycles})
        cycles = {
            "cycle": np.arange(1, sum(layout.cycles.values()) + 1),
            "read": [label for label, count in layout.cycles.items() for _ in range(count)],
            **layout.columns({label: quality(totals) for label, totals in self._reads.items()}),
        }
        return {
            "flagged_cycles": flagged,
            "bad_cycles": bad_cycles,
            "models": sorted({tile["model"] for tile in self._tiles}),
            "tiles_without_positions": sum(not tile["has_positions"] for tile in self._tiles),
            "caller_notes": dict(self._notes),
            "sample": _group(Totals.of(self._lanes.values())),
            "lanes": [{"lane": lane, "well": well, **_group(totals)} for (lane, well), totals in self._lanes.items()],
            "reads": [self._read(label) for label in layout.cycles],
            "tiles": self._tiles,
            "cycles": cycles | {"flagged": np.isin(np.asarray(cycles["cycle"]), flagged)},
            "read_metrics": {
                name.removesuffix("_histogram"): _distribution(counts)
                for name, counts in whole.items()
                if name.endswith("_histogram")
            },
            "model": self._curves(),
        }

    def _numbered(self, bad: Numbers, tile: int | None) -> Numbers:
        return {"cycle": self._layout.first[bad["read"]] + bad["cycle_in_read"] - 1, "tile": tile, **bad}

    def _faint_bad_cycles(self) -> list[Numbers]:
        """Those that show only when the tiles, each too small to tell, are taken together."""
        known = {bad["cycle"] for bad in self._bad_cycles}
        found = [
            self._numbered(describe_bad_cycle(label, totals, bad), None)
            for label, totals in self._sound_reads.items()
            for bad in (find_bad_cycles(totals) if self._layout.is_uniform else [])
        ]
        return [bad for bad in found if bad["cycle"] not in known]

    def _modelled(self, label: str) -> Totals:
        return self._sound_reads.get(label, self._reads[label])

    def _read(self, label: str) -> Numbers:
        totals, cycles = self._modelled(label), self._layout.cycles[label]
        numbers = {"read": label, "first_cycle": self._layout.first[label], "cycles": cycles}
        numbers |= quality(over_cycles(self._reads[label])) | {"has_failed": label not in self._sound_reads}
        numbers["has_low_diversity"] = has_low_diversity(totals)
        # A rate is the mean over the cycles so far, so the later its cycle, the better it is known.
        for name in ("lag_by_cycle", "lead_by_cycle", "build_up"):
            curve = model_curve(totals, name)
            numbers[name.removesuffix("_by_cycle")] = None if curve is None else median(curve[len(curve) // 2 :], 0)
        numbers["signal_loss"] = -np.expm1(signal_trend(totals)[1])
        return numbers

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


def _group(totals: Totals) -> Numbers:
    return {"tiles": int(totals["tiles"]), "clusters": int(totals["clusters"]), **quality(totals)}


def _distribution(counts: np.ndarray) -> Numbers:
    coarse = 5
    return {
        "percentiles": {str(percent): quantile(counts, percent / 100) for percent in (1, 5, 25, 50, 75, 95, 99)},
        "bin_edges": BIN_EDGES[::coarse],
        "reads": counts.reshape(-1, coarse).sum(axis=1).astype(int),
    }
