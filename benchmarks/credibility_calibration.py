"""How true the default ensemble is: on structural alignments, on simulated homologues, and in unrelated flanks.

python benchmarks/credibility_calibration.py [structural] [cooling] [flanks]
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.models.pairwise.ensemble.ensemble import PairEnsemble
from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights, balanced_weights
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.boltzmann.scoring import Scoring

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from homologues import are_true, diverged, shared_domain  # noqa: E402

PROTEIN = [
    Scoring.of("protein"),
    Scoring.of(matrix="BLOSUM45", gap_open=14, gap_extend=2),
    Scoring.of(matrix="PAM250", gap_open=14, gap_extend=2),
]
DNA = [
    Scoring.of("dna"),
    Scoring.of(match=2, mismatch=-3, gap_open=5, gap_extend=2),
    Scoring.of("dna", gap_open=11, gap_extend=1),
]


def structural() -> None:
    """A centroid pair is in the core if its query letter is. Error is the share of core pairs not in both."""
    with (ROOT.parent / "shared/data/alignment/structural_pairs.tsv").open() as handle:
        rows = [(row["aligned1"], row["aligned2"]) for row in csv.DictReader(handle, delimiter="\t")]
    print("scheme\tcore: posterior\taccuracy\tall: posterior\taccuracy\tSpearman\tlimit held")
    for scoring in [*PROTEIN, Scoring.of("protein", mode="semiglobal"), Scoring.of("protein", mode="global")]:
        pairs, limits, errors, held = [], [], [], []
        for query, target in rows:
            letters = np.array([list(query), list(target)])
            filled = np.char.isalpha(letters)
            truth = (filled.cumsum(axis=1) - 1).T[filled.all(axis=0)]
            core = truth[np.char.isupper(letters[0, filled.all(axis=0)]), 0]
            centroid = credibility(query, target, scoring, threads=1).centroid
            true = are_true(centroid.pairs, set(map(tuple, truth.tolist())))
            in_core = np.isin(centroid.pairs.positions[:, 0], core)
            pairs.append([centroid.pairs.posteriors, true, in_core])
            limits.append(centroid.relative_limit())
            errors.append(1 - 2 * (true & in_core).sum() / (in_core.sum() + len(core)))
            held.append(len(truth) + len(true) - 2 * true.sum() <= centroid.limit())
        pooled = np.hstack(pairs)
        figures = [*pooled[:2, pooled[2] > 0].mean(axis=1), *pooled[:2].mean(axis=1), spearmanr(limits, errors)[0]]
        print(scoring, *(f"{figure:.3f}" for figure in (*figures, np.mean(held))), sep="\t")


def cooling() -> None:
    """Squared error of the posteriors of 400 simulated pairs, from identical to as remote as the scheme implies."""
    factors = (0.7, 0.8, 0.9, 1.0)
    print("scheme", *(f"{factor}: squared error, posterior − accuracy" for factor in factors), sep="\t")
    for scoring in PROTEIN + DNA:
        random, balanced = np.random.default_rng(1), balanced_weights(scoring)
        pairs = [diverged(scoring, random.random(), random) for _ in range(400)]
        cells = []
        for factor in factors:
            weights, squared, excess = Weights(factor * balanced.temperature, balanced.correction), 0.0, []
            for query, target, truth in pairs:
                dots = PairEnsemble(query, target, scoring, weights).dots
                true, centroid = are_true(dots, truth), centroid_of(dots)
                squared += ((dots.posteriors - true) ** 2).sum() + len(truth) - true.sum()
                excess.append(centroid.posteriors - are_true(centroid, truth))
            cells.append(f"{squared / len(pairs):.2f}, {np.concatenate(excess).mean():+.3f}")
        print(scoring, *cells, sep="\t")


def flanks() -> None:
    """The centroid of a shared domain of 100 letters between random flanks of 300, over 200 pairs."""
    print("scheme\tletters\ttemperature\ttrue pairs\tfalse pairs")
    cases = [(scoring, "usual", scoring.background) for scoring in PROTEIN + DNA]
    for scoring, name, shares in [*cases, (DNA[0], "80% AT", np.array([0.4, 0.1, 0.1, 0.4]))]:
        random, counts = np.random.default_rng(1), np.zeros(2)
        for _ in range(200):
            query, target, truth = shared_domain(shares, random)
            found = credibility(query, target, scoring, threads=1)
            counts += np.bincount(are_true(found.centroid.pairs, truth), minlength=2) / 200
        print(f"{scoring}\t{name}\t{found.temperature}\t{counts[1]:.1f}\t{counts[0]:.1f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["structural", "cooling", "flanks"]:
        {"structural": structural, "cooling": cooling, "flanks": flanks}[part]()
