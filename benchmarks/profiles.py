"""Profile HMMs beside pyhmmer and the published tables, and how often their intervals hold the truth.

python benchmarks/profiles.py SHARED [scores] [tables] [coverage] [unrelated] [real] [--seeds N]
"""

import argparse
import math
import sys
import time
from pathlib import Path

import numpy as np
from Bio import SeqIO

from seqodds.boltzmann.models.profile.hmmer_file import read_profiles
from seqodds.boltzmann.models.profile.random_targets import OwnSequences, RandomTargets
from seqodds.boltzmann.models.profile.sweep import bit_score
from seqodds.boltzmann.profiles.credibility import profile_credibility
from seqodds.boltzmann.profiles.pvalues import ProfileSignificance
from seqodds.boltzmann.significance.tails import Effort, estimate_tail
from seqodds.io.letters import composition, encode
from seqodds.io.sequences import Record, read_sequences

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from made_up_profiles import made_up_profile
from made_up_profiles import unrelated as random_text
from plain_profiles import pyhmmer_scores

REFERENCE_CELLS_PER_SECOND = 785e6  # of pyhmmer's Forward, on the machine that timed Newberg's code


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def row(*cells):
    print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


class Data:
    def __init__(self, shared):
        self.folder, self.oracles = shared / "data/alignment/profiles", shared / "data/oracles"
        self.profiles = {path.stem: read_profiles(path)[0] for path in sorted(self.folder.glob("*.hmm"))}
        self.sevenless = Record.of("7LESS_DROME", str(SeqIO.read(self.folder / "7LESS_DROME", "swiss").seq))
        self.titin = read_sequences(shared / "data/alignment/proteins/titin_hum.aa")[0]
        self.pairs = shared / "data/alignment/structural_pairs.tsv"
        self.globins = read_sequences(self.folder / "globins45.fa")

    def table(self, name):
        lines = (self.oracles / name).read_text().splitlines()
        return [line.split("\t") for line in lines if line[0] != "#"][1:]


def scores(data, _):
    row("profile", "targets", "highest bits", "largest difference from pyhmmer")
    for name in ("fn3", "Pkinase", "globins4"):
        texts = [record.letters.decode() for record in (data.sevenless, data.titin, *data.globins)]
        theirs = pyhmmer_scores(data.folder / f"{name}.hmm", texts)
        ours = {place: bit_score(data.profiles[name], encode(texts[place], "protein")) for place in theirs}
        row(name, len(ours), max(ours.values()), max(abs(ours[place] - theirs[place]) for place in ours))


def pyhmmer_speed(data):
    """Cells a second of Forward: the cost of searches that stop just after it, less those that stop before."""
    rng, path = np.random.default_rng(0), data.folder / "fn3.hmm"
    texts = [random_text("protein", 100, rng) for _ in range(1000)] * 20
    through, before = (
        min(timed(lambda last=last: pyhmmer_scores(path, texts, F3=0, **last))[1] for _ in range(3))
        for last in ({}, {"F1": 0})
    )
    return 86 * 100 * len(texts) / (through - before)


def tables(data, _):
    fn3, model = data.profiles["fn3"], RandomTargets(data.profiles["fn3"], 100)
    draws = model.draw_null(20_000, np.random.default_rng(0))
    model.score(draws)
    theirs, ours = pyhmmer_speed(data), draws.letters.size * len(fn3) / timed(model.score, draws)[1]
    print(f"Forward, million cells a second: pyhmmer {theirs / 1e6:.0f}, ours {ours / 1e6:.0f}")

    def answer(statistic, bits, precision):
        return ProfileSignificance(statistic, effort=Effort(precision, threads=1)).of_score([fn3], 100, bits)[0]

    answer("forward", 100, 0.2)
    deviations = []
    for bits, count, total, _ in data.table("hmm_forward_fn3_L100.tsv")[1:]:
        p, share = answer("forward", float(bits), 0.015).p, int(count) / int(total)
        expected = math.exp(p.log_p)
        error = (math.exp(p.log_high) - math.exp(p.log_low)) / 3.92
        variance = max(expected, share) * (1 - expected) / int(total) + error**2
        deviations.append((share - expected) / math.sqrt(variance))
    print(f"Counted tail, {len(deviations)} thresholds: at most {np.abs(deviations).max():.1f} standard errors apart")
    row("statistic", "bits", "log10 p", "Newberg", "standard errors apart", "HMMER", "seconds", "times faster")
    for statistic, bits, log10_p, error, *_, seconds, _ in data.table("hmm_newberg_thermo_fn3_L100.tsv"):
        found, spent = timed(answer, statistic, float(bits), 0.03)
        apart = (found.p.log10_p - float(log10_p)) * math.log(10) / math.hypot(float(error), found.p.relative_error)
        ratio = float(seconds) * REFERENCE_CELLS_PER_SECOND / theirs / spent
        row(statistic, bits, found.p.log10_p, log10_p, apart, found.hmmer_log_p / math.log(10), spent, ratio)


