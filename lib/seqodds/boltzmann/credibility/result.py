"""What is reported about the alignments of a query and a target, whichever model aligned them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL, Distribution
from seqodds.boltzmann.credibility.fourier import difference_distribution
from seqodds.boltzmann.credibility.protocol import Differences
from seqodds.boltzmann.posteriors import Pairs
from seqodds.boltzmann.readings import Masking


@dataclass(frozen=True, eq=False)
class Reference:
    """One alignment, and how far the ensemble lies from it."""

    pairs: Pairs
    distribution: Distribution
    expected_pairs: float  # in the ensemble

    def limit(self, level: float = DEFAULT_LEVEL) -> int:
        return self.distribution.limit(level)

    def relative_limit(self, level: float = DEFAULT_LEVEL) -> float:
        """The limit over the pairs in the reference and those expected in the ensemble. It can pass 1."""
        limit = self.limit(level)
        return limit / (len(self.pairs) + self.expected_pairs) if limit else 0.0

    def __repr__(self) -> str:
        limits = f"limit={self.limit()}, relative_limit={self.relative_limit():.3f}"
        return f"Reference({len(self.pairs)} pairs, {limits})"


@dataclass(frozen=True, eq=False)
class Credibility:
    score: float  # of the optimal alignment
    temperature: float
    correction: float  # a pair weighs exp((score − correction) / temperature)
    expected_pairs: float
    dots: Pairs  # all with a posterior above posteriors.MIN_POSTERIOR
    references: dict[str, Reference]  # optimal, centroid, and perhaps given
    samples: list[np.ndarray] = field(default_factory=list)  # the positions of alignments drawn from the ensemble
    strand: str = "+"  # with "-", positions count along the reverse complement of the query, or of translated DNA
    frame: int | None = None  # of translated DNA, whose positions then count codons
    masking: Masking = "none"  # where masked letters lie, in relation to the optimal alignment

    @property
    def optimal(self) -> Reference:
        return self.references["optimal"]

    @property
    def centroid(self) -> Reference:
        return self.references["centroid"]

    def __repr__(self) -> str:
        references = ", ".join(f"{name}={reference!r}" for name, reference in self.references.items())
        return f"Credibility(score={self.score:g}, strand={self.strand!r}, {references})"


def measure_references(
    alignments: Mapping[str, Pairs],
    differences: Callable[[np.ndarray], Differences],
    expected_pairs: float,
    tolerance: float,
    threads: int | None,
) -> dict[str, Reference]:
    """Find each alignment's distribution, once for those that are the same. `differences` takes positions."""
    references: dict[str, Reference] = {}
    for name, pairs in alignments.items():
        same = (other for other in references.values() if np.array_equal(other.pairs.positions, pairs.positions))
        references[name] = next(same, None) or Reference(
            pairs, difference_distribution(differences(pairs.positions), tolerance, threads), expected_pairs
        )
    return references
