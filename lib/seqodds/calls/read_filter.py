"""The limits on exported reads, and their defaults. It imports no numpy, because `--help` reads it."""

from dataclasses import dataclass

# A cluster that fails several limits is counted under the first.
REASONS = {
    "low_snr": "for low SNR",
    "high_entropy": "for high entropy",
    "too_short": "as too short",
    "expected_errors": "for expected errors",
}


@dataclass(frozen=True)
class ReadFilter:
    """Limits that every read of a cluster, index reads apart, must meet. None switches one off."""

    trim_quality: int = 10  # cut the tail that falls below this Phred score; 0 cuts nothing
    min_length: int | None = None  # called bases left after trimming; None is half of the read's cycles
    max_error_rate: float | None = 0.03  # expected errors per called base, after trimming
    max_expected_errors: float | None = None  # in the called bases of a read, after trimming
    max_entropy: float | None = None  # bits per cycle, over the whole read
    min_snr: float | None = None
