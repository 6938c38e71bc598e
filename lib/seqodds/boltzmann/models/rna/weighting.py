"""How the default ensemble departs from the physical one, so that its limits hold the structures of real RNAs.

The three figures were chosen on known structures from ArchiveII: see docs/benchmarks/rna.md.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.io.letters import AMBIGUOUS, base_codes

PHYSICAL_TEMPERATURE = 0.61632  # RT at 37 °C, in kcal/mol
# The GNRA tetraloop and the T-loop make tertiary contacts, and so are far commoner than their energies explain.
_MOTIFS = ("GNRA", "UNSRANN")


@dataclass(frozen=True)
class Weighting:
    """A structure weighs exp(−energy / temperature), times a factor for each of these that it holds."""

    temperature: float  # kcal/mol
    stack: float = 1.0
    motif: float = 1.0

    def of_hairpins(self, x: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        factors = np.ones(len(i))
        for motif in _MOTIFS:
            fits = np.flatnonzero(j - i - 1 == len(motif))
            for place, letter in enumerate(motif, 1):
                fits = fits[np.isin(x[i[fits] + place], base_codes(AMBIGUOUS["dna"].get(letter, letter).encode()))]
            factors[fits] = self.motif
        return factors


CALIBRATED = Weighting(
    temperature=1.15,  # allows for error in the energies
    stack=1.4,  # warmth alone would fray helices, when it is whole helices that are in doubt
    motif=10.0,
)
