"""The faults that were found in each tile, in plain words. Slight ones are notes, and the rest problems."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from seqodds.qc.faults import WHOLE_CYCLE
from seqodds.qc.problems import Problem, in_tiles
from seqodds.qc.records import Run, TileFault
from seqodds.qc.wording import percent

# Every run has a little of these, so they are a problem only from this size on.
_LEAST_SIZE = {"junk": 0.1, "dropouts": 0.02, "saturation": 0.02}
_LEAST_SHARE = {"misfit_clusters": 0.1, "uneven_lag": 0.02, "scattered_slips": 0.02}
_ALLOWED_FOR = "The calls and their qualities allow for it."
_NOT_BY_CYCLE = ("illegible",)  # tiles differ in where it starts


class _Words(NamedTuple):
    title: str
    finding: str  # follows "In TILE, "
    cause: str | None = None


def fault_problems(run: Run) -> Iterator[Problem]:
    for faults in _grouped(run):
        worst, tiles = faults[0], sorted({fault.tile for fault in faults})
        if not _is_slight(worst) and (words := _words(worst, run.unit)):
            detail = f"In {run.tiles[worst.tile].name}, {words.finding}"
            cycles, bases = [worst.cycle] if worst.cycle else [], [worst.bases] if worst.bases else []
            yield Problem(
                worst.kind, words.title + in_tiles(run, tiles), detail, words.cause, False, cycles, tiles, bases
            )


def fault_notes(run: Run) -> Iterator[str]:
    for worst, *_ in _grouped(run):
        if _is_slight(worst) and (words := _words(worst, run.unit)):
            yield f"In {run.tiles[worst.tile].name}, {words.finding}"


def _grouped(run: Run) -> list[list[TileFault]]:
    """The same fault in several tiles, the worst first."""
    bad_cycles = {(bad.tile, bad.cycle) for bad in run.bad_cycles}
    groups = defaultdict(list)
    for fault in run.faults:
        if fault.kind != "misfit" or (fault.tile, fault.cycle) not in bad_cycles:  # a bad cycle says more
            groups[fault.kind, None if fault.kind in _NOT_BY_CYCLE else fault.cycle, fault.bases].append(fault)
    return [sorted(faults, key=lambda fault: -fault.size * fault.share) for faults in groups.values()]


def _is_slight(fault: TileFault) -> bool:
    return fault.size < _LEAST_SIZE.get(fault.kind, 0) or fault.share < _LEAST_SHARE.get(fault.kind, 0)


def _words(fault: TileFault, unit: str) -> _Words | None:
    """None for a kind of fault from a later release."""
    size, share, cycle = percent(fault.size), percent(fault.share), fault.cycle or 0
    where = f" over {fault.region}" if fault.region else ""
    part = ", in part of the tile" if fault.region else ""
    local = "a bubble that kept reagent from that part." if fault.region else None
    match fault.kind:
        case "lag_jump" if fault.size >= WHOLE_CYCLE:
            return _Words(
                f"Cycle {cycle} repeats cycle {cycle - 1}{part}",
                f"{size} of the strands did not move on in cycle {cycle}{where}. {_ALLOWED_FOR}",
                local or "an image that was taken twice, or a cycle whose chemistry did not run.",
            )
        case "repeated_cycle":
            return _Words(
                f"Cycle {cycle} repeats cycle {cycle - 1}",
                f"{size} of the {unit}s show the same dye in both cycles. Do not trust the reads from there on.",
                "an image that was taken or listed twice, or a cycle whose chemistry did not run.",
            )
        case "lag_jump":
            return _Words(
                f"Strands stalled in cycle {cycle}{part}",
                f"{size} of the strands fell a base behind in cycle {cycle}{where}. {_ALLOWED_FOR}",
                local or "incomplete cleavage or incorporation in that cycle.",
            )
        case "lead_jump":
            return _Words(
                f"Strands ran ahead in cycle {cycle}{part}",
                f"{size} of the strands ran a base ahead in cycle {cycle}{where}. {_ALLOWED_FOR}",
                "a cycle that was not imaged."
                if fault.size >= WHOLE_CYCLE
                else "nucleotides without their terminator.",
            )
        case "motif_lag":
            return _Words(
                f"Strands stall after {fault.bases}",
                f"{size} of the strands fall a base behind after each {fault.bases}. {_ALLOWED_FOR}",
                "a sequence that the polymerase finds hard.",
            )
        case "uneven_lag":
            finding = f"{share} of the {unit}s lose a further {size} of their strands in each cycle. {_ALLOWED_FOR}"
            return _Words(f"Some {unit}s fall out of step far faster than the rest", finding)
        case "scattered_slips":
            return _Words(
                f"Single {unit}s slip suddenly",
                f"in {share} of the {unit}s, about {size} of the strands slip by a base at once, each {unit} in a cycle"
                " of its own. The qualities allow for it, except where most strands slip.",
            )
        case "channel_step":
            change = f"{fault.size:.1f} times brighter" if fault.size > 1 else f"{1 / fault.size:.1f} times dimmer"
            return _Words(
                f"Channel {fault.bases} changes abruptly at cycle {cycle}",
                f"from cycle {cycle} on, channel {fault.bases} is {change} beside the others. {_ALLOWED_FOR}",
                "a change of exposure, light source or dye between two cycles.",
            )
        case "illegible":
            return _Words(f"Reads are illegible from cycle {cycle}", f"calls from there on have {size} expected error.")
        case "misfit":
            finding = f"its noise is {fault.size:.1f} times that of other cycles, and its qualities are lower to match."
            return _Words(f"The model fits cycle {cycle} badly", finding)
        case "misfit_clusters":
            finding = f"stretches of {share} of the reads fit the model badly, and their qualities are lower to match."
            return _Words(f"The model fits many {unit}s badly", finding)
        case "junk":
            return _Words(
                f"Many {unit}s hold no template",
                f"{size} of the {unit}s show no sequence, so their calls have the lowest quality.",
                f"debris or noise that was taken for {unit}s.",
            )
        case "unused_dye":
            return _Words(
                f"No {unit} shows {fault.bases}",
                f"{fault.bases} makes up {size} of the calls.",
                "a dead channel, unless the library has no such base.",
            )
        case "dropouts":
            finding = f"{size} of the bases are far dimmer than the rest of their read. {_ALLOWED_FOR}"
            return _Words(f"{unit.capitalize()}s are often dim in single cycles", finding)
        case "saturation":
            finding = f"{size} of the bases stand at the camera's limit. {_ALLOWED_FOR}"
            return _Words("The images are saturated", finding, "too long an exposure.")
        case "published_model":
            return _Words(
                "The published model is failing",
                f"it contradicts {size} of the full model's confident calls. Call the bases with the full model.",
            )
    return None
