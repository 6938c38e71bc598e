"""False hits with and without masks, the relatives that masks cost, and the nulls of translation and overlaps.

python benchmarks/masks.py [--shared ../shared] [real] [simulated] [profiles] [relatives] [translated] [overlap] [speed]
"""

import argparse
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import parasail
from Bio.Data.CodonTable import standard_dna_table
from Bio.Seq import Seq

import seqodds
from seqodds.boltzmann.readings import Reader
from seqodds.io.letters import CODED, Alphabet, background
from seqodds.io.sequences import Record, read_sequences

# Enough to tell which side of 0.01 a p-value lies on, in all but a few pairs.
ROUGH: dict[str, Any] = {"precision": 0.3, "budget": 0.1, "threads": 1}
rng = np.random.default_rng(1)


def letters(alphabet: Alphabet, length: int, among: str | None = None) -> str:
    shares = None if among else background(alphabet)
    return "".join(rng.choice(list(among or CODED[alphabet]), length, p=shares))


def mutated(text: str, alphabet: Alphabet, rate: float) -> str:
    """A fifth of the changes are deletions."""
    draws, others = rng.random(len(text)), letters(alphabet, len(text))
    return "".join(a if x > rate else b * int(x > rate / 5) for a, b, x in zip(text, others, draws, strict=True))


def backwards(records: list[Record]) -> list[Record]:
    return [Record(record.name, record.letters[::-1], record.number) for record in records]


def false_hits(name: str, *inputs: Any, masks: tuple[str, ...] = ("none", "repeats"), **options: Any) -> None:
    cells = []
    for mask in masks:
        log10_p = np.array([row.log10_p for row in seqodds.pvalues(*inputs, mask=mask, **ROUGH, **options)])
        cells.append(f"{mask}: {np.mean(log10_p < -1):5.1%} {np.mean(log10_p < -2):5.1%} {log10_p.min():6.1f}")
    print(f"{name:48}{len(log10_p):5} pairs", *cells, sep="   ", flush=True)


def real(data: Path) -> None:
    """The share of unrelated pairs below 0.1 and below 0.01, and the least log10 p."""
    cases, repeats = data.parents[1] / "cases/sequences", data / "repeats"
    human, mouse = (read_sequences(repeats / f"{name}_windows.fa") for name in ("human_chr7", "mouse_chr11"))
    only = ("repeats",)
    false_hits("reads, half-masked reference", cases / "reads100.fa", cases / "ref_halfN.fa", masks=only)
    false_hits("hard-masked windows", repeats / "human_hardmasked.fa", repeats / "mouse_hardmasked.fa", masks=only)
    false_hits("low-complexity proteins", repeats / "low_complexity.fa", repeats / "low_complexity_reversed.fa")
    false_hits("human, reversed mouse", human, backwards(mouse))
    false_hits("shared (CA)n", repeats / "softmasked_CA.fa")
    false_hits("coiled coils", repeats / "myosin_vs_reversed.fa")


def simulated(data: Path, pairs: int = 100) -> None:
    """The same for random sequences that both hold a stretch of one kind."""

    def tandem(alphabet: Alphabet, periods: tuple[int, int], length: int, rate: float) -> Callable[[], list[str]]:
        def both() -> list[str]:
            unit = letters(alphabet, rng.integers(*periods, endpoint=True))
            return [mutated((unit * length)[:length], alphabet, rate) for _ in range(2)]

        return both

    def biased(alphabet: Alphabet, among: str, length: int, rate: float) -> Callable[[], list[str]]:
        return lambda: [mutated(letters(alphabet, length, among), alphabet, rate) for _ in range(2)]

    kinds: dict[tuple[Alphabet, str], Callable[[], list[str]]] = {
        ("dna", "nothing"): lambda: ["", ""],
        ("dna", "period 1-4, 16 long"): tandem("dna", (1, 4), 16, 0),
        ("dna", "period 1-4, 60 long, 15% changed"): tandem("dna", (1, 4), 60, 0.15),
        ("dna", "A and T, 80 long, 10% changed"): biased("dna", "AT", 80, 0.1),
        ("dna", "80 letters, two thirds N"): biased("dna", "ACGTNNNNNNNN", 80, 0),
        ("protein", "nothing"): lambda: ["", ""],
        ("protein", "6 Q"): biased("protein", "Q", 6, 0),
        ("protein", "20 Q, 15% changed"): biased("protein", "Q", 20, 0.15),
        ("protein", "period 2-3, 30 long, 15% changed"): tandem("protein", (2, 3), 30, 0.15),
        ("protein", "D, E and K, 50 long, 20% changed"): biased("protein", "DEK", 50, 0.2),
        ("protein", "P, S, T, A and G, 80 long, 20% changed"): biased("protein", "PSTAG", 80, 0.2),
    }
    for (alphabet, name), stretches in kinds.items():
        both = [[letters(alphabet, 100) + each + letters(alphabet, 100) for each in stretches()] for _ in range(pairs)]
        false_hits(f"{alphabet}: {name}", *zip(*both, strict=True), pairing="zip", alphabet=alphabet)


def profiles(data: Path) -> None:
    decoys = read_sequences(data / "repeats/low_complexity_reversed.fa")
    decoys += backwards(read_sequences(data / "repeats/low_complexity.fa"))
    proteins = [each for name in ("fn3", "globins4") for each in seqodds.read_profiles(data / f"profiles/{name}.hmm")]
    windows = [each for path in sorted(data.glob("repeats/*_windows.fa")) for each in backwards(read_sequences(path))]
    false_hits("fn3 and globins4, reversed low-complexity", proteins, decoys)
    false_hits("MADE1, reversed windows", seqodds.read_profiles(data / "profiles/MADE1.hmm"), windows)


