"""Time the documentation's recurrences at realistic sizes, and check their p-values' intervals.

python benchmarks/recurrences.py speed | coverage [SEEDS] | counts [SEEDS] | lower [SEEDS]
"""

import io
import math
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from scipy.stats import binom

from seqodds.boltzmann.models.recurrence import model as recurrence_model
from seqodds.boltzmann.models.recurrence.random_inputs import RandomInputs
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import Scoring
from seqodds.recurrence import Effort

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from plain_recurrences import random_recurrence
from recurrence_pages import run_page

BASES = {"A": 0.3, "C": 0.2, "G": 0.2, "T": 0.3}


def examples():
    """Name, builder, input, temperature, and a score far in the upper tail. The inputs are simulated."""
    rng = np.random.default_rng(1)
    wrap, align = (run_page(f"recurrence-{name}", 1) for name in ("wrapping", "alignment"))

    def letters(count, frequencies):
        return "".join(rng.choice(list(frequencies), count, p=list(frequencies.values())))

    sizes = (1 + np.minimum(1 + rng.negative_binomial(4, 0.52, 100), 14)).tolist()
    query, target = letters(100, BASES), letters(100, BASES)
    target = target[:40] + query[20:32] + query[33:46] + target[65:]

    def aligning():
        return align.aligning(query, target, lambda a, b: 5 if a == b else -4, 12, 4)

    return [
        ("100 words, width 72", lambda: wrap.wrapping(sizes, 72), sizes, 10, -1),
        ("100 × 100 alignment", aligning, query + target, 4, 300),
    ]


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), f"{time.process_time() - start:.3f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def speed():
    with redirect_stdout(io.StringIO()):
        run_page("recurrence-alignment")  # loads the kernels
    print("| Model | Expand | Optimum | 1,000 samples | Differences | p-value | Deep p-value |\n" + "| --- " * 7 + "|")
    effort = Effort(threads=1)
    for name, build, symbols, temperature, deep in examples():
        model, expanding = timed(build)
        found, optimising = timed(model.given, symbols, temperature)
        cells = [expanding, optimising, timed(found.sample, 1000)[1], timed(found.differences, threads=1)[1]]
        for score in (found.optimum.score, deep):
            estimate, seconds = timed(model.p_value, score, effort=effort)
            cells.append(f"{seconds} ({estimate.p_value}{'' if estimate.precise else ', ' + estimate.status})")
        row(name, *cells)
    tuned = Significance(Scoring.of("dna"), effort=effort)
    tuned.of_score(100, 100, 290)
    print("\nThe tuned model's deep p-value at 100 × 100:", timed(tuned.of_score, 100, 100, 300)[1])


def judge(name, model, score, truth, seeds, temperature=None, slack=0.0):
    efforts = [Effort(budget=2, seed=seed, threads=1) for seed in range(seeds)]
    found = [model.p_value(score, temperature=temperature, effort=effort) for effort in efforts]
    covered = np.mean([each.log_low - slack <= truth <= each.log_high + slack for each in found])
    ratio = np.mean([math.exp(each.log_p - truth) for each in found])
    tilted = np.mean([each.method == "importance" for each in found])
    row(name, f"{math.exp(truth):.2e}", f"{tilted:.0%}", f"{covered:.0%}", f"{ratio:.3f}")
    return covered


def coverage(seeds=10):
    # These have few enough inputs to be summed exactly, but it is the sampler that is on trial.
    recurrence_model.ENUMERATION_SECONDS = 0
    print("| Model | True p | Importance sampled | Covered | Mean estimate / truth |\n" + "| --- " * 5 + "|")
    shares = []
    for seed in range(330, 350):
        case, temperature = random_recurrence(seed, 7, (0.002, 0.01, 0.05)[seed % 3]), 1.5 if seed % 2 else None
        score, truth = case.high_score(temperature)
        shares.append(
            judge(
                f"random {seed}, {'partition' if temperature else 'optimum'}",
                case.recurrence,
                score,
                truth,
                int(seeds),
                temperature,
            )
        )
    print(f"\nCovered: {np.mean(shares):.1%} overall, {min(shares):.0%} at least")


def counts(seeds=10, draws=1_000_000):
    """Inputs too long to enumerate, against plain sampling. The truth's own error of 6% widens the intervals."""
    wrap, align = (run_page(f"recurrence-{name}", 1) for name in ("wrapping", "alignment"))
    cases = [
        ("30 words", wrap.wrapping([2, 3, 3, 4, 4, 5, 6, 7, 9, 12] * 3, 24), None),
        ("24 × 32 alignment", align.aligning("AACT" * 6, "ACGT" * 8, lambda a, b: 9 * (a == b) - 4, 4, 2), None),
    ]
    print("| Model | Counted p | Importance sampled | Covered | Mean estimate / count |\n" + "| --- " * 5 + "|")
    for name, model, temperature in cases:
        null, rng = RandomInputs(model._scorer, temperature), np.random.default_rng(0)
        scores = np.sort(np.concatenate([null.score(null.draw_null(10_000, rng)) for _ in range(draws // 10_000)]))
        hits = np.count_nonzero(scores >= scores[-300] - 1e-9)
        judge(name, model, scores[-300], math.log(hits / draws), int(seeds), temperature, hits**-0.5)


def lower(seeds=10):
    """Paragraphs that are hard to wrap: against plain draws, against a closed form, and as deep as real words go."""
    wrapping, rng = run_page("recurrence-wrapping", 1).wrapping, np.random.default_rng(0)
    words, single = wrapping([2, 3, 3, 4, 4, 5, 6, 7, 9, 12] * 5, 30), wrapping([9, 9, 9, 6] * 10 + [9], 9)
    null = RandomInputs(words._scorer, None)
    scores = np.sort(np.concatenate([null.score(null.draw_null(10_000, rng)) for _ in range(200)]))
    print(
        "| Paragraph | True log10 p | Mean estimate | Spread | Half-width | Covered | CPU, s |\n" + "| --- " * 7 + "|"
    )
    for name, model, score, truth in (
        ("50 words, counted", words, scores[200], math.log10(np.mean(scores <= scores[200]))),
        ("41 words, one to a line", single, -16 * 34 - 6, binom.logsf(33, 40, 10 / 41) / math.log(10)),
        ("50 words, deep", words, 2 * scores[200], math.nan),
    ):
        efforts = [Effort(precision=0.2, seed=seed, threads=1) for seed in range(int(seeds))]
        found, seconds = zip(*(timed(model.p_value, score, tail="lower", effort=each) for each in efforts), strict=True)
        logs, (low, high) = (
            np.array([each.log10_p for each in found]),
            np.array([each.log10_interval for each in found]).T,
        )
        centre = logs.mean() if math.isnan(truth) else truth
        cells = truth, logs.mean(), logs.std(), np.mean(high - low) / 2, np.mean((low <= centre) & (centre <= high))
        row(name, *(f"{cell:.2f}" for cell in cells), max(seconds))


if __name__ == "__main__":
    {"speed": speed, "coverage": coverage, "counts": counts, "lower": lower}[sys.argv[1]](*sys.argv[2:])
