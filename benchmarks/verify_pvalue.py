"""The slow checks of the p-values: brute-force tables, closed forms, coverage, approximations, real proteins.

python benchmarks/verify_pvalue.py [--shared ../shared] [--seeds 200] [CHECK ...]

Prints a table for each check, and exits with status 1 if any misses its mark.
"""

import argparse
import csv
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from direct_sampling import Case
from scipy.special import logsumexp
from scipy.stats import binom

from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import pair_model
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, RandomPairs
from seqodds.boltzmann.pairing import Comparisons, pair_up
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.estimate import LN10, Estimate, from_counts
from seqodds.boltzmann.significance.sampling import Run, Streams
from seqodds.boltzmann.significance.tails import Effort, estimate_tail, estimate_tails, sample_tilted
from seqodds.io.frequencies import parse_frequencies
from seqodds.io.letters import composition
from seqodds.io.sequences import Record, read_sequences

Row = tuple[bool, str]
DNA, PROTEIN = {"alphabet": "dna"}, {"alphabet": "protein"}
AT_RICH = "A=45,C=5,G=8,T=42"
LOW_COMPLEXITY = ",".join(f"{letter}={25 if letter in 'QPS' else 1}" for letter in "ARNDCQEGHILKMFPSTWYV")


def setup(
    options: dict[str, Any], m: int, n: int, given: str | None = None, both: bool = False
) -> tuple[Scoring, Null]:
    scoring = Scoring.of(**options)
    frequencies = scoring.background if given is None else parse_frequencies(given, scoring.alphabet)
    return scoring, Null(m, n, frequencies, frequencies, both)


def count(model: RandomPairs, thresholds: list[int], draws: float) -> list[Estimate]:
    run = Run(model, None, min(thresholds))
    run.extend(draws, Streams(0), None)
    return [from_counts(int((run.scores >= threshold).sum()), run.drawn) for threshold in thresholds]


def errors_apart(one: Estimate, other: Estimate) -> float:
    return (one.log_p - other.log_p) / math.hypot(one.relative_error, other.relative_error, 1e-4)


def tables(args: argparse.Namespace) -> Iterator[Row]:
    """Every score of each brute-force table that was reached 20 times or more."""
    for name, case in {
        "sw_blosum62_11_1_200x200": (PROTEIN, 200, 200),
        "sw_dna_5_-4_12_4_25x27": (DNA, 25, 27),
        "nw_blosum62_11_1_50x60": ({"mode": "global"}, 50, 60),
    }.items():
        table = np.loadtxt(args.shared / f"data/oracles/{name}.tsv", np.int64, comments=["#", "score"])
        table = table[(table[:, 1] >= 20) & (table[:, 1] < 0.95 * table[:, 2])]
        estimates = estimate_tails(pair_model(*setup(*case)), table[:, 0], Effort(precision=0.02))
        apart = np.abs([errors_apart(e, from_counts(*row[1:])) for e, row in zip(estimates, table, strict=True)])
        yield apart.max() < 3.5, f"{name}: {len(table)} scores, at most {apart.max():.1f} standard errors apart"


def closed_forms(args: argparse.Namespace) -> Iterator[Row]:
    rigid = {"gap_open": 1000, "gap_extend": 1000}
    for name, options, length, score, truth in [
        ("perfect match", DNA, 7000, 35_000, -7000 * math.log10(4)),
        ("global, no gaps", {**DNA, **rigid, "mode": "global"}, 500, 700, binomial_tail(500, 300)),
        ("global, no gaps", {**DNA, **rigid, "mode": "global"}, 5000, 7, binomial_tail(5000, 2223)),
        ("BLOSUM62, no gaps", {**PROTEIN, **rigid}, 1000, 6000, ungapped_tail(Scoring.of("protein"), 1000, 6000)),
    ]:
        found = Significance(Scoring.of(**options)).of_score(length, length, score).log10_p
        yield abs(found - truth) < 0.1, f"{name}, {length} letters, score {score}: {found:.2f}, truth {truth:.2f}"
    found = Significance(Scoring.of("protein")).of_score(1000, 1000, 6000).log10_p
    yield 0 < found - truth + 0.05 < 0.3, f"the same with gap 11 + k, which can add little: {found:.2f}"


def binomial_tail(trials: int, least: int) -> float:
    return logsumexp(binom.logpmf(np.arange(least, trials + 1), trials, 0.25)) / LN10


