"""Time credibility beside the published method, and on long, unrelated and many short pairs. One thread, CPU time.

python benchmarks/credibility.py [published] [sizes]
"""

import resource
import runpy
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seqodds.boltzmann.credibility.pairwise import credibility
from seqodds.boltzmann.scoring import Scoring
from seqodds.cli.main import main
from seqodds.io.letters import decode
from seqodds.io.sequences import read_sequences

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.insert(0, str(ROOT / "tests"))

from plain_ensembles import mutate, variation  # noqa: E402

DNA = Scoring.of("dna")
PUBLISHED = [(1, DNA, 5.2), (3, Scoring.of(match=4, mismatch=-5, gap_open=8, gap_extend=3), 4.0)]


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def published() -> None:
    plain = runpy.run_path(str(SHARED / "bench/plain_credibility.py"))["difference_distribution"]
    plain(np.ones((2, 2)), [], 12.0, 4.0, 5.2)
    print("pair\tscheme\tpublished, s\tours for both, ms\tratio per distribution\ttotal variation\tour bound")
    for number, scoring, temperature in PUBLISHED:
        records = read_sequences(SHARED / f"data/alignment/dna/human_mouse_{number}.fa")
        query, target = (scoring.encode(record.letters) for record in records)
        job = partial(credibility, query, target, scoring, temperature=temperature, threads=1)
        runs = [timed(job) for _ in range(3)]
        found, gaps = runs[0][1].optimal, (scoring.gap_open, scoring.gap_extend)
        scores = scoring.matrix[np.ix_(query, target)]
        theirs, exact = timed(partial(plain, scores, found.pairs.positions, *gaps, temperature))
        ours = np.median([seconds for seconds, _ in runs + [timed(job) for _ in range(4)]])
        errors = f"{variation(found.distribution, exact):.1e}\t{found.distribution.error:.1e}"
        print(f"{number}\t{scoring}\t{theirs:.1f}\t{1000 * ours:.0f}\t{2 * theirs / ours:.0f}\t{errors}", flush=True)


def through_the_command(queries: list[np.ndarray], targets: list[np.ndarray], *options: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}" for name in ("queries", "targets", "out")]
        for path, sequences in zip(paths, (queries, targets), strict=False):
            Path(path).write_bytes(b"".join(b">s%d\n%b\n" % (k, decode(s, "dna")) for k, s in enumerate(sequences)))
        seconds, status = timed(partial(main, ["credibility", *paths[:2], "-o", paths[2], "--threads", "1", *options]))
    assert status == 0
    return seconds


def sizes() -> None:
    random = np.random.default_rng(1)
    genome = random.integers(4, size=10_000_000, dtype=np.uint8)
    short = list(genome[:100_000].reshape(-1, 100))
    reads = [mutate(genome[start : start + 36], random, 0.02, 0) for start in random.integers(5350, size=10_000)]
    cases = {
        "1,000 related pairs of 100": (short, [mutate(one, random) for one in short], "--pairing", "zip"),
        "10,000 reads of 36 on 5,386": (reads, [genome[:5386]]),
        "unrelated 3,000": ([genome[:3000]], [genome[-3000:]]),
        "related 20,000": ([genome[:20_000]], [mutate(genome[:20_000], random, 0.2, 0.03)]),
        "a read of 150 on 5,000,000": ([mutate(genome[10**6 :][:150], random, 0.03)], [genome[:5_000_000]]),
        "unrelated 60 on 10,000,000": ([random.integers(4, size=60, dtype=np.uint8)], [genome]),
    }
    through_the_command(reads[:100], [genome[:5386]])
    print("case\tseconds\tpeak MB so far")
    for name, case in cases.items():
        seconds = through_the_command(*case)
        print(f"{name}\t{seconds:.2f}\t{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["published", "sizes"]:
        {"published": published, "sizes": sizes}[part]()
