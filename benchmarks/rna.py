"""RNA: speed beside the peers, the coverage of p-values, and limits on known structures.

rna.py speed|tails|limits SHARED [--fftbor PROGRAM]
"""

import argparse
import csv
import logging
import math
import random
import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
import RNA
from processes import cost
from processes import seqodds as command
from scipy.stats import spearmanr

import seqodds
from seqodds.boltzmann.credibility.fourier import difference_distribution
from seqodds.boltzmann.credibility.result import Reference
from seqodds.boltzmann.models.rna.ensemble import Ensemble
from seqodds.boltzmann.models.rna.folding import least_energies
from seqodds.boltzmann.models.rna.shuffles import Shuffles
from seqodds.boltzmann.models.rna.weighting import CALIBRATED, PHYSICAL_TEMPERATURE, Weighting
from seqodds.boltzmann.posteriors import centroid_of
from seqodds.boltzmann.rna.structures import parse_structures
from seqodds.boltzmann.significance.splitting import split_tails
from seqodds.boltzmann.significance.tails import Effort
from seqodds.io.letters import base_codes


def random_rna(length, seed=1, letters="ACGU"):
    return "".join(np.random.default_rng(seed).choice(list(letters), length))


def codes(letters):
    return base_codes(letters.encode())


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def compare(what, ours, theirs):
    print(f"{what}: {ours:.3g} s against {theirs:.3g} s, {theirs / ours:.0f} times faster")


def speed(args):
    seqodds.rna_pvalues("GGCAUCGAGUUCACGAAAGUGAACUCGAUGCC", budget=0.1, threads=1)
    seqodds.rna_credibility(random_rna(30), threads=1)
    batch = [random_rna(100, seed) for seed in range(2000)]
    vienna = timed(lambda: [RNA.fold(letters) for letters in batch[:100]])[1] / 100 * len(batch)
    compare("2,000 100-mers, with structures", timed(lambda: seqodds.rna_folds(batch))[1], vienna)
    compare("energies alone", timed(lambda: least_energies(np.array(list(map(codes, batch)))))[1], vienna)

    shuffle, null = runpy.run_path(args.shared / "bench/plain_shuffle.py")["shuffle"], Shuffles.of(codes(batch[1]))
    plain = timed(lambda: [RNA.fold(shuffle(batch[1], random.Random(seed))) for seed in range(100)])[1] / 100
    found, seconds = timed(lambda: split_tails(null, [3600], Effort(0.1, threads=1))[0])
    needed = math.exp(-found.log_p) / found.relative_error**2
    compare(f"p = {found.p_value} to {found.relative_error:.0%}", seconds, plain * needed)
    found, seconds = timed(lambda: split_tails(null, [5300], Effort(threads=1))[0])
    print(f"log10 p = {found.log10_p:.2f}, from {np.round(found.log10_interval, 2)}: {seconds:.1f} s")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rna.fasta")
        for length in (300, 1500):
            letters = random_rna(length)
            path.write_text(f">random\n{letters}\n")
            whole = command("credibility", "--rna", path)
            print(f"credibility --rna, {length} bases: {whole.cpu:.1f} s, {whole.megabytes:.0f} MB")
    if args.fftbor:
        (fold,) = seqodds.rna_folds(letters := random_rna(300))
        theirs = cost(args.fftbor, letters, fold.structure, folder=args.fftbor.parent, variables={"OMP_NUM_THREADS": 1})
        for temperature in (PHYSICAL_TEMPERATURE, None):
            seconds = timed(lambda at=temperature: seqodds.rna_credibility(letters, temperature=at, threads=1))[1]
            compare(f"300 bases at temperature {temperature}, two distributions for FFTbor's one", seconds, theirs.cpu)