def coverage(data, seeds):
    """The truth is a run with a quarter of the error; a small budget shows the rows that admit to being imprecise."""
    fn3, made1 = data.profiles["fn3"], data.profiles["MADE1"]
    biased = composition(encode("PPPPPPPPSSSSSSGGGGGTTTVVEEAAWYLK", "protein"), "protein")
    cases = {
        "fn3, 100 letters, 12 bits": (RandomTargets(fn3, 100), 12, 10),
        "fn3, 60 letters, biased, Viterbi 25": (RandomTargets(fn3, 60, biased, "viterbi"), 25, 10),
        "MADE1, 100 letters, AT-rich, 45": (RandomTargets(made1, 100, np.array([0.4, 0.1, 0.1, 0.4])), 45, 10),
        "Pkinase, 25 letters, 30": (RandomTargets(data.profiles["Pkinase"], 25), 30, 10),
        "gappy 30 columns, 90 letters, 50, budget 0.5": (RandomTargets(made_up_profile(30, gaps=0.2), 90), 50, 0.5),
        "12 DNA columns, 150 letters, Viterbi 12": (
            RandomTargets(made_up_profile(12, "dna", spread=0.1), 150, None, "viterbi"),
            12,
            10,
        ),
        "15 columns, 300 letters, 150 (many hits)": (RandomTargets(made_up_profile(15, spread=0.1), 300), 150, 10),
        "the same, budget 0.1": (RandomTargets(made_up_profile(15, spread=0.1), 300), 150, 0.1),
        "sensitivity: fn3, 100 letters, Viterbi 50": (OwnSequences(fn3, 100, "viterbi"), 50, 10),
    }
    row("case", "log10 p", "covered", "precise", "median ratio")

    def report(name, truth, runs):
        covered, precise = np.mean([(run.log_low <= truth <= run.log_high, run.precise) for run in runs], axis=0)
        row(name, truth / math.log(10), covered, precise, np.median([math.exp(run.log_p - truth) for run in runs]))

    for name, (model, bits, budget) in cases.items():
        runs = [estimate_tail(model, bits, Effort(0.05, budget, seed, 1)) for seed in range(seeds)]
        report(name, estimate_tail(model, bits, Effort(0.0125, 30, seeds, 1)).log_p, runs)
    judges = (ProfileSignificance(effort=Effort(seed=seed, threads=1)) for seed in range(seeds))
    runs = [judge.of_score([fn3], 60, 35)[0].sensitivity for judge in judges]
    truth = estimate_tail(OwnSequences(fn3, 60), 35, Effort(0.004, 60, threads=1)).log_p
    report("sensitivity from the p-value's samples: fn3, 60 letters, 35", truth, runs)


def unrelated(data, _):
    """Real proteins against the globin profile. The set has no globins."""
    rows = [line.split("\t") for line in data.pairs.read_text().splitlines()[1:]]
    targets = {Record.of(cells[1 + side], cells[8 + side]) for cells in rows for side in (0, 1)}
    pairs = [(data.profiles["globins4"], target) for target in sorted(targets, key=lambda target: target.letters)]
    answers, spent = timed(ProfileSignificance(effort=Effort(threads=1)).of_pairs, pairs)
    shares = {level: f"{np.mean([a.p.log_p < math.log(level) for a in answers]):.3f}" for level in (0.01, 0.1, 0.5)}
    print(f"{len(pairs)} proteins in {spent:.1f} s; share of p-values below each level: {shares}")


def real(data, _):
    judge = ProfileSignificance(effort=Effort(threads=1))
    judge.of_pairs([(data.profiles["globins4"], data.globins[1])])
    profile_credibility(data.profiles["fn3"], "ACDEFGH")
    row("profile", "target", "bits", "log10 p", "interval", "status", "HMMER", "seconds", "credibility, seconds")
    pairs = [("globins4", data.globins[0]), *((n, t) for t in (data.sevenless, data.titin) for n in ("fn3", "Pkinase"))]
    for name, target in pairs:
        profile = data.profiles[name]
        (found,), spent = timed(judge.of_pairs, [(profile, target)])
        credible = timed(profile_credibility, profile, target.letters.decode())[1]
        estimate = f"{found.p.log10_p:.2f}", "{:.2f} to {:.2f}".format(*found.p.log10_interval), found.p.status
        row(name, target.name, found.question.score, *estimate, found.hmmer_log_p / math.log(10), spent, credible)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scores, tables, coverage, unrelated, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()
    for part in args.parts:
        parts[part](Data(args.shared), args.seeds)
