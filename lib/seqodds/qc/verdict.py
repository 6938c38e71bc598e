"""From a run's numbers to its problems, in plain words. docs/qc-method.md gives each rule."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seqodds.calls.fastq_records import is_index
from seqodds.calls.records import NO_POSITIONS_NOTE
from seqodds.io.letters import BASES
from seqodds.qc.control_problems import control_notes, control_problems
from seqodds.qc.fault_problems import fault_notes, fault_problems
from seqodds.qc.problems import Problem, in_tiles, tile_names
from seqodds.qc.records import BadCycle, ReadRow, Run, Symptom
from seqodds.qc.totals import median
from seqodds.qc.wording import channel_names, counted, cycle_list, listed, percent, runs, significant

_CAUSES: dict[Symptom, str | None] = {
    "missing": "an image that was lost, or could not be aligned with the others.",
    "dim_channel": "one channel's exposure, filter or light source, or a poor batch of its dye.",
    "dim": "lost focus, weak illumination, or a reagent that did not arrive.",
    "partly_dim": None,  # unless the dim ones lie together
    "noisy": "a blurred or misaligned image, or stray light.",
    "uncertain": None,
}
_CAUSE_OF_A_PATCH = "a bubble, debris or lost focus over part of the image."
Status = Literal["pass", "warn", "fail"]

_FAILED_SHARE = 0.25  # of the tiles, at which the whole run fails
_HIGH_ERROR = 0.1
_HIGH_PHASING = 0.03
_WORN = 0.3  # of the signal, lost to phasing and decay by the time that quality falls
_ALL_MISSING = 0.9  # past it, a cycle has no part left to stand out
_FAR_WORSE, _WORSE = 2.5, 1.5  # times the error of the other tiles, or of the first cycles
_LEAST_EXCESS = 0.01  # of error, below which a worse tile does no harm
_BUILD_UP, _BUILD_UP_EXCESS = 0.02, 0.008  # a dye's rate, or that over the others': past what phasing can mimic
_BUILT_UP = 0.05  # of the signal by the last cycle, from which it biases a plain caller
_MANY_MISSING = 0.05  # five times what real tiles lack
_RAREST_BASE, _COMMONEST_BASE = 0.01, 0.7  # beyond any genome's composition


@dataclass(frozen=True)
class Verdict:
    status: Status
    summary: str
    problems: list[Problem]  # the fatal ones first
    notes: list[str]


def verdict_on(run: Run) -> Verdict:
    rules = (
        _failed_tiles,
        control_problems,
        _bad_cycles,
        fault_problems,
        _poor_tiles,
        _poor_regions,
        _chemistry,
        _missing,
        _composition,
    )
    problems = sorted((problem for rule in rules for problem in rule(run)), key=lambda each: not each.is_fatal)
    if any(problem.kind in ("late_decline", "high_error") for problem in problems):  # which say more of the same
        problems = [problem for problem in problems if problem.kind != "illegible"]
    status: Status = "pass" if not problems else "fail" if problems[0].is_fatal else "warn"
    sample, quality = run.sample, run.sample.quality
    opening = {"pass": "No problem was found.", "warn": "Usable, with {}.", "fail": "Failed: do not use as it is."}
    cells = "" if sample.cells is None else f"{counted(sample.cells, 'cell')} and "
    summary = (
        f"{opening[status].format(counted(len(problems), 'problem'))} {counted(sample.clusters, run.unit)} in {cells}"
        f"{counted(sample.tiles, 'tile')} gave {counted(int(quality.bases), 'base')}; "
        f"{percent(quality.percent_q30 / 100)} are Q30 or better, and {percent(quality.expected_error)} are "
        "expected to be wrong before any filtering."
    )
    return Verdict(status, summary, problems, list(_notes(run)))


def _failed_tiles(run: Run) -> Iterator[Problem]:
    tiles = run.tiles
    failed = [place for place, tile in enumerate(tiles) if tile.failed_reads]
    if not failed:
        return
    labels = sorted({label for place in failed for label in tiles[place].failed_reads})
    part = f" in read {listed(labels)}" if len(labels) < len(run.reads) else ""
    qualities = [tiles[place].quality for place in failed]
    error, snr = (
        median(np.array(values))
        for values in zip(*((each.expected_error, each.snr) for each in qualities), strict=True)
    )
    yield Problem(
        "failed_tile",
        ("The tile" if len(tiles) == 1 else f"{len(failed):,} of {len(tiles):,} tiles") + f" failed{part}",
        f"Calls are guesswork from the first cycles in {tile_names(run, failed)}: "
        f"{percent(float(error))} expected error, at a median SNR of {significant(float(snr))}.",
        is_fatal=len(failed) >= _FAILED_SHARE * len(tiles),
        tiles=failed,
    )


def _bad_cycles(run: Run) -> Iterator[Problem]:
    """One problem for each run of adjacent cycles that mostly share a symptom."""
    by_cycle: dict[int, list[BadCycle]] = {}
    for bad in run.bad_cycles:
        by_cycle.setdefault(bad.cycle, []).append(bad)
    usual = {cycle: Counter(bad.symptom for bad in found).most_common(1)[0][0] for cycle, found in by_cycle.items()}
    groups = sorted((cycles, kind) for kind in _CAUSES for cycles in runs([t for t in usual if usual[t] == kind]))
    for cycles, symptom in groups:
        found = [bad for cycle in cycles for bad in by_cycle[cycle]]
        found.sort(key=lambda bad: (bad.symptom != symptom, -np.nan_to_num(bad.expected_error) - bad.missing))
        tiles = sorted({bad.tile for bad in found if bad.tile is not None})
        title = f"{cycle_list(cycles).capitalize()} {'are' if cycles[1:] else 'is'} "
        title += "missing" if symptom == "missing" else "bad"
        detail = " ".join(_describe(run, bad, len(cycles) > 1) for bad in found[:2])
        detail += f" These are the worst of {len(found):,} cases." * (len(found) > 2)
        is_patch = symptom in ("partly_dim", "uncertain") and any(bad.region for bad in found[:2])
        cause = _CAUSE_OF_A_PATCH if is_patch else _CAUSES[symptom]
        yield Problem("bad_cycle", title + in_tiles(run, tiles), detail, cause, cycles=cycles, tiles=tiles)


def _describe(run: Run, bad: BadCycle, names_cycle: bool) -> str:
    tile = None if bad.tile is None else run.tiles[bad.tile]
    where = (tile.name if tile else "the tiles taken together") + f", cycle {bad.cycle}" * names_cycle
    if bad.symptom == "missing":
        what = f"{percent(bad.missing)} of {run.unit}s have no measurement"
    else:
        what = f"expected error is {percent(bad.expected_error)} against {percent(bad.usual_error)} nearby"
        if bad.channel:
            what += f", and channel {bad.channel} is far dimmer than the others"
        elif bad.symptom == "dim" and not bad.region:
            what += f", with {percent(bad.relative_signal)} of the usual signal"
    if bad.region:
        what += f"; the fault covers {bad.region}"
        return f"In {where}, {what}."
    if bad.symptom == "partly_dim":
        what += f"; some {run.unit}s are far dimmer than in their other cycles"
    if tile and tile.has_positions and bad.missing < _ALL_MISSING:
        what += "; no one part of the tile stands out"
    return f"In {where}, {what}."


def _poor_tiles(run: Run) -> Iterator[Problem]:
    tiles = {place: tile for place, tile in enumerate(run.tiles) if not tile.failed_reads}
    if len(tiles) < 3:
        return
    usual = float(median(np.array([tile.quality.expected_error for tile in tiles.values()])))
    # A few hopeless clusters hold most errors, so a small tile can stray far by chance.
    poor = [
        place
        for place, tile in tiles.items()
        if tile.quality.expected_error
        > max(_FAR_WORSE * usual, usual + _LEAST_EXCESS + 5 * np.sqrt(0.5 * usual / tile.clusters))
    ]
    if poor:
        poor.sort(key=lambda place: -tiles[place].quality.expected_error)
        yield Problem(
            "poor_tile",
            f"{counted(len(poor), 'tile')} {'are' if poor[1:] else 'is'} far worse than the rest",
            f"Expected error reaches {percent(tiles[poor[0]].quality.expected_error)} in {tile_names(run, poor)}, "
            f"against {percent(usual)} in the median tile.",
            tiles=poor,
        )


def _poor_regions(run: Run) -> Iterator[Problem]:
    tiles = run.tiles
    if patchy := [place for place, tile in enumerate(tiles) if tile.poor_region]:
        yield Problem(
            "poor_region",
            f"Part of {counted(len(patchy), 'tile')} is poor throughout",
            " ".join(f"In {tiles[place].name}: {tiles[place].poor_region}." for place in patchy[:2]),
            "debris, a lasting bubble, or uneven focus or illumination.",
            tiles=patchy,
        )


def _chemistry(run: Run) -> Iterator[Problem]:
    for read in run.reads:
        if read.has_failed:
            continue
        where = f" in read {read.read}" if len(run.reads) > 1 else ""
        yield from _build_up(read, where)
        phasing = (read.lag or 0) + (read.lead or 0)
        if phasing >= _HIGH_PHASING and read.cycles >= 8:
            yield Problem(
                "phasing",
                f"Strands fall out of step quickly{where}",
                f"In each cycle {percent(read.lag)} fall behind and {percent(read.lead)} run ahead.",
                "old reagents, the wrong temperature, or incomplete washing.",
            )
        yield from _high_error(run, read, where, phasing)


def _build_up(read: ReadRow, where: str) -> Iterator[Problem]:
    rates = read.build_up
    if rates is None or read.has_low_diversity:
        return
    rates = rates[np.isfinite(rates)]
    final = rates * (read.cycles - 1) / 4  # a dye is used in one cycle of four
    others = np.array([np.median(np.delete(rates, dye)) for dye in range(len(rates))]).clip(0)
    sticky = np.flatnonzero(((rates - others >= _BUILD_UP_EXCESS) | (rates >= _BUILD_UP)) & (final >= _BUILT_UP))
    if sticky.size:
        dyes = ["channel " * (len(rates) != len(BASES)) + channel_names(len(rates))[dye] for dye in sticky]
        yield Problem(
            "build_up",
            f"{listed(dyes)} build-up{where}",
            f"Of the {listed(dyes)} dye, {listed([percent(rate) for rate in rates[sticky]])} stays behind in "
            f"each cycle, so that by the last its background is about {final[sticky].max():.0%} of the signal. "
            f"The full model allows for this; a caller that does not will call too many {listed(dyes)}s late in reads.",
            "dye that is not fully cleaved or washed away.",
            bases=dyes,
        )


def _high_error(run: Run, read: ReadRow, where: str, phasing: float) -> Iterator[Problem]:
    table = run.cycles
    is_sound = (np.array(table.read) == read.read) & ~table.flagged
    cycles = table.cycle[is_sound]
    sound = [tile.error_by_cycle[is_sound] for tile in run.tiles if read.read not in tile.failed_reads]
    errors = median(np.array(sound), axis=0)
    if not errors.size:
        return
    start, end = float(median(errors[:5])), float(median(errors[-5:]))
    if end >= max(_WORSE * _HIGH_ERROR, _FAR_WORSE * start):
        late = cycles[np.flatnonzero(errors < max(_HIGH_ERROR, _WORSE * start))[-1] + 1 :].tolist() or [int(cycles[-1])]
        is_worn = (phasing + max(np.nan_to_num(read.signal_loss), 0)) * late[0] >= _WORN
        loss = f", and the signal falls by {percent(read.signal_loss)}" if read.signal_loss > 0 else ""
        yield Problem(
            "late_decline",
            f"Quality falls away from cycle {late[0]}{where}",
            f"Expected error rises from {percent(start)} at the start to {percent(end)} at the end. In each cycle "
            f"{percent(phasing)} of strands slip{loss}. The FASTQ export trims such ends.",
            "a read longer than this chemistry can sustain." if is_worn else None,
            cycles=late,
        )
    elif (middle := float(median(errors))) >= _HIGH_ERROR:
        yield Problem(
            "high_error",
            f"Errors are frequent throughout{where}",
            f"The usual cycle has {percent(middle)} expected error, and the median SNR is "
            f"{significant(read.quality.snr)}.",
        )


def _missing(run: Run) -> Iterator[Problem]:
    share = float(median(run.cycles.quality.percent_missing)) / 100
    if share >= _MANY_MISSING and not all(tile.failed_reads for tile in run.tiles):
        yield Problem(
            "missing",
            "Many measurements are missing",
            f"In the usual cycle {percent(share)} of {run.unit}s have none, and are called N.",
        )


def _composition(run: Run) -> Iterator[Problem]:
    sample = run.sample
    shares = {base: part / 100 for base, part in zip(BASES, sample.quality.composition, strict=True)}
    unused = {fault.bases for fault in run.faults if fault.kind == "unused_dye"}
    odd = {
        base: share
        for base, share in shares.items()
        if not _RAREST_BASE <= share <= _COMMONEST_BASE and base not in unused
    }
    if odd and sample.quality.bases >= 100 and len(run.cycles.cycle) >= 8:
        yield Problem(
            "composition",
            "The calls are lopsided",
            listed([f"{base} makes up {percent(share)}" for base, share in odd.items()]) + " of them.",
            "a dead or saturated channel, unless the library is really like this.",
            bases=list(odd),
        )


def _notes(run: Run) -> Iterator[str]:
    tiles = run.tiles

    def which(count: int) -> str:
        return "" if count == len(tiles) else f" for {count:,} of {len(tiles):,} tiles"

    if unplaced := run.tiles_without_positions:
        yield (
            f"{run.unit.capitalize()} positions were missing{which(unplaced)}, so light from neighbours was not "
            "modelled, and faults cannot be placed within a tile. Calls are better when they are given."
        )
    else:
        yield f"{run.unit.capitalize()} positions were present."
    yield from fault_notes(run)
    for note, count in run.caller_notes.items():
        if note != NO_POSITIONS_NOTE:
            yield f"The caller noted{which(count)}: {note}."
    if any(read.has_low_diversity and not is_index(read.read) for read in run.reads):
        yield (
            f"Most {run.unit}s have the same base in each cycle, as in an amplicon. Only severe faults of a cycle can "
            "then be told from the sequence's own effects, and dye build-up cannot."
        )
    if len(run.models) > 1:
        yield "The tiles were called by different models, whose SNR and entropy are on different scales."
    yield from control_notes(run)
