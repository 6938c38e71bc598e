"""`rna_folds`: the most stable structure of each sequence."""

from dataclasses import dataclass

from seqodds.boltzmann.models.rna.folding import optimal_structure
from seqodds.boltzmann.models.rna.loops import PER_KCAL
from seqodds.boltzmann.rna.inputs import Rna, read_rnas
from seqodds.boltzmann.rna.structures import dot_bracket
from seqodds.io.sequences import Sequences


@dataclass(frozen=True)
class Fold:
    name: str
    energy: float  # kcal/mol
    structure: str  # dot-bracket

    @classmethod
    def of(cls, rna: Rna) -> "Fold":
        energy, pairs = optimal_structure(rna.codes)
        return cls(rna.record.name, energy / PER_KCAL, dot_bracket(pairs, len(rna.record.letters)))


def rna_folds(sequences: Sequences) -> list[Fold]:
    """The least free energy of each sequence at 37 °C, and a structure that has it, as RNAfold finds by default.

    Sequences are strings, Biopython records, lists of those, or paths of FASTA or FASTQ files.

    >>> rna_folds("GGGGAAAACCCC")
    [Fold(name='sequence', energy=-5.4, structure='((((....))))')]
    """
    return [Fold.of(rna) for rna in read_rnas(sequences)]
