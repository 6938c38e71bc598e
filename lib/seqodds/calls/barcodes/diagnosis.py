"""When few reads match, look for a frame in which more would: other labels, the other strand, or an offset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, Sample
from seqodds.calls.barcodes.frame import Frame
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.odds import decode
from seqodds.io.letters import BASES

_SAMPLE_READS = 8000
_SUREST_READS = 1000  # of them are matched exactly in every frame; the best frames are then tried in full
_SHORTLIST = 4
_MOST_OFFSET = 30
_LEGIBLE = 0.7  # the mean probability of a cycle's calls, in the surest reads
_SPARE_CYCLES = 5  # beyond those that tell the barcodes apart: each quarters chance matches, but risks a miscall
_SIGNIFICANCE = 0.05  # over all the frames tried
_LEAST_GAIN = 1.5  # times as many reads must be assigned
_AS_GOOD = 0.98  # of the best frame's reads: of such frames, the one with fewest options is named

_LABELLINGS = np.array(list(permutations(range(len(BASES)))))


@dataclass(frozen=True)
class Remedy:
    frame: Frame
    assigned_share: float  # of a sample of the reads, in that frame
    replaced: Frame

    def __str__(self) -> str:
        frame = self.frame
        causes = {
            "the channels seem to be mislabelled": frame.bases != BASES,
            "the reads seem to show the other strand": frame.reverse_complement,
            f"the barcodes seem to start at cycle {frame.offset + 1}": frame.offset > 0,
            f"the reads seem to start at base {1 - frame.offset} of the barcodes": frame.offset < 0,
        }
        found = [cause for cause, applies in causes.items() if applies]
        new, old = (" ".join(replace(each, first_cycles=None).options()) for each in (frame, self.replaced))
        change = f"give {new} in place of {old}" if new and old else f"give {new}" if new else f"leave out {old}"
        advice = f"{change} to assign about {self.assigned_share:.0%} of the reads"
        return f"{advice}: {', and '.join(found)}" if found else advice


def find_remedy(reads: BarcodeReads, min_probability: float, threads: int | None = None) -> Remedy | None:
    sample = reads.sample_as_called(_SAMPLE_READS)
    if not len(sample.odds):
        return None
    scored = sorted(_scored_frames(reads, sample.odds), key=lambda each: (each[0], len(each[1].options())))
    limit = np.log(_SIGNIFICANCE / max(len(scored) * len(_LABELLINGS), 1))
    frames = [frame for log_p, frame in scored if log_p < limit and frame != reads.frame][:_SHORTLIST]
    if not frames:
        return None

    def assigned_share(frame: Frame) -> float:
        cycles = reads.cycles_in(frame)
        framed = Sample(frame.window(sample.odds, cycles), sample.numbers)
        assigner = Assigner(reads.library.codes(cycles, frame), framed, min_probability, threads, frame.first_cycles)
        return float(np.mean(assigner.assign(framed.odds, framed.numbers).barcode >= 0))

    remedies = [Remedy(frame, assigned_share(frame), reads.frame) for frame in frames]
    most = max(remedy.assigned_share for remedy in remedies)
    if most <= _LEAST_GAIN * assigned_share(reads.frame):
        return None
    good = [remedy for remedy in remedies if remedy.assigned_share >= _AS_GOOD * most]
    return min(good, key=lambda remedy: len(remedy.frame.options()))


def _scored_frames(reads: BarcodeReads, odds: np.ndarray) -> Iterator[tuple[float, Frame]]:
    """For each strand and offset, the best labelling of the channels, with the log p-value of its exact matches."""
    sureness = decode(odds).max(axis=2)
    surest = np.argsort(-np.log(sureness).sum(axis=1), kind="stable")[: min(_SUREST_READS, len(odds) // 2 + 10)]
    calls, is_legible = odds[surest].argmin(axis=2), sureness[surest].mean(axis=0) > _LEGIBLE
    width = int(np.log(len(reads.library)) / np.log(4)) + 1 + _SPARE_CYCLES
    for reverse_complement, offset in product((False, True), range(-_MOST_OFFSET, _MOST_OFFSET + 1)):
        frame = replace(reads.frame, reverse_complement=reverse_complement, offset=offset)
        if (cycles := reads.cycles_in(frame)) <= (frame.first_cycles or 0):
            continue
        used = np.flatnonzero(is_legible[frame.skipped_cycles :][:cycles])[:width]
        if 4 ** len(used) <= len(reads.library):
            continue
        codes = reads.library.codes(used[-1] + 1, frame)[:, used]
        used, codes = (part[..., (codes != ANY_BASE).mean(axis=0) > 0.5] for part in (used, codes))
        log_p = _log_p_of_matches(calls[:, frame.skipped_cycles + used], codes[(codes != ANY_BASE).all(axis=1)])
        yield float(log_p.min()), replace(frame, bases="".join(BASES[base] for base in _LABELLINGS[log_p.argmin()]))


def _log_p_of_matches(calls: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(labellings,) Chernoff's bound on matching so many of the commonest sequences by chance.

    Each different sequence counts once, or one contaminant that happens to match would outvote the rest.
    """
    powers = 4 ** np.arange(calls.shape[1])
    listed = np.unique(codes @ powers)
    chance = len(listed) / 4 ** calls.shape[1]
    if not 0 < chance < 1:
        return np.zeros(len(_LABELLINGS))
    _, first, counts = np.unique(calls @ powers, return_index=True, return_counts=True)
    keys = _LABELLINGS[:, calls[first[np.argsort(-counts, kind="stable")]]] @ powers
    matched = np.cumsum(listed.take(np.searchsorted(listed, keys), mode="clip") == keys, axis=1)
    tried = np.arange(1, len(first) + 1)
    share = (matched / tried).clip(chance, 1 - 1e-12)
    return (-tried * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))).min(axis=1)
