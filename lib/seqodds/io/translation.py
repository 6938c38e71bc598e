"""DNA read as protein, by NCBI's genetic codes."""

from functools import cache

import numpy as np

from seqodds.errors import UsageError, option
from seqodds.io.letters import AMBIGUOUS, BASES, CODED, UNKNOWN, encode

STANDARD_CODE = 1
CODON = 3  # bases


def translate(codes: np.ndarray, genetic_code: int) -> np.ndarray:
    """Protein codes for each whole codon from the first base on. A stop is *, and a codon in doubt is X."""
    codons = codes[: len(codes) // CODON * CODON].reshape(-1, CODON)
    return codon_table(genetic_code)[codons[:, 0], codons[:, 1], codons[:, 2]]


@cache
def codon_table(genetic_code: int) -> np.ndarray:
    """The protein code for each three DNA codes."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    if genetic_code not in unambiguous_dna_by_id:
        known = ", ".join(map(str, unambiguous_dna_by_id))
        raise UsageError(f"{option('genetic_code')} takes one of NCBI's numbers ({known}), not {genetic_code!r}")
    meanings = unambiguous_dna_by_id[genetic_code].forward_table
    plain = encode("".join(meanings.get(a + b + c, "*") for a in BASES for b in BASES for c in BASES), "protein")
    possible = np.eye(len(CODED["protein"]))[plain.reshape(4, 4, 4)]
    members = np.array([[base in AMBIGUOUS["dna"].get(letter, letter) for base in BASES] for letter in CODED["dna"]])
    possible = np.einsum("ai,bj,ck,ijkp->abcp", members, members, members, possible, optimize=True) > 0
    return np.where(possible.sum(axis=3) == 1, possible.argmax(axis=3), UNKNOWN["protein"]).astype(np.uint8)
