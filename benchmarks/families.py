"""Multiple alignments whose truth is known: structural families, and simulated ones, aligned again by real programs."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from Bio import SeqIO
from Bio.Align import substitution_matrices
from Bio.Data.CodonTable import standard_dna_table
from scipy.linalg import expm
from scipy.stats import rankdata

from seqodds.io.letters import PLAIN, background

ALIGNERS = {
    "mafft": "mafft --quiet --anysymbol in.fa > out.fa",
    "kalign": "kalign -n 1 -i in.fa -o out.fa -f fasta < /dev/null",
    "clustalw": "clustalw -infile=in.fa -outfile=out.fa -output=fasta -quiet",
}
UNTRUSTED = -1
FIGURES = "Pairs | Right, % | Misranked, % | Brier score | Worst miss"


def read_rows(path: Path) -> list[str]:
    return [str(record.seq) for record in SeqIO.parse(path, "fasta")]


def letters_of(row: str) -> str:
    return "".join(filter(str.isalpha, row)).upper()


def realign(reference: list[str], aligner: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.fa").write_text("".join(f">{k}\n{letters_of(row)}\n" for k, row in enumerate(reference)))
        subprocess.run(ALIGNERS[aligner], shell=True, cwd=folder, check=True, capture_output=True)
        found = SeqIO.to_dict(SeqIO.parse(Path(folder, "out.fa"), "fasta"))
    return [str(found[str(k)].seq).upper() for k in range(len(reference))]


def true_columns(reference: list[str], aligned: list[str]) -> np.ndarray:
    """(rows, columns): each letter's column in the reference; UNTRUSTED for a gap, or a letter in lower case there."""
    places = np.full((len(aligned), len(aligned[0])), UNTRUSTED)
    for out, known, row in zip(places, reference, aligned, strict=True):
        columns = [k if letter.isupper() else UNTRUSTED for k, letter in enumerate(known) if letter.isalpha()]
        out[[letter.isalpha() for letter in row]] = columns
    return places


def figures(chances: np.ndarray, right: np.ndarray) -> str:
    """Misranked is 1 − AUC. The worst miss is between mean probability and share right, in bins of 500 or more."""
    misranked = 1 - (rankdata(chances)[right].mean() - (right.sum() + 1) / 2) / (~right).sum()
    errors, bins = chances.astype(float) - right, np.digitize(chances, [0.2, 0.5, 0.8, 0.95, 0.99])
    miss = max(abs(errors[bins == k].mean()) for k in set(bins) if (bins == k).sum() >= 500)
    return f"{len(right):,} | {100 * right.mean():.1f} | {100 * misranked:.2f} | {(errors**2).mean():.4f} | {miss:.3f}"


