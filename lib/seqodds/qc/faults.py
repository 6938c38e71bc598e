"""A read's faults: those that the caller stored, and two that the raw light shows whatever made the calls."""

from collections.abc import Iterator

import numpy as np

from seqodds.calls.records import Fault, ReadCalls
from seqodds.qc.light import Light
from seqodds.qc.tally import has_low_diversity
from seqodds.qc.totals import Totals, median, ratio
from seqodds.qc.wording import channel_names

WHOLE_CYCLE = 0.7  # of the strands: a stall of so many makes a cycle look like the one before

_FEWEST_CLUSTERS = 30  # behind any comparison of two cycles
_REPEATED_AGREEMENT = 0.6  # Cohen's kappa of the brightest channels of adjacent cycles
_USUAL_AGREEMENT = 0.3  # above it, heavy lag makes all cycles look alike
_FEWEST_SEQUENCES = 30  # fewer, as in an index read, may all happen to repeat a base
_TELLING_CYCLES = 8  # enough to count them by
_STEP = 2.0  # the factor by which a channel must change beside the others
_STEP_CYCLES = 3  # on each side


def read_faults(read: ReadCalls, light: Light, totals: Totals) -> list[Fault]:
    stalled = {fault.cycle for fault in read.faults if fault.kind == "lag_jump"}
    found = [fault for fault in _repeated_cycles(light) if fault.cycle not in stalled]
    return [*read.faults, *found, *channel_steps(totals)]


def _repeated_cycles(light: Light) -> Iterator[Fault]:
    """Cycles in which nearly every cluster is brightest in the same channel as in the cycle before."""
    if len(light.unmixed) < 3:
        return
    is_measured = np.isfinite(light.unmixed).all(axis=1)
    centred = light.unmixed - median(light.unmixed)[..., None]
    scaled = np.nan_to_num(ratio(centred, median(np.abs(centred))[..., None]))
    brightest = scaled.argmax(axis=1)
    _, copies = np.unique(brightest[:_TELLING_CYCLES], axis=1, return_counts=True)
    if copies.sum() ** 2 < _FEWEST_SEQUENCES * np.sum(copies**2):
        return
    is_brightest = brightest[:, None] == np.arange(scaled.shape[1])[:, None]
    both = (is_measured[1:] & is_measured[:-1])[:, None]
    before, after, count = is_brightest[:-1] & both, is_brightest[1:] & both, both.sum(axis=(1, 2))
    same = ratio((before & after).sum(axis=(1, 2)), count)
    chance = ratio((before.sum(axis=2) * after.sum(axis=2)).sum(axis=1), count**2)
    kappa = ratio(same - chance, 1 - chance)
    for t in np.flatnonzero((count >= _FEWEST_CLUSTERS) & (kappa >= _REPEATED_AGREEMENT)):
        if median(np.delete(kappa, t)) < _USUAL_AGREEMENT:
            yield Fault("repeated_cycle", float(same[t]), cycle=int(t) + 2)


def channel_steps(totals: Totals) -> Iterator[Fault]:
    """A lasting change in one channel's signal beside the others', as when its exposure is changed."""
    if has_low_diversity(totals):
        return
    signal = ratio(totals["signal"], totals["lit"]) - ratio(totals["background"], totals["unlit"])
    is_known = (totals["lit"] >= _FEWEST_CLUSTERS / 2) & (signal > 0)
    logs = np.log(np.where(is_known, signal, np.nan))
    for channel, name in enumerate(channel_names(logs.shape[1])):
        relative = logs[:, channel] - median(np.delete(logs, channel, axis=1))
        jumps = np.diff(relative, prepend=np.nan)
        for t in (2 + np.flatnonzero(np.abs(jumps[2:-1]) >= np.log(_STEP))).tolist():
            before, after = relative[max(t - _STEP_CYCLES, 0) : t], relative[t : t + _STEP_CYCLES]
            # Every cycle after the step must lie beyond every cycle before it: one dim cycle is no step.
            lasting = np.min(np.sign(jumps[t]) * np.subtract.outer(after, before))
            if lasting >= np.log(_STEP) / 2:
                yield Fault("channel_step", float(np.exp(jumps[t])), cycle=t + 1, bases=name)
