"""How true the default ensemble is: on structural alignments, on simulated relatives, and in unrelated flanks.

python benchmarks/credibility_calibration.py [structural] [simulated] [flanks]

The protein constants were fitted to these structural alignments: fit_ensemble.py gives the cross-validated figures.
"""

import sys
from pathlib import Path

import numpy as np

from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.scoring import Scoring

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from homologues import Homologues, appraise, are_true, evolved, family_pairs, flanked, shared_domain, summarise  # noqa: E402

PROTEIN = [
    {"alphabet": "protein"},
    {"matrix": "BLOSUM45", "gap_open": 14, "gap_extend": 2},
    {"matrix": "PAM250", "gap_open": 14, "gap_extend": 2},
    {"matrix": "PAM30", "gap_open": 9, "gap_extend": 1},
]
DNA = [{"alphabet": "dna"}, {"match": 2, "mismatch": -3, "gap_open": 5, "gap_extend": 2}]
FLANK = 50


def report(pairs: list[Homologues], scoring: Scoring) -> None:
    rows = [appraise(credibility(*pair[:2], scoring, threads=1).centroid, pair, scoring.mode) for pair in pairs]
    print(scoring, ", ".join(f"{name} {value:.3f}" for name, value in summarise(rows).items()), sep="\t", flush=True)


def structural() -> None:
    pairs = family_pairs(ROOT.parent / "shared")
    for scheme in PROTEIN[1:]:
        report(pairs, Scoring.of(**scheme, mode="global"))


def simulated() -> None:
    """300 pairs. The target has unrelated flanks in semiglobal mode, and both sequences do in local mode."""
    for scheme in [*DNA, PROTEIN[0], PROTEIN[-1]]:
        for mode, flanks in {"global": (0, 0), "semiglobal": (0, FLANK), "local": (FLANK, FLANK)}.items():
            random, scoring = np.random.default_rng(1), Scoring.of(**scheme, mode=mode)
            pairs = [evolved(scoring.alphabet, random) for _ in range(300)]
            report([flanked(pair, scoring.background, random, *flanks) for pair in pairs], scoring)


def flanks() -> None:
    """The centroid's true pairs, and its pairs in random flanks, as means over 200 local alignments."""
    print("scheme\tdomain\ttrue pairs\tpairs in the flanks")
    for scoring in (Scoring.of("protein"), Scoring.of("dna")):
        random, shares = np.random.default_rng(1), scoring.background
        cases = {
            "identical": [shared_domain(shares, random) for _ in range(200)],
            "evolved": [
                flanked(evolved(scoring.alphabet, random, 100), shares, random, FLANK, FLANK) for _ in range(200)
            ],
        }
        if scoring.alphabet == "dna":
            cases["identical, 80% AT"] = [shared_domain([0.4, 0.1, 0.1, 0.4], random) for _ in range(200)]
        for name, pairs in cases.items():
            counts = []
            for query, target, truth, *_ in pairs:
                found = credibility(query, target, scoring, threads=1).centroid.pairs
                outside = ((found.positions < truth[0]) | (found.positions > truth[-1])).any(axis=1)
                counts.append((are_true(found, truth).sum(), outside.sum()))
            print(scoring, name, *(f"{count:.1f}" for count in np.mean(counts, axis=0)), sep="\t", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["structural", "simulated", "flanks"]:
        {"structural": structural, "simulated": simulated, "flanks": flanks}[part]()