def ungapped_tail(scoring: Scoring, length: int, score: int) -> float:
    """Exact for each diagonal, by following its running score; so deep in the tail, the diagonals' chances add."""
    values, steps = np.unique(scoring.matrix.astype(int)), np.outer(scoring.background, scoring.background)
    running, reached = np.append(0.0, np.full(score - 1, -np.inf)), [-np.inf]
    for _ in range(length):
        moved = np.full(score + 1, -np.inf)
        for value in values:
            if chance := steps[scoring.matrix == value].sum():
                np.logaddexp.at(moved, np.clip(np.arange(score) + value, 0, score), running + math.log(chance))
        running, reached = moved[:-1], [*reached, np.logaddexp(reached[-1], moved[-1])]
    return np.logaddexp(reached[-1], math.log(2) + logsumexp(reached[:-1])) / LN10


def coverage(args: argparse.Namespace) -> Iterator[Row]:
    """The truth is the mean of the runs. Where plain sampling can reach the score, that mean must match its count."""
    for name, case, score, draws in [
        ("BLOSUM62, 11 + k", (PROTEIN, 60, 60), 46, 5e6),
        ("stiff gaps, 40 + 5k", ({"gap_open": 40, "gap_extend": 5}, 60, 60), 46, 5e6),
        ("weak gaps, 3 + k", ({"gap_open": 3, "gap_extend": 1}, 50, 50), 60, 5e6),
        ("low complexity", (PROTEIN, 50, 50, LOW_COMPLEXITY), 110, 5e6),
        ("GONNET1992, semiglobal", ({"matrix": "GONNET1992", "mode": "semiglobal"}, 30, 70), 40, 5e6),
        ("BLOSUM62, global", ({"mode": "global"}, 50, 60), 12, 5e6),
        ("DNA, linear phase, 11 + k", ({**DNA, "gap_open": 11, "gap_extend": 1}, 60, 60), 82, 5e6),
        ("DNA, 87% AT, both strands", (DNA, 40, 60, AT_RICH, True), 122, 5e6),
        ("DNA, free gaps", ({"match": 1, "mismatch": 0, "gap_open": 0, "gap_extend": 0}, 40, 40), 30, 5e6),
        ("DNA, p near 0.3", (DNA, 25, 27), 26, 1e6),
        ("BLOSUM62, deep", (PROTEIN, 100, 100), 150, 0),
        ("DNA, deep, 87% AT", (DNA, 100, 100, AT_RICH), 400, 0),
    ]:
        scoring, null = setup(*case)
        model, threshold = pair_model(scoring, null), scoring.whole.units(score)
        runs = [estimate_tail(model, threshold, Effort(seed=seed, threads=1)) for seed in range(args.seeds)]
        logs = np.array([run.log_p for run in runs])
        truth = logsumexp(logs) - math.log(len(runs))
        covered = np.mean([run.log_low <= truth <= run.log_high for run in runs])
        text = f"{name}: log10 p {truth / LN10:.3f}, covered {covered:.1%}, spread {logs.std():.1%}"
        apart = 0.0
        if draws:
            (counted,) = count(model, [threshold], draws)
            apart = (truth - counted.log_p) / math.hypot(counted.relative_error, logs.std() / math.sqrt(len(runs)))
            text += f"; counted {counted.log10_p:.3f} ({apart:+.1f} standard errors)"
        yield covered >= 0.9 and abs(apart) < 3.5, text