def relatives(data: Path) -> None:
    """SCOP pairs within a superfamily that reach 1e-4. Only a pair with a masked domain can change."""
    families, reader = defaultdict(list), Reader("protein", background("protein"))
    for record in read_sequences(data / "scop/domains.fa"):
        families[record.name.split("/")[1].rpartition(".")[0]].append(record)
    pairs = [pair for family in families.values() for pair in itertools.combinations(family, 2)]
    is_masked = [any(reader.readings(record, False)[0].masked is not None for record in pair) for pair in pairs]
    masked = list(itertools.compress(pairs, is_masked))
    others = [pair for pair, one in zip(pairs, is_masked, strict=True) if not one]

    def found(some: list[tuple[Record, Record]], mask: Any) -> int:
        return sum(
            row.log10_p < -4 for row in seqodds.pvalues(*zip(*some, strict=True), pairing="zip", mask=mask, **ROUGH)
        )

    sample = [others[place] for place in rng.choice(len(others), 1000, replace=False)]
    plain, default, rest = found(masked, "none"), found(masked, "repeats"), found(sample, "none") * len(others) / 1000
    print(f"{len(masked):,} of {len(pairs):,} pairs have a mask: {plain} are found plainly, {default} by default,")
    print(f"and of the others about {rest:.0f} (from 1,000): a loss of {(plain - default) / (plain + rest):.2%}")


def translated(data: Path, pairs: int = 400) -> None:
    """Unrelated DNA against real domains, and the six frames' p-value against a count."""
    domains = read_sequences(data / "scop/domains.fa")
    codons = defaultdict(list)
    for codon, amino_acid in standard_dna_table.forward_table.items():
        codons[amino_acid].append(codon)
    chosen = [domains[place] for place in rng.choice(len(domains), 2 * pairs, replace=False)]
    proteins, others = chosen[:pairs], [record.letters.decode()[::-1] for record in chosen[pairs:]]
    genome = "".join(r.letters.decode() for path in data.glob("repeats/*_windows.fa") for r in read_sequences(path))
    for name, queries in {
        "reversed domains, as protein": others,
        "reversed domains, as genes": ["".join(rng.choice(codons[x] or ["NNN"]) for x in text) for text in others],
        "random DNA": [letters("dna", 450) for _ in range(pairs)],
        "human and mouse DNA": [genome[start : start + 450] for start in rng.integers(len(genome) - 450, size=pairs)],
    }.items():
        false_hits(name, queries, proteins, pairing="zip", masks=("repeats",))

    def best(dna: Seq, protein: str) -> int:
        frames = (strand[skip : skip + 297] for strand in (dna, dna.reverse_complement()) for skip in range(3))
        return max(parasail.sw_striped_16(str(f.translate()), protein, 12, 1, parasail.blosum62).score for f in frames)

    draws = [(Seq(letters("dna", 299)), letters("protein", 100)) for _ in range(20_000)]
    scores = np.array([best(*draw) for draw in draws])
    for score in (35, 40, 45):
        asked = [draws[place] for place in np.flatnonzero(scores == score)[:40]]
        rows = seqodds.pvalues(*zip(*asked, strict=True), pairing="zip", **ROUGH)
        mean = 1 / np.mean([1 / row.p_value for row in rows])  # pairs of one score lean to compositions that reach it
        print(f"score {score}: counted {np.mean(scores >= score):.4f}, reported {mean:.4f}", flush=True)


def overlap(data: Path, draws: int = 50_000) -> None:
    """With EMBOSS needle's gap costs, doubled for parasail's whole numbers."""
    doubled = parasail.matrix_create(CODED["protein"][:20], 1, -1)
    for i, j in np.ndindex(20, 20):
        doubled[i, j] = int(2 * seqodds.Scoring.of().matrix[i, j])
    text = letters("protein", 140 * draws)
    pairs = ((text[start : start + 60], text[start + 60 : start + 140]) for start in range(0, len(text), 140))
    scores = np.array([parasail.sg_striped_16(*pair, 20, 1, doubled).score / 2 for pair in pairs])
    options: dict[str, Any] = {"mode": "overlap", "gap_open": 9.5, "gap_extend": 0.5, "threads": 1}
    for score in (25, 35, 45, 55):
        row = seqodds.pvalue(lengths=(60, 80), score=score, **options)
        count = np.sum(scores >= score)
        print(f"score {score}: counted {count} of {draws:,}, {row.estimate.method} expects {row.p_value * draws:.1f}")


def speed(data: Path) -> None:
    inputs: dict[Alphabet, list[Record]] = {
        "protein": read_sequences(data / "scop/domains.fa"),
        "dna": [Record.of("random", letters("dna", 2_000_000))],
    }
    for alphabet, records in inputs.items():
        reader = Reader(alphabet, background(alphabet))
        reader.readings(Record.of("warm", "ACGT"), False)
        start = time.process_time()
        masks = [reader.readings(record, False)[0].masked for record in records]
        seconds, count = time.process_time() - start, sum(len(record.letters) for record in records)
        share = sum(mask.sum() for mask in masks if mask is not None) / count
        print(f"{alphabet}: {count / seconds / 1e6:.1f} million letters a second, {share:.2%} masked")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, simulated, profiles, relatives, translated, overlap, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("parts", nargs="*", metavar="PART")
    args = parser.parse_args()
    logging.getLogger("seqodds").setLevel(logging.ERROR)
    for name in args.parts or parts:
        print(f"\n## {name}\n")
        rng = np.random.default_rng(1)
        parts[name](args.shared / "data/alignment")
