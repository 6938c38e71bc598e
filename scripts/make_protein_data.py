"""Write a simulated protein family, two strangers and one member's gene into the current folder."""

from pathlib import Path

import numpy as np
from Bio.Data.CodonTable import standard_dna_table
from Bio.Seq import reverse_complement

AMINO_ACIDS = list("ACDEFGHIKLMNPQRSTVWY")
LENGTH = 80


def descendant(ancestor: np.ndarray, divergence: float, random: np.random.Generator) -> str:
    """An aligned row, with substitutions and two short deletions."""
    row = np.where(random.random(LENGTH) < divergence, random.choice(AMINO_ACIDS, LENGTH), ancestor)
    for start in random.integers(10, LENGTH - 10, 2):
        row[start : start + random.integers(1, 5)] = "-"
    return "".join(row)


def write_fasta(path: str, rows: dict[str, str], gap: str = "") -> None:
    Path(path).write_text("".join(f">{name}\n{row.replace('-', gap)}\n" for name, row in rows.items()))


def main() -> None:
    random = np.random.default_rng(1)
    ancestor = random.choice(AMINO_ACIDS, LENGTH)
    pair = {f"kin_{number}": descendant(ancestor, 0.25, random) for number in (1, 2)}
    distant = {f"kin_{number}": descendant(ancestor, 0.4, random) for number in (3, 4)}
    strangers = {f"stranger_{number}": "".join(random.choice(AMINO_ACIDS, LENGTH)) for number in (1, 2)}
    write_fasta("protein_pair.fasta", pair)
    write_fasta("protein_pair_aligned.fasta", pair, gap="-")
    write_fasta("proteins.fasta", pair | distant | strangers)
    family = {f"kin_{number}": descendant(ancestor, 0.3, random) for number in range(1, 8)}
    row = descendant(ancestor, 0.3, random)
    write_fasta("family.fasta", family | {"slipped": row[:30] + "---" + row[30:-3]}, gap="-")
    codons = "".join(standard_dna_table.back_table[letter] for letter in pair["kin_1"].replace("-", ""))
    write_fasta("gene.fasta", {"kin_1_gene": reverse_complement("GATTACAGCC" + codons + "TAAGGCT")})


if __name__ == "__main__":
    main()
