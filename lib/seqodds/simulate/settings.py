"""What to simulate. Each number carries its range and meaning, from which the command line is built."""

from dataclasses import dataclass, field, fields
from typing import Any

from seqodds.errors import UsageError
from seqodds.intensities.reads import parse_reads
from seqodds.outputs import PathLike

MAX_CYCLES = 1000
MAX_CLUSTER_CYCLES = 1_000_000_000
MAX_GENOME = 300_000_000


def _number(default: float, low: float, high: float, meaning: str) -> Any:
    return field(default=default, metadata={"low": low, "high": high, "meaning": meaning})


@dataclass(frozen=True)
class Settings:
    clusters: int = _number(10_000, 1, 5_000_000, "clusters in each tile")
    # The cycles of each read; I marks an index read. Other reads start from the fragment's two ends in turn.
    reads: str = "36"

    # The library
    reference: PathLike | None = None  # FASTA; None draws a random genome
    genome_length: int = _number(5000, 1, MAX_GENOME, "length of the random genome")
    at_share: float = _number(0.5, 0, 1, "share of A and T in the random genome")
    insert_size: int = _number(400, 1, 100_000, "mean length of a fragment")
    amplicon: bool = False  # every fragment is the first `insert_size` bases of a record
    indexes: int = _number(4, 1, 10_000, "number of different sequences in index reads")
    variants: int = _number(0, 0, 1_000_000, "substitutions to plant")
    variant_frequency: float = _number(1.0, 0, 1, "share of the clusters that carry the substitutions")
    mixed: float = _number(0.02, 0, 1, "share of the clusters that hold a second, weaker template")

    # The chemistry, which starts afresh in each read
    lag: float = _number(0.005, 0, 0.2, "share of the strands that fall behind in each cycle")
    lead: float = _number(0.003, 0, 0.2, "share of the strands that run ahead in each cycle")
    decay: float = _number(0.008, 0, 0.2, "typical loss of signal in each cycle")
    build_up: float = _number(0.003, 0, 0.2, "share of the T dye that stays on its cluster for good")

    # The optics
    brightness: float = _number(800.0, 20, 5000, "median signal of a cluster in its first cycle")
    brightness_spread: float = _number(0.35, 0, 1, "standard deviation of log brightness among clusters")
    crosstalk: float = _number(1.0, 0, 1.25, "strength of the overlap between dyes: 0 is none, 1 is typical")
    cycle_jitter: float = _number(0.03, 0, 0.3, "standard deviation of each cycle's log gain and relative offset")
    density: float = _number(0.02, 0.0001, 0.2, "clusters per square pixel")
    bleed: float = _number(0.2, -1, 1, "share of a neighbour's light seen at distance zero; may be negative")
    bleed_width: float = _number(1.6, 0.5, 3, "pixels over which that share falls off, as a Gaussian")

    # Noise and faults
    noise: float = _number(0.08, 0, 10, "background noise, relative to the median brightness")
    signal_noise: float = _number(0.05, 0, 1, "further noise, relative to the signal in the channel")
    noise_correlation: float = _number(0.15, 0, 0.95, "correlation of the noise between channels")
    heavy_tails: float = _number(0.0, 0, 0.5, "1 / degrees of freedom of Student-t noise; 0 is Gaussian")
    missing: float = _number(0.0, 0, 1, "share of the measurements that are lost, and written as four zeros")
    bad_cycles: tuple[int, ...] = ()  # counted from 1 through all reads
    bad_area: float = _number(0.4, 0, 1, "share of the tile that is dim in a bad cycle")
    bad_gain: float = _number(0.15, 0, 1, "share of the signal that is left there")

    # Spot tables and images
    barcodes: int = _number(1000, 1, 5_000_000, "in situ: barcodes in the library")
    abundance_spread: float = _number(0.7, 0, 3, "in situ: standard deviation of log abundance among barcodes")
    spots_per_cell: float = _number(3.0, 1, 1000, "in situ: mean number of spots in a cell")
    unlisted: float = _number(0.15, 0, 1, "in situ: share of the spots whose sequence is in no library")
    background: float = _number(0.1, 0, 5, "in situ: mean autofluorescence in each channel, relative to brightness")
    brightness_jumps: float = _number(0.25, 0, 1, "in situ: standard deviation of a spot's log gain among cycles")
    dyes: str | None = None  # such as A=red+green,C=red,G=dark,T=green; None gives each base a channel

    # Images alone
    blur: float = _number(1.3, 0.6, 8, "images: standard deviation of a spot, in pixels")
    drift: float = _number(4.0, 0, 200, "images: the largest shift of a cycle, in pixels")

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if each.metadata and not each.metadata["low"] <= value <= each.metadata["high"]:
                raise UsageError(f"{each.name} must be from {each.metadata['low']} to {each.metadata['high']}")
        if self.cycles > MAX_CYCLES:
            raise UsageError(f"the reads add up to {self.cycles} cycles; the limit is {MAX_CYCLES}")
        if self.cycles * self.clusters > MAX_CLUSTER_CYCLES:
            raise UsageError(f"clusters × cycles is over the limit of {MAX_CLUSTER_CYCLES:,}; use more tiles")
        for cycle in self.bad_cycles:
            if not 1 <= cycle <= self.cycles:
                raise UsageError(f"bad cycle {cycle} is not among the cycles, 1 to {self.cycles}")

    @property
    def layout(self) -> list[tuple[int, bool]]:
        """For each read, its cycles and whether it is an index."""
        return parse_reads(self.reads)

    @property
    def cycles(self) -> int:
        return sum(cycles for cycles, _ in self.layout)
