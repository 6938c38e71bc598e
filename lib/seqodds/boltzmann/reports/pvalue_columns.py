"""The columns that every table of p-values has, with the corrections for the number of comparisons."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from seqodds.boltzmann.significance.estimate import LN10, Estimate, format_probability

log = logging.getLogger("seqodds")

ESTIMATE_COLUMNS = ("p_value", "log10_p", "log10_p_low", "log10_p_high", "effective_samples", "method", "status")
COLUMNS = (*ESTIMATE_COLUMNS[:4], "e_value", "q_value", *ESTIMATE_COLUMNS[4:])


def estimate_cells(estimate: Estimate) -> tuple[object, ...]:
    """The cells under ESTIMATE_COLUMNS."""
    logs = (f"{value / LN10:z.4f}" for value in (estimate.log_p, estimate.log_low, estimate.log_high))
    return estimate.p_value, *logs, round(estimate.effective_samples), estimate.method, estimate.status


def corrected_cells(estimates: Sequence[Estimate]) -> Iterator[tuple[object, ...]]:
    """The cells under COLUMNS for each of a run's comparisons."""
    if rough := sum(not estimate.precise for estimate in estimates):
        log.warning(
            "%d of %d p-values did not reach the precision within --budget: see their status and interval",
            *(rough, len(estimates)),
        )
    for estimate, log_q in zip(estimates, log_q_values(np.array([e.log_p for e in estimates])), strict=True):
        cells, log_e = estimate_cells(estimate), estimate.log_p + math.log(len(estimates))
        yield *cells[:4], format_probability(log_e), format_probability(log_q), *cells[4:]


def log_q_values(log_p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values."""
    order = np.argsort(log_p)[::-1]
    log_q = np.empty_like(log_p)
    log_q[order] = np.minimum.accumulate(log_p[order] + np.log(len(log_p) / np.arange(len(log_p), 0, -1)))
    return log_q


def score_cell(score: float) -> str:
    return f"{score:z.12g}"