def starved(args: argparse.Namespace) -> Iterator[Row]:
    """Runs on a budget far too small, against one with all that it needs. Without smoothing, they stay starved."""
    for name, case, score, budget in [
        ("BLOSUM62, 500 × 500", (PROTEIN, 500, 500), 300, 0.1),
        ("BLOSUM62, global, 400 × 400", ({"mode": "global"}, 400, 400), 60, 0.1),
        ("DNA, 600 × 600", (DNA, 600, 600), 400, 0.1),
    ]:
        model = pair_model(*setup(*case))
        model.may_smooth = False
        truth = estimate_tail(model, score, Effort(precision=0.1, budget=30))
        runs = [estimate_tail(model, score, Effort(budget=budget, seed=seed)) for seed in range(args.seeds // 4)]
        covered = np.mean([run.log_low <= truth.log_p <= run.log_high for run in runs])
        width = np.median([run.log_high - run.log_low for run in runs]) / LN10
        error = np.median([run.log10_p - truth.log10_p for run in runs])
        size = np.median([run.effective_samples for run in runs])
        text = f"{name}: {truth.log10_p:.2f} ({truth.status}), covered {covered:.0%}; medians: {size:.0f} effective"
        yield covered >= 0.9, f"{text} samples, width {width:.1f}, error {error:+.2f} decades"


def windows(args: argparse.Namespace) -> Iterator[Row]:
    """A band around the planted path, against samples that score the whole matrix."""
    phix = Scoring.of("dna").encode(read_sequences(args.shared / "data/phix/phiX174_illumina.fa")[0].letters)
    shares = ",".join(f"{letter}={share}" for letter, share in zip("ACGT", composition(phix, "dna"), strict=False))
    for name, case, scores in [
        ("36 × 5,386, phiX's composition, both strands", (DNA, 36, 5386, shares, True), [72, 85, 120, 171]),
        ("the same, semiglobal", ({**DNA, "mode": "semiglobal"}, 36, 5386, shares, True), [65, 120]),
        ("50 × 4,000, 87% AT", (DNA, 50, 4000, AT_RICH), [142, 200]),
        ("BLOSUM62, 60 × 5,000", (PROTEIN, 60, 5000), [52, 70, 150]),
        ("BLOSUM62, 1,100 × 1,100", (PROTEIN, 1100, 1100), [68, 100]),
    ]:
        scoring, null = setup(*case)
        for score in scores:
            effort = Effort(precision=0.03, seed=score)
            window = estimate_tail(pair_model(scoring, null), score, effort)
            whole = estimate_tail(RandomPairs(scoring, null), score, Effort(budget=20))
            text = f"{name}, score {score}: {window.log10_p:.2f} ({window.method}), whole {whole.log10_p:.2f}"
            yield window.log_low <= whole.log_high and whole.log_low <= window.log_high, text


def direct(args: argparse.Namespace) -> Iterator[Row]:
    """Random cases against parasail: as a single row gets them, and from the band alone, as a huge target would."""
    apart: dict[str, list[float]] = defaultdict(list)
    missed: Counter[str] = Counter()
    for seed in range(100, 100 + args.cases):
        case = Case.random(seed)
        scores, model = case.null_scores(25 if seed % 8 == 0 else 1.5), pair_model(case.scoring, case.null)
        levels = [level for level in (0.9, 0.5, 0.1, 0.01, 1e-3, 1e-4) if level * len(scores) >= 10]
        for score in np.unique(np.quantile(scores, 1 - np.array(levels), method="higher")):
            threshold, effort = case.scoring.whole.units(score), Effort(seed=seed, threads=1)
            counted, found = from_counts(int((scores >= score).sum()), len(scores)), {}
            found["as printed"] = estimate_tail(model, threshold, effort)
            if threshold > model.lowest and (banded := model.suited_to(threshold)).margin:
                run = sample_tilted(banded, np.array([threshold]), effort, Streams(seed))
                estimate = banded.finish(replace(run.tail(threshold), run=run))
                found[f"band alone, {'ok' if estimate.approximation_error <= effort.precision else 'imprecise'}"] = (
                    estimate
                )
            for kind, estimate in found.items():
                missed[kind] += estimate.log_high < counted.log_low or estimate.log_low > counted.log_high
                apart[kind].append(errors_apart(estimate, counted) if "imprecise" not in kind else math.nan)
            missed["short"] += not found["as printed"].precise
    for kind, errors in apart.items():
        text, spread = f"{kind}: {len(errors)} scores, {missed[kind]} intervals miss the count's", rms(errors)
        text += "" if math.isnan(spread) else f"; {spread:.2f} standard errors apart (root mean square)"
        yield missed[kind] <= 0.02 * len(errors) and not spread > 1.4, text
    yield not missed["short"], f"{missed['short']} printed rows short of the precision"


def rms(values: Any) -> float:
    return math.sqrt(np.mean(np.square(values)))


def mixed_lengths(args: argparse.Namespace) -> Iterator[Row]:
    """Interpolated rows, spread evenly over the reads' identities, against a finer run for each read alone."""
    for name, options, given, longest in [
        ("even letters", DNA, "uniform", 76),
        ("70% AT, semiglobal", {**DNA, "mode": "semiglobal"}, "A=36,C=14,G=16,T=34", 100),
        ("87% AT, +2/-3, gap 5 + 2k", {"match": 2, "mismatch": -3, "gap_open": 5, "gap_extend": 2}, AT_RICH, 60),
        ("65% GC, gap 6 + 3k", {**DNA, "gap_open": 6, "gap_extend": 3}, "A=17,C=33,G=32,T=18", 150),
    ]:
        scoring, rng, letters = Scoring.of(**options), np.random.default_rng(args.seeds), list(b"ACGTN")
        shares = parse_frequencies(given, "dna")[:4]
        genome, reads = rng.choice(letters[:4], 6000, p=shares).astype(np.uint8), []
        for number in range(400):
            read = genome[rng.integers(5800) :][: rng.integers(20, longest + 1)].copy()
            wrong = rng.random(len(read)) < rng.choice([0.005, 0.03, 0.1, 0.2, 1])
            read[wrong] = rng.choice(letters, wrong.sum(), p=[*0.97 * shares, 0.03])
            reads.append(Record(str(number), read.tobytes(), number + 1))
        judge = Significance(scoring, both_strands=True, effort=Effort(budget=1, threads=1))
        results = judge.of_pairs(pair_up(reads, [Record("genome", genome.tobytes())], scoring))
        shared = [(hit, estimate) for hit, estimate in results if estimate.method == "interpolated"]
        finer = replace(judge, effort=Effort(precision=0.025, budget=2, threads=1))
        both = [(estimate, finer.of_hits([hit])[0]) for hit, estimate in shared[: args.seeds // 5]]
        covered = np.mean([estimate.log_low <= own.log_p <= estimate.log_high for estimate, own in both])
        errors = [estimate.log_p - own.log_p for estimate, own in both]
        text = f"{name}: {len(shared)} of {len(reads)} interpolated; of {len(both)}, covered {covered:.0%}"
        yield covered >= 0.9, f"{text}, {rms(errors):.1%} apart (root mean square), at most {np.abs(errors).max():.0%}"


def smoothed(args: argparse.Namespace) -> Iterator[Row]:
    """Runs with the kernel, against a long one without it."""
    for name, case, score, budget in [
        ("DNA, 600 × 600", (DNA, 600, 600), 400, 1),
        ("BLOSUM62, global, 400 × 400", ({"mode": "global"}, 400, 400), 60, 1),
        ("DNA, 87% AT, 500 × 520, few gaps", (DNA, 500, 520, AT_RICH), 1500, 0.5),
    ]:
        model = pair_model(*setup(*case))
        runs = [estimate_tail(model, score, Effort(budget=budget, seed=seed)) for seed in range(args.seeds // 20)]
        model.may_smooth = False
        truth = estimate_tail(model, score, Effort(precision=0.02, budget=40))
        covered = np.mean([run.log_low <= truth.log_p <= run.log_high for run in runs])
        bias, used = np.mean([run.log_p - truth.log_p for run in runs]), sum(run.method == "smoothed" for run in runs)
        text = f"{name}: {truth.log10_p:.2f} ± {truth.relative_error:.0%}; {used} of {len(runs)} smoothed"
        yield covered >= 0.9, f"{text}, covered {covered:.0%}, mean error {bias:+.1%}"


def proteins(args: argparse.Namespace) -> Iterator[Row]:
    """Real proteins of different families should get uniform p-values."""
    with (args.shared / "data/alignment/structural_pairs.tsv").open() as lines:
        rows = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    records = list({Record.of(row["family"], row[side]): None for row in rows for side in ("aligned1", "aligned2")})
    pairs = [(a, b) for a in range(len(records)) for b in range(a) if records[a].name != records[b].name]
    chosen = np.random.default_rng(1).permutation(pairs)[:3000]
    comparisons = Comparisons(records, records, chosen, Scoring.of("protein"))
    for null in ("composition", "background"):
        results = Significance(comparisons.scoring, null, effort=Effort(precision=0.1)).of_pairs(comparisons)
        p = np.exp([estimate.log_p for _, estimate in results])
        shares = ", ".join(f"{np.mean(p < level):.1%} below {level}" for level in (0.001, 0.01, 0.1, 0.5))
        yield null == "background" or np.mean(p < 0.01) <= 0.03, f"{null} null, {len(p)} pairs: {shares}"


def main() -> int:
    every = tables, closed_forms, coverage, starved, windows, direct, mixed_lengths, smoothed, proteins
    checks = {check.__name__: check for check in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"any of {', '.join(checks)} (default: all)")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--cases", type=int, default=24, help="random cases for `direct`, which needs parasail")
    args, misses = parser.parse_args(), 0
    for name in args.checks or checks:
        print(f"{name}:")
        for passed, text in checks[name](args):
            print(f"  {'ok  ' if passed else 'MISS'} {text}", flush=True)
            misses += not passed
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
