"""Fit the networks of `seqodds columns`, and report their figures on families that were left out of the fit.

python benchmarks/fit_columns.py ../shared/data/alignment/families [--cases FILE] [--write]

Needs mafft, kalign and clustalw. The protein network learns from the structural families and from simulated ones, and
the DNA network from simulated ones alone. `--cases` keeps the alignments between runs.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from families import ALIGNERS, FIGURES, UNTRUSTED, figures, misplace, random_family, read_rows, realign, true_columns
from scipy.optimize import minimize
from scipy.special import expit

from seqodds.boltzmann.models.msa import evidence
from seqodds.boltzmann.models.msa.encoding import encode_alignment
from seqodds.boltzmann.models.msa.group import Group
from seqodds.io.alignments import as_alignment

SUBSETS = ((2, "mafft"), (4, "mafft"), (7, "clustalw"), (12, "kalign"), (20, "mafft"))
SIMULATED = {"dna": 150, "protein": 60}
FOLDS, UNITS, PENALTY, PAIRS_A_CASE = 5, 6, 1e-3, 500
EVENNESS = 0.25  # a pair weighs its case's size to minus this power, so that large families do not decide all
ARTIFICIAL_WEIGHT = 0.2  # of simulated and slipped protein cases, which cover what the real ones lack
SLIPPED = "a row slipped"


class Case(NamedTuple):
    alphabet: str
    name: str
    family: int
    reference: list[str]
    aligned: list[str]


class Examples(NamedTuple):
    case: Case
    features: np.ndarray
    right: np.ndarray


def make_cases(folder: Path) -> list[Case]:
    cases, rng = [], np.random.default_rng(1)
    for number, family in enumerate(map(read_rows, sorted(folder.glob("*.afa")))):
        rows = random.Random(1).sample(family, min(12, len(family)))  # as score_columns.py takes them
        cases.append(Case("protein", "12 rows, mafft", number, rows, realign(rows, "mafft")))
        for count, aligner in SUBSETS:
            rows = [family[row] for row in rng.permutation(len(family))[:count]]
            cases.append(Case("protein", f"{count} rows, {aligner}", number, rows, realign(rows, aligner)))
    rng = np.random.default_rng(2)
    for alphabet, count in SIMULATED.items():
        for number in range(count):
            rows = random_family(alphabet, int(rng.choice([2, 3, 5, 8, 12, 20])), rng)
            cases.append(Case(alphabet, "simulated", number, rows, realign(rows, list(ALIGNERS)[number % 3])))
    return cases


def with_slips(cases: list[Case]) -> list[Case]:
    rng = np.random.default_rng(3)
    slipped = [case for case in cases[::5] if len(case.aligned) <= 12]
    return cases + [case._replace(name=SLIPPED, aligned=misplace(case.aligned, rng)) for case in slipped]


def examples_of(case: Case) -> Examples:
    encoded = encode_alignment(as_alignment(case.aligned), case.alphabet)
    group, truth = Group(encoded.codes, encoded.alphabet), true_columns(case.reference, case.aligned)
    first, second = truth[group.first][group.both], truth[group.second][group.both]
    judged = (first != UNTRUSTED) & (second != UNTRUSTED)
    return Examples(case, evidence.evidence(group)[judged], (first == second)[judged])


def fit(examples: list[Examples]) -> list[list[float]]:
    """Least log loss with a ridge penalty. Easy pairs are thinned, and weigh more to make up for it."""
    rng, parts = np.random.default_rng(0), []
    for case, features, right in examples:
        chances = np.where(right, expit(-features[:, 1]) + 0.1, 1)
        chances = np.minimum(1, chances * PAIRS_A_CASE / max(chances.sum(), 1))
        taken = rng.random(len(right)) < chances
        weight = ARTIFICIAL_WEIGHT if case.alphabet == "protein" and case.name in ("simulated", SLIPPED) else 1
        parts.append((features[taken], right[taken], weight / chances[taken] / max(len(right), 1) ** EVENNESS))
    features, right, weights = (np.concatenate(each).astype(np.float32) for each in zip(*parts, strict=True))
    weights /= weights.sum()
    mean, spread = features.mean(axis=0), features.std(axis=0)
    design = np.column_stack([np.ones(len(right), np.float32), (features - mean) / spread])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        units = flat.astype(np.float32).reshape(1 + UNITS, -1)
        units[0, 0] = 1
        values = units[:, 1:] @ design.T
        values[1:] = np.tanh(values[1:])
        logits = units[:, 0] @ values
        residuals, slopes = weights * (expit(logits) - right), 1 - values**2
        slopes[0] = 1
        gradient = np.column_stack([values @ residuals, (units[:, :1] * slopes * residuals) @ design])
        gradient[0, 0] = 0
        log_loss = weights @ (np.logaddexp(0, logits) - right * logits).astype(float)
        return log_loss + PENALTY / 2 * flat @ flat, gradient.ravel() + PENALTY * flat

    start = rng.normal(0, 0.2, (1 + UNITS) * (1 + design.shape[1]))
    units = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x.reshape(1 + UNITS, -1)
    units[0, 0] = 1
    units[:, 2:] /= spread
    units[:, 1] -= units[:, 2:] @ mean
    return units.round(3).tolist()


def cross_validate(examples: list[Examples]) -> None:
    found = defaultdict(list)
    for fold in range(FOLDS):
        network = fit([each for each in examples if each.case.family % FOLDS != fold])
        for case, features, right in examples:
            if case.family % FOLDS == fold:
                found[case.alphabet, case.name].append((evidence.probabilities(features, network), right))
    for name, parts in found.items():
        print(f"| {', '.join(name)} | {figures(*map(np.concatenate, zip(*parts, strict=True)))} |", flush=True)


def write(networks: dict[str, list[list[float]]]) -> None:
    lines = [
        '"""The networks of `evidence.probabilities`. Written by benchmarks/fit_columns.py."""',
        "",
        "NETWORKS = {",
    ]
    for alphabet, units in networks.items():
        halves = [(", ".join(map(str, unit[:8])), ", ".join(map(str, unit[8:]))) for unit in units]
        lines += [f'    "{alphabet}": [', *(f"        [{a},\n         {b}]," for a, b in halves), "    ],"]
    Path(evidence.__file__).with_name("fitted.py").write_text("\n".join([*lines, "}  # fmt: skip", ""]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", type=Path)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--write", action="store_true", help="fit to all families, and store the result in the library")
    args = parser.parse_args()
    is_kept = args.cases and args.cases.exists()
    cases = [Case(*case) for case in json.loads(args.cases.read_text())] if is_kept else make_cases(args.families)
    if args.cases:
        args.cases.write_text(json.dumps(cases))
    print(f"| Alignments | {FIGURES} |\n| --- |{' --: |' * 5}")
    networks = {}
    for alphabet in ("protein", "dna"):
        examples = [examples_of(case) for case in with_slips(cases) if case.alphabet == alphabet]
        cross_validate(examples)
        networks[alphabet] = fit(examples)
    if args.write:
        write(networks)


if __name__ == "__main__":
    main()
