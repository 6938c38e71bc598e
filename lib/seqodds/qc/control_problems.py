"""The problems that known sequence shows. docs/qc-method.md gives each rule."""

from collections.abc import Iterator

import numpy as np

from seqodds.qc.problems import Problem
from seqodds.qc.records import Run
from seqodds.qc.wording import counted, cycle_list, listed, percent, significant

_NOTABLE_SHARE = 0.005  # of the reads must show an unlisted sequence for the first page to name it
_NAMED_UNLISTED = 3
_CONFIDENT_ERROR = 0.01  # Q20
_TOLERATED_EXCESS = 3  # times the errors that were promised
_STANDARD_ERRORS = 3  # beyond that, so that a small count proves nothing
_LOW_RATE, _CLEAR_OF_CHANCE = 0.4, 0.1  # of the reads that match
_LEAST_SPIKE = 0.002  # the smallest share of a control that anyone adds to a library


def control_problems(run: Run) -> Iterator[Problem]:
    control = run.control
    if not control:
        return
    accuracy = control.accuracy
    rate, chance = accuracy.mapping_rate, accuracy.chance_rate
    if rate < _LOW_RATE or rate < chance + _CLEAR_OF_CHANCE or control.remedy:
        # A control spiked into another library maps rarely, but well above chance.
        is_chance = rate - chance <= _LEAST_SPIKE + _STANDARD_ERRORS * np.sqrt(chance / accuracy.chance_reads)
        cause = f"the wrong {control.kind}, or channels in the wrong order." if is_chance else None
        if control.remedy:
            cause = f"the reads and the library are lined up wrongly: {control.remedy}."
        yield Problem(
            "mapping",
            f"{'No more reads than by chance' if is_chance else 'Few reads'} match the {control.kind}",
            f"{percent(rate)} match, against {percent(chance)} by chance."
            + " That is expected if the control is only a part of the sample." * (not is_chance and not cause),
            cause,
            is_fatal=bool(is_chance),
        )
    confident = [row for row in accuracy.calibration if row.predicted_errors < _CONFIDENT_ERROR * row.bases]
    seen, bases = sum(row.errors for row in confident), sum(row.bases for row in confident)
    promised = sum(row.predicted_errors for row in confident)
    # The square root of a count has a standard error of a half.
    if np.sqrt(seen) > np.sqrt(_TOLERATED_EXCESS * promised) + _STANDARD_ERRORS / 2 and rate > 2 * chance:
        yield Problem(
            "overconfident",
            "Confident calls are wrong too often",
            f"Of {bases:,} calls of Q20 and up, {seen:,} differ from the {control.kind}, where their qualities promise "
            f"{significant(promised)}. Changes in the molecule itself, as from PCR, count too: no caller can see them.",
        )
    if accuracy.sites and (artefacts := accuracy.sites.kinds["cycle_dependent"]).count:
        site = artefacts.sites[0]
        yield Problem(
            "cycle_dependent_sites",
            f"{counted(artefacts.count, 'site')} could pass for a variant, but only in some cycles",
            f"The clearest is {site.record} position {site.position:,}, where {site.reference} is read as "
            f"{site.called} in {cycle_list(site.cycle_range)}.",
            "phasing or left-over dye that the caller has not removed, with the bases around the site.",
        )


def control_notes(run: Run) -> Iterator[str]:
    control = run.control
    if not control:
        return
    accuracy = control.accuracy
    if accuracy.sites and (variants := accuracy.sites.kinds["variant"].count):
        yield f"The sample really differs from the reference at {counted(variants, 'site')}, not counted as errors."
    unlisted = [
        f"{each.sequence} in {percent(each.reads / accuracy.reads)} of reads" + f" ({each.note})" * bool(each.note)
        for each in (control.unlisted or [])[:_NAMED_UNLISTED]
        if each.reads >= _NOTABLE_SHARE * accuracy.reads
    ]
    if unlisted and not control.remedy:
        yield f"Common, but not in the library: {listed(unlisted)}."
