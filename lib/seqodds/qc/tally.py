"""Count what a read's calls say, cycle by cycle, and turn such counts into figures of quality."""

from typing import Any

import numpy as np

from seqodds.calls.quality import entropies, error_probabilities
from seqodds.calls.records import ReadCalls
from seqodds.io.letters import NO_CALL
from seqodds.qc.records import Quality
from seqodds.qc.totals import Totals, histogram, median, quantile, ratio
from seqodds.threads import ordered_map, spans

PIECE = 4096  # clusters
Q30 = 10**-2.95  # what FASTQ rounds to 30 or more
_DIM_GAIN = 0.7
# Fitted parameters that have a row for each cycle.
MODEL_CURVES = (
    "lag_by_cycle",
    "lead_by_cycle",
    "gain",
    "brightness_jitter",
    "build_up",
    "signal_base_cycle_effect",
    "background_base_cycle_effect",
)

_SOUND_QUANTILE = 0.9  # of a cycle's local gains: that of its sound part
_LOW_DIVERSITY = 0.6  # share of the commonest base, which no genome reaches


def read_metrics(read: ReadCalls) -> dict[str, np.ndarray]:
    """Each cluster's metrics, in units that do not depend on the read's length."""
    values = read.cluster_values
    return {
        "snr": values["snr"],
        "entropy": values["entropy"] / read.cycles,
        "expected_error": values["expected_errors"] / read.cycles,
    }


def tally_bases(bases: np.ndarray, errors: np.ndarray) -> dict[str, np.ndarray]:
    """What can be counted for any caller, from (reads, cycles) bases and their chances of being wrong."""
    composition = np.stack([_count(bases == base) for base in range(4)], axis=1)
    is_called = bases != NO_CALL
    return {
        "reads": np.full(bases.shape[1], len(bases)),
        "called": composition.sum(axis=1),
        "composition": composition,
        "errors": np.einsum("ij,ij->j", errors, is_called),
        "q30": _count((errors <= Q30) & is_called),
    }


def tally_read(read: ReadCalls, threads: int | None) -> tuple[Totals, np.ndarray]:
    """The read's totals, and each cluster's expected error over its called bases."""
    snr = read.cluster_values["snr"]
    is_strong = snr >= np.median(snr)
    mean_errors = np.empty(len(snr), np.float32)

    def tally_piece(span: slice) -> dict[str, np.ndarray]:
        bases = read.bases[span]
        is_called = (bases != NO_CALL).astype(np.float32)
        errors = error_probabilities(bases, read.odds[span]) * is_called
        mean_errors[span] = ratio(errors.sum(axis=1), is_called.sum(axis=1))
        entropy = entropies(read.odds[span]) * is_called
        counts = tally_bases(bases, errors)
        for name, values in (("calibrated_entropy", entropy), ("calibrated_entropy_squares", entropy * entropy)):
            counts[name], counts[f"strong_{name}"] = values.sum(axis=0), values[is_strong[span]].sum(axis=0)
        counts["strong_called"] = is_called[is_strong[span]].sum(axis=0)
        own_entropy = entropies(read.raw_odds[span]) * is_called if read.raw_odds is not None else entropy
        counts["entropy"] = own_entropy.sum(axis=0)
        return counts

    totals = Totals.of(ordered_map(tally_piece, spans(len(snr), PIECE), threads))
    totals.add({f"{name}_histogram": histogram(values) for name, values in read_metrics(read).items()})
    totals.add({name: len(snr) * values for name, values in _model_curves(read).items()})
    return totals, mean_errors


def _model_curves(read: ReadCalls) -> dict[str, np.ndarray]:
    """Each curve, and beside it a weight, since not every tile's model has every curve."""
    parameters = read.parameters
    curves = {name: parameters[name] for name in MODEL_CURVES if name in parameters}
    dim_area, power = np.zeros(read.cycles), np.ones(read.cycles)
    for cycle, gains in zip(parameters.get("local_gain_cycles", []), parameters.get("local_gain", []), strict=True):
        # Gains are relative to the median, which is itself dim if most of the tile is.
        dim_area[cycle - 1] = np.mean(gains < _DIM_GAIN * np.quantile(gains, _SOUND_QUANTILE))
        power[cycle - 1] = np.mean(gains**2)
    if "noise_sd" in parameters:
        curves["snr"] = (
            power
            * np.median(read.cluster_values.get("brightness", 1)) ** 2
            / np.mean(parameters["noise_sd"] ** 2, axis=1)
        )
    return curves | {f"{name}_weight": np.ones_like(curve) for name, curve in curves.items()} | {"dim_area": dim_area}


def model_curve(totals: Totals, name: str) -> np.ndarray | None:
    return ratio(totals[name], totals[f"{name}_weight"]) if name in totals else None


def has_low_diversity(totals: Totals) -> bool:
    """Most clusters have the same base in the usual cycle, as in an amplicon."""
    return bool(median(ratio(totals["composition"].max(axis=1), totals["called"])) > _LOW_DIVERSITY)


def over_cycles(totals: Totals) -> Totals:
    """What `quality` needs, summed along the read."""
    names = ("reads", "called", "composition", "errors", "q30", "entropy")
    summed = Totals({name: totals[name].sum(axis=0) for name in names if name in totals})
    return Totals(summed | {name: totals[name] for name in ["snr_histogram"] if name in totals})


def quality(totals: Totals) -> Quality[float]:
    """Of totals that were summed `over_cycles`."""
    snr = quantile(totals["snr_histogram"]) if "entropy" in totals else None
    return _quality(totals, snr)


def quality_by_cycle(totals: Totals) -> Quality[np.ndarray]:
    curve = model_curve(totals, "snr")
    snr = np.where(totals["called"] > 0, np.nan if curve is None else curve, np.nan) if "entropy" in totals else None
    return _quality(totals, snr)


def _quality(totals: Totals, snr: Any) -> Quality[Any]:
    called = totals["called"]

    def per_call(counts: np.ndarray) -> Any:
        return ratio(counts, called)[()]

    a, c, g, t = (100 * per_call(counts) for counts in totals["composition"].T)
    return Quality(
        bases=called.astype(int)[()],
        expected_error=per_call(totals["errors"]),
        percent_q30=100 * per_call(totals["q30"]),
        percent_missing=100 * (1 - ratio(called, totals["reads"])),
        entropy=per_call(totals["entropy"]) if "entropy" in totals else None,
        snr=snr,
        percent_A=a,
        percent_C=c,
        percent_G=g,
        percent_T=t,
    )


def _count(flags: np.ndarray) -> np.ndarray:
    return flags.view(np.uint8).sum(axis=0, dtype=np.uint32)
