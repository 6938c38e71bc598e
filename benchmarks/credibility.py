"""Time credibility beside the published method, and on long, unrelated and many short pairs. One thread, CPU time.

python benchmarks/credibility.py [published] [sizes]
"""

import resource
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.scoring import Scoring
from seqodds.io.sequences import read_sequences

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.insert(0, str(ROOT / "tests"))

from plain_ensembles import mutate, variation  # noqa: E402

DNA = Scoring.of("dna")


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def published() -> None:
    plain = runpy.run_path(str(SHARED / "bench/plain_credibility.py"))["difference_distribution"]
    plain(np.ones((2, 2)), [], 12, 4, 5.2)
    print("pair\tpublished, s\tours for both, ms\tper distribution\tratio\ttotal variation\tour bound")
    for path in sorted((SHARED / "data/alignment/dna").glob("human_mouse_*.fa")):
        query, target = (DNA.encode(record.letters) for record in read_sequences(path))
        runs = [timed(partial(credibility, query, target, DNA, temperature=5.2, threads=1)) for _ in range(5)]
        ours, found = np.median([seconds for seconds, _ in runs]), runs[0][1].optimal
        with np.errstate(all="ignore"):
            theirs, exact = timed(partial(plain, DNA.matrix[np.ix_(query, target)], found.pairs.positions, 12, 4, 5.2))
        distance = f"{variation(found.distribution, exact):.1e}" if np.isfinite(exact).all() else "it overflows"
        figures = f"{theirs:.1f}\t{1000 * ours:.0f}\t{500 * ours:.0f}\t{2 * theirs / ours:.0f}"
        print(f"{path.stem}\t{figures}\t{distance}\t{found.distribution.error:.1e}", flush=True)


def sizes() -> None:
    random = np.random.default_rng(1)
    genome = random.integers(4, size=5_000_000, dtype=np.uint8)
    protein = Scoring.of("protein")
    titin = protein.encode(read_sequences(SHARED / "data/alignment/proteins/titin_hum.aa")[0].letters)
    cases = {
        "1,000 related pairs of 100": [(a, mutate(a, random), DNA) for a in genome[:100_000].reshape(-1, 100)],
        "1,000 reads of 36 on 5,386": [
            (mutate(genome[i : i + 36], random, 0.02, 0), genome[:5386], DNA) for i in range(1000)
        ],
        "unrelated 3,000": [(genome[:3000], genome[-3000:], DNA)],
        "related 20,000": [(genome[:20_000], mutate(genome[:20_000], random, 0.2, 0.03), DNA)],
        "titin with itself": [(titin, titin, protein)],
        "a read of 150 on 5,000,000": [(mutate(genome[10**6 :][:150], random, 0.03), genome, DNA)],
    }
    print("case\tseconds\tpeak MB so far")
    for name, pairs in cases.items():
        seconds = sum(timed(partial(credibility, *pair, threads=1))[0] for pair in pairs)
        print(f"{name}\t{seconds:.2f}\t{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}", flush=True)


if __name__ == "__main__":
    credibility("ACGTACGT", "ACGTTACGT", DNA)
    for part in sys.argv[1:] or ["published", "sizes"]:
        {"published": published, "sizes": sizes}[part]()