def tails(args):
    oracle = rows_of(args.shared / "data/oracles/rna_shuffles_76.tsv")
    for row, found in zip(oracle, seqodds.rna_pvalues([row["sequence"] for row in oracle], threads=1), strict=True):
        counted = int(row["as_stable"]) / int(row["shuffles"])
        print(f"energy {found.energy}: counted {counted:.3g} from {row['as_stable']}, found {found.p_value:.3g}")
    kinds = {"even": "ACGU", "AU-rich": "AAAUUUGC", "GC-rich": "GGGCCCAU", "with N": "ACGUACGUN"}
    for seed, (kind, letters) in enumerate(kinds.items()):
        null = Shuffles.of(codes(random_rna(40, seed, letters)))
        scores = null.score(null.draw_null(500_000, np.random.default_rng(seed)))
        threshold = np.sort(scores)[-150]
        truth = math.log(np.mean(scores >= threshold))
        runs = [split_tails(null, [threshold], Effort(budget=0.1, seed=run, threads=1))[0] for run in range(50)]
        covered, ratio = [run.log_low <= truth <= run.log_high for run in runs], [run.log_p - truth for run in runs]
        print(f"{kind}: {np.mean(covered):.0%} cover {math.exp(truth):.1e}; mean ratio {np.exp(ratio).mean():.2f}")
    # Too deep to count: short runs are set against one long one.
    arm = random_rna(22, 9)
    hairpin = arm + "GAAA" + arm[::-1].translate(str.maketrans("ACGU", "UGCA"))
    (long,) = seqodds.rna_pvalues(hairpin, threads=1, seed=0)
    runs = [seqodds.rna_pvalues(hairpin, budget=0.5, seed=run, threads=1)[0].log10_interval for run in range(1, 31)]
    covered = np.mean([low <= long.log10_p <= high for low, high in runs])
    print(f"perfect hairpin: {covered:.0%} cover {long.log10_p:.2f}, itself from {np.round(long.log10_interval, 2)}")


def limits(args):
    rows = rows_of(args.shared / "data/rna/archive_ii.tsv")
    families = np.array([row["name"].split("_")[0] for row in rows])
    for name, weighting in {"default": CALIBRATED, "physical": Weighting(PHYSICAL_TEMPERATURE)}.items():
        measures, reliability = [], np.zeros((3, 5))
        for row in rows:
            known = set(map(tuple, parse_structures([row["structure"]], row["name"])[0].pairs.tolist()))
            ensemble = Ensemble(codes(row["sequence"]), weighting)
            pairs = ensemble.pairs()
            centroid = centroid_of(pairs)
            distribution = difference_distribution(ensemble.differences(centroid.positions), 1e-4, threads=1)
            found = Reference(centroid, distribution, pairs.posteriors.sum())
            distance = len(known ^ set(map(tuple, centroid.positions.tolist())))
            error = distance / max(len(known) + len(centroid), 1)
            held = [distance <= found.limit(level) for level in (0.5, 0.8, 0.95)]
            measures.append([*held, distance, 1 - error, found.relative_limit()])
            likely = pairs.posteriors > 0.01
            is_known = [tuple(pair) in known for pair in pairs.positions[likely].tolist()]
            bins = np.minimum(5 * pairs.posteriors[likely], 4).astype(int)
            reliability += [np.bincount(bins, weights, 5) for weights in (None, pairs.posteriors[likely], is_known)]
        *held, distance, f1, relative = np.array(measures, float).T
        print(f"{name}: the limits at 0.5, 0.8 and 0.95 hold {np.mean(held, axis=1).round(3)}")
        print(
            "  by family:",
            {str(each): round(float(held[-1][families == each].mean()), 2) for each in np.unique(families)},
        )
        print(f"  centroid: {distance.mean():.1f} pairs from the known structure, F1 {f1.mean():.3f}")
        print(f"  Spearman's correlation of the relative limit with 1 - F1: {spearmanr(relative, -f1)[0]:.3f}")
        print("  pairs of probability {} are known {}".format(*(reliability[1:] / reliability[0]).round(2)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "tails", "limits"])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--fftbor", type=lambda text: Path(text).resolve(), help="with its parameter file beside it")
    logging.disable()  # some runs are meant to fall short of their precision
    arguments = parser.parse_args()
    globals()[arguments.part](arguments)
