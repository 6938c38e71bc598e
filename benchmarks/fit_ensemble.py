"""Fit the default ensemble's constants for protein to structural alignments, and cross-validate them by family.

python benchmarks/fit_ensemble.py

Gaps and hydropathy are fitted by the likelihood of the structural alignments, given their sequences. Each mode's
relative entropy is then the highest on a grid at which the 95% limit holds often enough, for the tightest limits.
The bonus for a pair is not fitted here. It, and the top of the local grid, were set so that the centroid finds as many
of the structural pairs of all these families as that of release 0.1.0 did.
"""

import math
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from seqodds import credibility
from seqodds.boltzmann.models.pairwise.ensemble import default_weights as model
from seqodds.boltzmann.models.pairwise.ensemble.ensemble import Forward
from seqodds.boltzmann.models.pairwise.ensemble.lattice import build_lattice, empty_log2
from seqodds.boltzmann.models.pairwise.ensemble.weights import Weights
from seqodds.boltzmann.scoring import Scoring

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from homologues import Homologues, appraise, family_pairs, listed_pairs, summarise  # noqa: E402

FOLDS = 3
ENTROPIES = {"global": (0.13, 0.15, 0.17), "semiglobal": (0.22, 0.27, 0.33), "local": (0.55, 0.65)}
LEAST_HELD = 0.925
GLOBAL = Scoring.of("protein", mode="global")
START = np.array([math.log(5), math.log(0.03), math.log(5), math.log(0.02), 0.0])


def decoded(point: np.ndarray) -> tuple[float, model.RemoteRelatives]:
    temperature, gap_odds, gap_length, end_gap_odds, _ = np.exp(point).tolist()
    gaps = {"gap_odds": gap_odds, "gap_length": gap_length, "end_gap_odds": end_gap_odds}
    return temperature, replace(model.PROTEIN, **gaps, hydropathy=float(point[4]) / 10)


def log_likelihood(pair: Homologues, weights: Weights) -> float:
    query, target, truth = pair[:3]
    gaps = (np.diff(truth, axis=0) - 1).ravel()
    own = weights.pairs[query[truth[:, 0]], target[truth[:, 1]]].sum()
    own += (weights.first_gap + weights.further_gap * (gaps[gaps > 0] - 1)).sum()
    own += weights.end_gaps(np.append(truth[0], np.array([len(query), len(target)]) - 1 - truth[-1])).sum()
    lattice = build_lattice(query, target, weights, "global", False)
    fraction, power = Forward(lattice, empty_log2(weights, "global", len(query), len(target))).total
    return own - math.log(fraction) - power * math.log(2)


def fit_gaps(pairs: list[Homologues]) -> model.RemoteRelatives:
    """Pairs are weighted by 1 / √length, so that the long families do not decide alone."""
    shares = np.array([len(pair.truth) ** -0.5 for pair in pairs])

    def loss(point: np.ndarray) -> float:
        temperature, remote = decoded(point)
        weights = model.pair_model(
            GLOBAL, replace(remote, pair_bonus=0.0), temperature, remote.gap_odds, remote.gap_length
        )
        return -np.average([log_likelihood(pair, weights) for pair in pairs], weights=shares)

    return decoded(minimize(loss, START, method="L-BFGS-B", options={"ftol": 1e-4, "eps": 1e-5}).x)[1]


def appraised(pairs: list[Homologues], remote: model.RemoteRelatives, mode: str, entropy: float) -> list[list[float]]:
    scoring = Scoring.of("protein", mode=mode)
    with patch.object(model, "PROTEIN", replace(remote, **{f"{mode}_entropy": entropy})):
        return [appraise(credibility(*pair[:2], scoring, threads=1).centroid, pair, mode) for pair in pairs]


def best_entropy(rows: np.ndarray) -> int:
    """`rows` is (entropies, pairs, figures)."""
    return max(np.flatnonzero(rows[:, :, 0].mean(axis=1) >= LEAST_HELD), default=0)


def main() -> None:
    drawn, listed = family_pairs(ROOT.parent / "shared"), listed_pairs(ROOT.parent / "shared")
    pairs, is_listed = drawn + listed, np.arange(len(drawn) + len(listed)) >= len(drawn)
    folds = np.unique([pair.family for pair in pairs], return_inverse=True)[1] % FOLDS
    fits = [fit_gaps([pairs[place] for place in np.flatnonzero(folds != fold)]) for fold in range(FOLDS)]
    final = fit_gaps(pairs)
    for mode, entropies in ENTROPIES.items():
        rows = np.empty((len(entropies), len(pairs), 7))
        for fold, remote in enumerate(fits):
            held_out = [pairs[place] for place in np.flatnonzero(folds == fold)]
            rows[:, folds == fold] = [appraised(held_out, remote, mode, entropy) for entropy in entropies]
        chosen = np.array([best_entropy(rows[:, folds != fold]) for fold in range(FOLDS)])
        final = replace(final, **{f"{mode}_entropy": entropies[best_entropy(rows)]})
        tables = dict(zip(entropies, rows, strict=True)) | {
            "cross-validated": rows[chosen[folds], np.arange(len(pairs))]
        }
        for name, table in tables.items():
            for kind, members in (("drawn", ~is_listed), ("listed", is_listed)):
                figures = ", ".join(f"{label} {value:.3f}" for label, value in summarise(table[members]).items())
                print(mode, name, kind, figures, sep="\t", flush=True)
    print(final)


if __name__ == "__main__":
    main()
