"""Time p-values beside the published sampler and beside other tools. One thread, CPU time.

python benchmarks/pvalue.py [published] [scoring] [answers] [workloads]

`scoring` needs parasail and pyopal; `answers` needs blastp and ssearch36 on the path.
"""

import csv
import math
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, RandomPairs
from seqodds.boltzmann.pairing import pair_up, read_comparisons
from seqodds.boltzmann.pvalues import Significance
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.tails import Effort
from seqodds.io.letters import PLAIN
from seqodds.io.sequences import Record, read_sequences

SHARED = Path(__file__).resolve().parents[2] / "shared"
PROTEINS = SHARED / "data/alignment/proteins"
PROTEIN = Scoring.of("protein")


def seconds(job: Callable[[], Any]) -> float:
    """Of this process and those that it starts."""
    before = time.process_time() + sum(os.times()[2:4])
    job()
    return time.process_time() + sum(os.times()[2:4]) - before


def published() -> None:
    plain = runpy.run_path(str(SHARED / "bench/plain_pvalue.py"))
    plain["compile_kernels"]()
    print("case\tpublished, s\tours, s (mean of 10 seeds)\tratio")
    ratios = []
    for case in plain["CASES"]:
        judges = [Significance(Scoring.of(case.kind), effort=Effort(seed=seed, threads=1)) for seed in range(11)]
        ours = np.mean([seconds(partial(judge.of_score, case.size, case.size, case.score)) for judge in judges][1:])
        theirs = plain["seconds_for_five_percent"](case)
        ratios.append(theirs / ours)
        print(f"{case.kind}, score {case.score}\t{theirs:.1f}\t{ours:.3f}\t{ratios[-1]:.0f}")
    print(f"geometric mean\t\t\t{np.exp(np.log(ratios).mean()):.0f}")


def scoring() -> None:
    import parasail
    import pyopal

    size, count = 300, 2048
    model = RandomPairs(PROTEIN, Null(size, size, PROTEIN.background, PROTEIN.background))
    inputs = model.draw_null(count, np.random.default_rng(1))
    rows, columns = inputs.letters.rows, inputs.letters.columns
    queries, targets = (["".join(PLAIN["protein"][code] for code in row) for row in side] for side in (rows, columns))
    aligner, database = pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1), pyopal.Database(targets)

    def striped(kernel: Any) -> list[int]:
        return [kernel(*pair, 12, 1, parasail.blosum62).score for pair in zip(queries, targets, strict=True)]

    assert striped(parasail.sw_striped_sat) == model.score(inputs).tolist()
    print("scorer\tbillion cells a second")
    for name, job in {
        "ours, both sequences differ from pair to pair": partial(model.score, inputs),
        "ours, one pair at a time, with the alignment": lambda: list(
            map(partial(align, scoring=PROTEIN), rows, columns)
        ),
        "parasail, striped, 8 bits": partial(striped, parasail.sw_striped_sat),
        "parasail, striped, 16 bits": partial(striped, parasail.sw_striped_16),
        "pyopal, one query against all": partial(aligner.align, queries[0], database, algorithm="sw"),
    }.items():
        print(f"{name}\t{size * size * count / min(seconds(job) for _ in range(3)) / 1e9:.1f}")


def answers() -> None:
    """The others' E-values for one target are p-values when small."""
    print("pair\tscore\tcomposition\tbackground\ts\tcommand, s\tblastp\ts\tssearch36\ts")
    for path in sorted(PROTEINS.glob("pair*.fa")):
        pair = read_comparisons(path)
        judges = [Significance(PROTEIN, null, effort=Effort(threads=1)) for null in ("composition", "background")]
        (hit, own), (_, standard) = (judge.of_pairs(pair)[0] for judge in judges)
        command = partial(printed, sys.executable, "-m", "seqodds", "pvalue", path, "--threads", 1)
        cells = [hit.score, own.log10_p, standard.log10_p, seconds(partial(judges[0].of_pairs, pair)), seconds(command)]
        with tempfile.TemporaryDirectory() as folder:
            query, target = Path(folder, "query.fa"), Path(folder, "target.fa")
            for file, record in ((query, hit.query), (target, hit.target)):
                file.write_text(f">{record.name}\n{record.letters.decode()}\n")
            for peer in (
                partial(printed, "blastp", "-query", query, "-subject", target, "-outfmt", 6),
                partial(printed, "ssearch36", "-q", "-T", 1, "-s", "BP62", "-f", -11, "-g", -1, "-m", 8, query, target),
            ):
                e_value = float(peer().split("\n")[0].split("\t")[10])
                cells += [math.log10(e_value) if e_value else -math.inf, seconds(peer)]
        print(path.stem, *(f"{cell:.2f}" for cell in cells), sep="\t")


def printed(*command: object) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def simulated_reads(genome: bytes, count: int, length: int, trimmed: float) -> list[Record]:
    """From either strand, most nearly right, a few junk."""
    rng, reads = np.random.default_rng(1), []
    strands = genome, genome[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))
    for number in range(count):
        size = rng.integers(25, length) if rng.random() < trimmed else length
        read = np.frombuffer(strands[number % 2], np.uint8)[rng.integers(len(genome) - size) :][:size].copy()
        wrong = rng.random(size) < rng.choice([0.002, 0.02, 0.1, 0.75], p=[0.7, 0.2, 0.07, 0.03])
        read[wrong] = rng.choice(list(b"ACGTACGTN"), wrong.sum())
        reads.append(Record(str(number), read.tobytes(), number + 1))
    return reads


def workloads() -> None:
    dna, phix = Scoring.of("dna"), read_sequences(SHARED / "data/phix/phiX174_illumina.fa")
    titin = read_sequences(PROTEINS / "titin_hum.aa")
    with (SHARED / "data/alignment/structural_pairs.tsv").open() as lines:
        rows = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    domains = list({Record.of(row["family"], row[side]): None for row in rows for side in ("aligned1", "aligned2")})
    chromosome = [
        Record("random", np.random.default_rng(1).choice(np.frombuffer(b"ACGT", np.uint8), 5_000_000).tobytes())
    ]
    print("workload\tpairs\taligning, s\tin all, s\tshort of the precision\twidest interval, decades")
    for name, comparisons in {
        "reads of 36, phiX": pair_up(simulated_reads(phix[0].letters, 30_000, 36, 0), phix, dna),
        "reads of 76, 30% trimmed, phiX": pair_up(simulated_reads(phix[0].letters, 30_000, 76, 0.3), phix, dna),
        "a read of 150, 5 Mb": pair_up(simulated_reads(chromosome[0].letters, 1, 150, 0), chromosome, dna),
        f"{len(domains)} protein domains, all against all": pair_up(domains, None, PROTEIN),
        "titin against itself": pair_up(titin, titin, PROTEIN),
        **{path.stem: read_comparisons(path) for path in sorted((SHARED / "data/alignment/dna").glob("human_*.fa"))},
    }.items():
        effort = Effort.for_run(len(comparisons), threads=1)
        judge = Significance(comparisons.scoring, effort=effort)
        start = time.process_time()
        hits = judge.align(comparisons)
        aligned = time.process_time()
        estimates = judge.of_hits(hits)
        times = f"{aligned - start:.1f}", f"{time.process_time() - start:.1f}"
        widest = max(np.ptp(estimate.log10_interval) for estimate in estimates)
        print(name, len(hits), *times, sum(not e.precise for e in estimates), f"{widest:.1f}", sep="\t", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, scoring, answers, workloads)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
