"""Pairs of sequences whose true alignment is known, simulated or structural, and how well a result fits them."""

import csv
import itertools
from functools import cache
from typing import NamedTuple

import numpy as np
from Bio import SeqIO
from Bio.Align import substitution_matrices
from scipy.linalg import expm
from scipy.stats import spearmanr

from seqodds.io.letters import PLAIN, background, encode


class Homologues(NamedTuple):
    query: np.ndarray
    target: np.ndarray
    truth: np.ndarray  # (pairs, 2)
    core: np.ndarray | None = None  # which of those pairs the structures fix beyond doubt
    family: str = ""


def random_letters(shares, count, random):
    return random.choice(len(shares), count, p=shares).astype(np.uint8)


def shared_domain(shares, random, domain=100, flank=300):
    """One domain between unrelated flanks."""
    letters = random_letters(shares, domain, random)
    return flanked(
        Homologues(letters, letters, np.arange(domain).repeat(2).reshape(-1, 2)), shares, random, flank, flank
    )


def flanked(pair, shares, random, query_flank, target_flank):
    query, target = (
        np.insert(random_letters(shares, 2 * flank, random), flank, letters)
        for letters, flank in ((pair.query, query_flank), (pair.target, target_flank))
    )
    return Homologues(query, target, pair.truth + np.array([query_flank, target_flank]))


@cache
def _rates(alphabet):
    """One substitution a site in unit time. Transitions are four times as fast; amino acids follow Dayhoff."""
    letters = PLAIN[alphabet]
    shares = background(alphabet)[: len(letters)]
    if alphabet == "dna":
        rates = np.array([[4.0 if {a, b} in ({"A", "G"}, {"C", "T"}) else 1 for b in letters] for a in letters])
    else:
        pam30 = substitution_matrices.load("PAM30")
        rates = np.array([[2 ** (pam30[a, b] / 2) for b in letters] for a in letters]) * shares
    np.fill_diagonal(rates, 0)
    rates -= np.diag(rates.sum(axis=1))
    return rates / -(shares @ np.diag(rates))


def evolved(alphabet, random, length=200):
    """Relatives made unlike the default ensemble: rates vary along the sequence, and gap lengths follow Zipf's law.

    DNA is about 62 to 98% identical and protein 25 to 90%. The ratio of gaps to substitutions varies fourfold.
    """
    (near, far), gaps_per_change = {"dna": ((0.02, 0.6), 0.1), "protein": ((0.1, 2.2), 0.03)}[alphabet]
    distance, gaps_per_change = random.uniform(near, far), gaps_per_change * 2 ** random.uniform(-1, 1)
    shares, speeds = background(alphabet), np.array([0.3, 0.7, 1.1, 1.9])
    query = random_letters(shares, length, random)
    classes = random.integers(len(speeds), size=length // 15 + 1).repeat(15)[:length]
    changes = np.array([expm(_rates(alphabet) * distance * speed) for speed in speeds]).cumsum(axis=2)
    changed = (changes[classes, query, :-1] < random.random((length, 1))).sum(axis=1)
    target, truth, place = [], [], 0
    while place < length:
        truth.append((place, len(target)))
        target.append(changed[place])
        if random.random() < gaps_per_change * distance * speeds[classes[place]]:
            while (size := random.zipf(1.7)) > 100:
                pass
            if random.random() < 0.5:
                place += size
            else:
                target += random_letters(shares, size, random).tolist()
        place += 1
    return Homologues(query, np.array(target, np.uint8), np.array(truth))


def _from_rows(first, second, family):
    letters = np.array([list(first), list(second)])
    filled = np.char.isalpha(letters)
    query, target = (encode("".join(row[kept]), "protein") for row, kept in zip(letters, filled, strict=True))
    both = filled.all(axis=0)
    return Homologues(query, target, (filled.cumsum(axis=1) - 1).T[both], np.char.isupper(letters[0, both]), family)


def listed_pairs(shared):
    """The table of structural pairs, which leans toward remote ones."""
    with (shared / "data/alignment/structural_pairs.tsv").open() as handle:
        return [_from_rows(r["aligned1"], r["aligned2"], r["family"]) for r in csv.DictReader(handle, delimiter="\t")]


def family_pairs(shared, each=12):
    """Up to `each` pairs of rows, at random, from every family's structural alignment."""
    random, pairs = np.random.default_rng(1), []
    for path in sorted((shared / "data/alignment/families").iterdir()):
        choices = list(itertools.combinations([str(record.seq) for record in SeqIO.parse(path, "fasta")], 2))
        pairs += [_from_rows(*choices[place], path.stem) for place in random.permutation(len(choices))[:each]]
    return pairs


def are_true(pairs, truth):
    known = set(map(tuple, truth.tolist()))
    return np.array([tuple(pair) in known for pair in pairs.positions.tolist()], bool)


def appraise(centroid, pair, mode):
    """One row for `summarise`. Outside global mode, a true pair counts toward the limit if either letter is spanned."""
    positions, true = centroid.pairs.positions, are_true(centroid.pairs, pair.truth)
    spanned = len(pair.truth)
    if mode != "global":
        spanned = ((pair.truth >= positions[0]) & (pair.truth <= positions[-1])).any(axis=1).sum() if len(true) else 0
    core = pair.truth[:, 0] if pair.core is None else pair.truth[pair.core, 0]
    in_core = np.isin(positions[:, 0], core)
    return [
        len(true) + spanned - 2 * true.sum() <= centroid.limit(0.95),
        centroid.relative_limit(0.95),
        1 - 2 * true.sum() / (len(true) + len(pair.truth)),
        1 - 2 * (true & in_core).sum() / max(in_core.sum() + len(core), 1),
        *(len(true), true.sum(), centroid.pairs.posteriors.sum()),
    ]


def summarise(rows):
    """Error is the share of the centroid's and the true pairs that are not in both."""
    held, limits, errors, core_errors, pairs, true, posteriors = np.array(rows, float).T
    return {
        "held": held.mean(),
        "median relative limit": np.median(limits),
        "posterior": posteriors.sum() / pairs.sum(),
        "accuracy": true.sum() / pairs.sum(),
        "error": errors.mean(),
        "core error": core_errors.mean(),
        "Spearman": spearmanr(limits, errors)[0],
        "core Spearman": spearmanr(limits, core_errors)[0],
    }
