"""Which clusters are exported, and how much of each read."""

import numpy as np

from seqodds.calls.read_filter import ENOUGH_BASES, REASONS, ReadFilter
from seqodds.calls.records import ReadCalls
from seqodds.io.letters import NO_CALL


def trim_and_filter(
    read: ReadCalls, errors: np.ndarray, scores: np.ndarray, limits: ReadFilter
) -> tuple[np.ndarray, np.ndarray]:
    """Given each base's error probability and Phred score: (clusters,) lengths, and (REASONS, clusters) failures."""
    lengths = trimmed_lengths(scores, limits.trim_quality)
    # An N claims nothing, so it is no error: a cycle lost from a whole tile must not cost every read.
    counted = (read.bases != NO_CALL) & within(lengths, read.cycles)
    called = np.count_nonzero(counted, axis=1)
    expected = np.einsum("ij,ij->i", errors, counted)
    failed = {reason: np.zeros(len(lengths), bool) for reason in REASONS}
    # Written as "not within", so that a metric that is NaN fails.
    if limits.min_snr is not None:
        failed["low_snr"] = ~(read.cluster_values["snr"] >= limits.min_snr)
    if limits.max_entropy is not None:
        failed["high_entropy"] = ~(read.cluster_values["entropy"] <= limits.max_entropy * read.cycles)
    fewest = min(read.cycles / 2, ENOUGH_BASES) if limits.min_length is None else limits.min_length
    failed["too_short"] = called < max(fewest, 1)
    if limits.max_error_rate is not None:
        failed["expected_errors"] |= expected > limits.max_error_rate * called
    if limits.max_expected_errors is not None:
        failed["expected_errors"] |= expected > limits.max_expected_errors
    return lengths, np.array(list(failed.values()))


def trimmed_lengths(scores: np.ndarray, cutoff: int) -> np.ndarray:
    """BWA's rule: sum (cutoff - score) from the end until it turns negative, and cut where the sum was greatest."""
    lengths = np.full(len(scores), scores.shape[1])
    poor = np.flatnonzero(scores[:, -1] <= cutoff)
    sums = np.cumsum(cutoff - scores[poor, ::-1].astype(np.int32), axis=1)
    sums[np.logical_or.accumulate(sums < 0, axis=1)] = 0
    lengths[poor] -= np.where(sums.any(axis=1), sums.argmax(axis=1) + 1, 0)
    return lengths


def within(lengths: np.ndarray, cycles: int) -> np.ndarray:
    """(clusters, cycles), true for the bases that trimming leaves."""
    return np.arange(cycles, dtype=np.int32) < lengths.astype(np.int32)[:, None]
