"""Calls against known sequence: how many map, where the errors are, and whether the qualities are true."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from seqodds.calls.quality import MAX_PHRED, phred
from seqodds.io.letters import BASES, NO_CALL
from seqodds.qc.records import Accuracy, CalibrationBin, ErrorsByCycle, RocCurve, Sites
from seqodds.qc.totals import Totals, histogram, ratio

if TYPE_CHECKING:
    from seqodds.calls.mapper import Placement

FALSE_POSITIVE_RATE = 0.1  # at which the paper compares the metrics
_CHANCE_SAMPLE = 512  # reads of each piece
_PHRED_BIN = 5
_ROC_POINTS = np.linspace(0, 1, 101)


class KnownSequence(Protocol):
    """Known sequence: a genome, or a library of barcodes."""

    def place(self, bases: np.ndarray, odds: np.ndarray, first: int | None = None) -> "Placement":
        """`first` is the place of the first read among all of the run's, if these are they."""
        ...


def tally_accuracy(
    control: KnownSequence,
    found: "Placement",
    bases: np.ndarray,
    odds: np.ndarray,
    errors: np.ndarray,
    metrics: Mapping[str, np.ndarray],
    is_variant: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """Mismatches at the sites marked in `is_variant` belong to the sample, and are not errors."""
    # Read backward, reads keep their composition and qualities, but match only by chance.
    chance = control.place(bases[:_CHANCE_SAMPLE, ::-1], odds[:_CHANCE_SAMPLE, ::-1])
    called, predicted = bases[found.placed], errors[found.placed]
    is_compared = (called != NO_CALL) & (found.expected < 4)
    if is_variant is not None and found.sites is not None:
        is_compared &= ~is_variant.take(found.sites)
    is_wrong = is_compared & (called != found.expected)
    scores = phred(predicted)
    counts = {
        "tried": np.array(len(bases)),
        "by_mismatches": np.bincount(found.mismatches[found.is_mapped], minlength=1),
        "exact": np.array(np.count_nonzero(found.mismatches == 0)),
        "chance_exact": np.array(np.count_nonzero(chance.mismatches == 0)),
        "chance_tried": np.array(len(chance.is_mapped)),
        "chance_by_mismatches": np.bincount(chance.mismatches[chance.is_mapped], minlength=1),
        "compared": is_compared.sum(axis=0),
        "wrong": is_wrong.sum(axis=0),
        "predicted": np.einsum("ij,ij->j", predicted, is_compared),
        "compared_by_score": np.bincount(scores[is_compared], minlength=MAX_PHRED + 1),
        "wrong_by_score": np.bincount(scores[is_wrong], minlength=MAX_PHRED + 1),
        "true_bases": np.array([np.count_nonzero(is_compared & (found.expected == base)) for base in range(4)]),
        "substitutions": np.bincount(found.expected[is_wrong] * 4 + called[is_wrong], minlength=16).reshape(4, 4),
    }
    for name, values in metrics.items():
        counts[f"roc {name}"] = np.stack([histogram(values[side]) for side in (~found.is_mapped, found.is_mapped)])
    return counts


def accuracy(totals: Totals, cycles: ErrorsByCycle, sites: Sites | None) -> Accuracy:
    rates = ratio(totals["substitutions"], totals["true_bases"][:, None])
    return Accuracy(
        reads=int(totals["tried"]),
        mapped=int(totals["by_mismatches"].sum()),
        mapping_rate=float(ratio(totals["by_mismatches"].sum(), totals["tried"])),
        chance_rate=float(ratio(totals["chance_by_mismatches"].sum(), totals["chance_tried"])),
        exact_rate=float(ratio(totals["exact"], totals["tried"])),
        exact_chance_rate=float(ratio(totals["chance_exact"], totals["chance_tried"])),
        chance_reads=int(totals["chance_tried"]),
        reads_by_mismatches=totals["by_mismatches"].astype(int),
        compared_bases=int(totals["compared"].sum()),
        errors=int(totals["wrong"].sum()),
        observed_error=float(ratio(totals["wrong"].sum(), totals["compared"].sum())),
        predicted_error=float(ratio(totals["predicted"].sum(), totals["compared"].sum())),
        calibration=_calibration(totals["compared_by_score"], totals["wrong_by_score"]),
        substitutions={f"{BASES[a]}>{BASES[b]}": rates[a, b] for a, b in np.argwhere(~np.eye(4, dtype=bool))},
        roc={
            name.removeprefix("roc "): _roc(counts[:, ::-1] if name == "roc snr" else counts)
            for name, counts in totals.items()
            if name.startswith("roc ") and counts.sum(axis=1).all()
        },
        cycles=cycles,
        sites=sites,
    )


def _calibration(compared: np.ndarray, wrong: np.ndarray) -> list[CalibrationBin]:
    scores = np.arange(len(compared))
    bins = np.minimum(scores, MAX_PHRED - 1) // _PHRED_BIN
    columns = (np.bincount(bins, values) for values in (compared, wrong, compared * 10 ** (-scores / 10)))
    return [
        CalibrationBin(int(bases), int(errors), predicted)
        for bases, errors, predicted in zip(*columns, strict=True)
        if bases
    ]


def _roc(counts: np.ndarray) -> RocCurve:
    """From histograms of the unmappable and the mappable reads, best bin first."""
    false, true = (np.r_[0, side.cumsum()] / side.sum() for side in counts)
    return RocCurve(
        false_positive_rate=_ROC_POINTS,
        true_positive_rate=np.interp(_ROC_POINTS, false, true),
        area=float(np.trapezoid(true, false)),
        kept_at_10_percent=float(np.interp(FALSE_POSITIVE_RATE, false, true)),
    )