def simulate(alphabet: str, rows: int, length: int, depth: float, indels: float, rng: np.random.Generator) -> list[str]:
    """The true alignment of a family that evolved along a random tree.

    `depth` is the substitutions a site from root to tip, and `indels` the gaps for each substitution. Rates vary by
    site and by region, gaps favour fast regions, and their lengths follow a power law.
    """
    size = len(PLAIN[alphabet])
    shares = rng.dirichlet(background(alphabet)[:size] * (40 if alphabet == "dna" else 400))
    if alphabet == "dna":
        exchange = np.where(np.add.outer(range(4), range(4)) % 2, 1, rng.uniform(1.5, 6))
    else:
        scores = substitution_matrices.load("BLOSUM80")
        exchange = np.array([[2 ** (scores[a][b] / 2) for b in PLAIN[alphabet]] for a in PLAIN[alphabet]])
    rates = exchange * shares * (1 - np.eye(size))
    rates = (rates - np.diag(rates.sum(axis=1))) / (shares @ rates.sum(axis=1))
    speeds = np.geomspace(0.03, 8, 12)
    exponent, shape = rng.uniform(1.5, 2.1), rng.uniform(1, 4)

    def new_sites(count: int, regional: np.ndarray | float) -> np.ndarray:
        """A row for each: its letter, its class of speed, and a name of its own."""
        classes = np.searchsorted(speeds[:-1], regional * rng.gamma(shape, 0.8 / shape, count))
        return np.column_stack([rng.choice(size, count, p=shares), classes, rng.integers(2**62, size=count)])

    root = new_sites(length, np.repeat(rng.gamma(3, 1 / 3, length), rng.geometric(0.05, length))[:length])
    order = root[:, 2].tolist()

    def evolve(sites: np.ndarray, time: float) -> np.ndarray:
        sites = sites.copy()
        chances = expm(rates * time * speeds[:, None, None])[sites[:, 1], sites[:, 0]]
        sites[:, 0] = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(sites), 1))).sum(axis=1)
        for _ in range(rng.poisson(indels * time * len(sites))):
            weights = np.convolve(speeds[sites[:, 1]], np.ones(5), "same")
            place, count = rng.choice(len(sites), p=weights / weights.sum()), min(rng.zipf(exponent), length // 6)
            if rng.random() < 0.5 and len(sites) > length // 2:
                sites = np.delete(sites, slice(place, place + count), axis=0)
            else:
                added, at = new_sites(count, 1.5), order.index(sites[place, 2])
                order[at:at] = added[:, 2].tolist()
                sites = np.insert(sites, place, added, axis=0)
        return sites

    def tips(sites: np.ndarray, count: int, left: float) -> list[np.ndarray]:
        if count == 1:
            return [sites]
        first, found = int(rng.integers(1, count)), []
        for part in (first, count - first):
            time = left if part == 1 else left * rng.beta(1, 1 + np.log2(part))
            found += tips(evolve(sites, time * rng.lognormal(0, 0.3)), part, left - time)
        return found

    leaves = [dict(zip(sites[:, 2].tolist(), sites[:, 0].tolist(), strict=True)) for sites in tips(root, rows, depth)]
    order = [site for site in order if any(site in leaf for leaf in leaves)]
    return ["".join((PLAIN[alphabet] + "-")[leaf.get(site, size)] for site in order) for leaf in leaves]


def random_family(alphabet: str, rows: int, rng: np.random.Generator) -> list[str]:
    """From close relatives to ones that can hardly be aligned. Some rows are fragments, and a few are unrelated."""
    depths, lengths = ((0.03, 0.6), (150, 500)) if alphabet == "dna" else ((0.1, 1.5), (60, 300))
    depth, indels = np.exp(rng.uniform(*np.log(depths))), np.exp(rng.uniform(*np.log([0.02, 0.15])))
    family = simulate(alphabet, rows, int(rng.integers(*lengths)), depth, indels / (1 + (alphabet != "dna")), rng)
    width = len(family[0])
    for row in np.flatnonzero(rng.random(rows) < 0.1):
        start, stop = rng.integers(width // 3), width - rng.integers(width // 3)
        family[row] = ("-" * start + family[row][start:stop]).ljust(width, "-")
    if rows > 3 and rng.random() < 0.2:
        stranger = "".join(rng.permutation(list(letters_of(family.pop()))))
        family = [*(row + "-" * len(stranger) for row in family), "-" * width + stranger]
    return family


def misplace(aligned: list[str], rng: np.random.Generator) -> list[str]:
    """Slide a stretch of one row along, as a slip in editing does."""
    row, shift = rng.integers(len(aligned)), int(rng.choice([1, 2, 5, 20, 100]))
    start = int(rng.integers(len(aligned[0]))) * (rng.random() < 0.7)
    return [
        text[:start] + "-" * shift + text[start:] if number == row else text + "-" * shift
        for number, text in enumerate(aligned)
    ]


def as_codons(row: str, rng: np.random.Generator) -> str:
    codons: dict[str, list[str]] = {"-": ["---"]}
    for codon, amino_acid in standard_dna_table.forward_table.items():
        codons.setdefault(amino_acid, []).append(codon)
    return "".join(codons[letter][rng.integers(len(codons[letter]))] for letter in row)
