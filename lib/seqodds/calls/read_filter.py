"""The limits on exported reads, and their defaults. It imports no numpy, because `--help` reads it."""

from dataclasses import dataclass

# A cluster that fails several limits is counted under the first.
REASONS = {
    "low_snr": "for low SNR",
    "high_entropy": "for high entropy",
    "too_short": "as too short",
    "expected_errors": "for expected errors",
}
# Other programs misread higher scores, and errors in the molecule itself leave no trace in its light.
MAX_QUALITY = 41
ENOUGH_BASES = 50  # to map, however long the read was before trimming


@dataclass(frozen=True)
class ReadFilter:
    """Limits that every read of a cluster, index reads apart, must meet. None switches one off."""

    trim_quality: int = 10  # cut the tail that falls below this Phred score; 0 cuts nothing
    min_length: int | None = None  # called bases left after trimming; None is half the cycles, up to ENOUGH_BASES
    max_error_rate: float | None = 0.1  # expected errors per called base, after trimming
    max_expected_errors: float | None = None  # in the called bases of a read, after trimming
    max_entropy: float | None = None  # bits per cycle, over the whole read
    min_snr: float | None = None
