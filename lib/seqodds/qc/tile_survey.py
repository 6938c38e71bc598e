"""Everything that one tile says by itself."""

from dataclasses import dataclass

import numpy as np

from seqodds.calls.fastq_records import read_labels
from seqodds.calls.quality import NO_CALL_ERROR, entropies
from seqodds.calls.records import Fault, ReadCalls, TileCalls
from seqodds.io.letters import NO_CALL
from seqodds.qc.bad_cycles import Suspect, find_bad_cycles
from seqodds.qc.faults import read_faults
from seqodds.qc.layout import Layout
from seqodds.qc.light import Light
from seqodds.qc.records import BadCycle, TileFault, TileRow
from seqodds.qc.regions import Grid, Region
from seqodds.qc.tally import over_cycles, quality, tally_read
from seqodds.qc.totals import Totals, median, ratio
from seqodds.qc.wording import channel_names

SLIPS = ("lag_jump", "lead_jump", "repeated_cycle")  # faults that flag their cycle

_FAILED_ERROR = 0.25
_PATCH_ERROR = 0.05  # over that of the rest of the tile


@dataclass
class TileSurvey:
    reads: dict[str, Totals]  # by label: 1, I1, 2
    summary: Totals
    errors: np.ndarray  # (clusters,) expected error over all reads
    grid: Grid | None
    row: TileRow
    bad_cycles: list[BadCycle]
    faults: list[TileFault]
    has_spots: bool


def survey_tile(tile: TileCalls, name: str, place: int, layout: Layout, threads: int | None) -> TileSurvey:
    """`place` is the tile's among those of the run, from 0."""
    grid = Grid.over(tile.positions)
    reads, errors, failed, bad_cycles, faults = {}, [], [], [], []
    for number, label in enumerate(read_labels([read.is_index for read in tile.reads])):
        read = tile.reads[number]
        totals, read_errors = tally_read(read, threads)
        light = Light.of(tile, number)
        totals.add(light.tally())
        reads[label] = totals
        errors.append(read_errors)
        if _has_failed(totals):
            failed.append(label)
            continue
        found = read_faults(read, light, totals)
        faults += [_placed(fault, place, label, layout, grid) for fault in found]
        slips = {fault.cycle for fault in found if fault.kind in SLIPS}
        for bad in find_bad_cycles(totals):
            if bad.symptom == "uncertain" and bad.cycle + 1 in slips:
                continue
            region = grid.high_region(_excess(read, bad)) if grid else None
            bad_cycles.append(describe_bad_cycle(layout, label, totals, bad, place, region))
    summary = Totals.of(map(over_cycles, reads.values()))
    overall = np.average(errors, axis=0, weights=[read.cycles for read in tile.reads])
    is_placed = any(fault.region for fault in faults)
    patch = (
        None if failed or bad_cycles or is_placed or not grid else grid.high_region(overall, least_rise=_PATCH_ERROR)
    )
    row = TileRow(
        name=name,
        identity=tile.identity,
        model=tile.model,
        has_positions=grid is not None,
        clusters=tile.clusters,
        cells=_count_cells(tile),
        quality=quality(summary),
        failed_reads=failed,
        poor_region=patch,
        flagged_cycles=sorted(
            {bad.cycle for bad in bad_cycles} | {x.cycle for x in faults if x.cycle and x.kind in SLIPS}
        ),
        error_by_cycle=layout.along({label: ratio(read["errors"], read["called"]) for label, read in reads.items()}),
    )
    return TileSurvey(reads, summary, overall, grid, row, bad_cycles, faults, "spot" in tile.annotations)


def _count_cells(tile: TileCalls) -> int | None:
    cells = tile.annotations.get("cell")
    return None if cells is None else len(set(np.unique(cells).astype(str)) - {"0", ""})


def _placed(fault: Fault, tile: int, label: str, layout: Layout, grid: Grid | None) -> TileFault:
    return TileFault(
        kind=fault.kind,
        tile=tile,
        read=label,
        cycle=fault.cycle and layout.first[label] + fault.cycle - 1,
        size=fault.size,
        share=fault.share,
        region=grid.region(np.reshape(fault.region, (2, 2)).mean(axis=0), fault.share)
        if grid and fault.region
        else None,
        bases=fault.bases,
    )


def describe_bad_cycle(
    layout: Layout, label: str, totals: Totals, bad: Suspect, tile: int | None = None, region: Region | None = None
) -> BadCycle:
    def here_and_usual(top: str, bottom: str) -> tuple[float, float]:
        values = ratio(totals[top], totals[bottom])
        return float(values[bad.cycle]), float(median(values[bad.neighbours])) if bad.neighbours else np.nan

    error, usual_error = here_and_usual("errors", "called")
    return BadCycle(
        cycle=layout.first[label] + bad.cycle,
        tile=tile,
        read=label,
        cycle_in_read=bad.cycle + 1,
        symptom=bad.symptom,
        expected_error=error,
        usual_error=usual_error,
        missing=1 - here_and_usual("called", "reads")[0],
        relative_signal=float(ratio(*here_and_usual("level", "sampled"))),
        channel=None if bad.channel is None else channel_names(totals["signal"].shape[1])[bad.channel],
        region=region,
    )


def _has_failed(read: Totals) -> bool:
    """Most of the first half of the read is guesswork, or was not measured."""
    errors = ratio(read["errors"] + NO_CALL_ERROR * (read["reads"] - read["called"]), read["reads"])
    start = np.sort(errors[: max(len(errors) // 2, 4)])
    return bool(start[(len(start) - 1) // 3] > _FAILED_ERROR)


def _excess(read: ReadCalls, bad: Suspect) -> np.ndarray:
    """How much worse each cluster is in a bad cycle than in the sound ones beside it."""
    if bad.symptom == "missing":
        return (read.bases[:, bad.cycle] == NO_CALL).astype(np.float32)
    cycles = [bad.cycle, *bad.neighbours[:2]]
    entropy = np.where(read.bases[:, cycles] == NO_CALL, np.nan, entropies(read.odds[:, cycles]))
    return entropy[:, 0] - entropy[:, 1:].mean(axis=1)
