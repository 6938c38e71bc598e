"""Large runs of p-values: their cost beside ssearch36, their truth, and the coverage of fitted intervals.

python benchmarks/searches.py [against_all] [whole_set] [blast_hits] [many_hits] [coverage]

Times are CPU seconds of whole processes on one thread. It needs ssearch36 and BLAST on the path.
"""

import csv
import logging
import random
import runpy
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from processes import cost, seqodds

from seqodds import Scoring, pvalue, pvalues
from seqodds.io.letters import PLAIN
from seqodds.io.sequences import Record, read_sequences

SHARED = Path(__file__).resolve().parents[2] / "shared"
ALIGNMENT = SHARED / "data/alignment"
DOMAINS = read_sequences(ALIGNMENT / "scop/domains.fa")
score_search = runpy.run_path(str(SHARED / "bench/score_search.py"))["score"]


def write_fasta(path: Path, records: list[Record]) -> Path:
    path.write_text("".join(f">{record.name}\n{record.letters.decode()}\n" for record in records))
    return path


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def figures(fasta: Path, table: Path) -> str:
    return " ".join(f"{name}={value:.4g}" for name, value in score_search(fasta, table).items())


def against_all(folder: Path) -> None:
    small = write_fasta(folder / "small.fa", DOMAINS[::40])
    seqodds("pvalue", small, "--max-e-value", 10)  # compiles
    for name, chosen in (("at random", random.Random(1).sample(DOMAINS, 1000)), ("in a row", DOMAINS[2000:3000])):
        fasta, ours, theirs = write_fasta(folder / "domains.fa", chosen), folder / "ours", folder / "theirs"
        spent = seqodds("pvalue", fasta, "--max-e-value", 10, "-o", ours).cpu
        peer = cost("ssearch36", "-s", "BP62", "-T", 1, "-E", 10, "-m", f"F8 {theirs}", "-m", 8, fasta, fasta).cpu
        print(f"1,000 domains {name}: ratio {spent / peer:.2f}")
        print(f"  seqodds {spent:.1f} s", figures(fasta, ours))
        print(f"  ssearch36 {peer:.1f} s", figures(fasta, theirs), flush=True)


def whole_set(folder: Path) -> None:
    fasta, table = ALIGNMENT / "scop/domains.fa", folder / "all"
    spent = seqodds("pvalue", fasta, "--max-e-value", 10, "-o", table)
    print(f"5,079 domains: {spent.cpu:.1f} s, {spent.megabytes:.0f} MiB", figures(fasta, table))


def blast_hits(folder: Path) -> None:
    fasta, hits, table = write_fasta(folder / "db.fa", DOMAINS[::20]), folder / "hits", folder / "judged"
    cost("makeblastdb", "-in", fasta, "-dbtype", "prot")
    cost("blastp", "-query", fasta, "-db", fasta, "-outfmt", 6, "-out", hits)
    seqodds("pvalue", fasta, fasta, "--hits", hits, "-o", table)
    counts: Counter[tuple[str, bool]] = Counter()
    for (query, target), row in {(row["query"], row["target"]): row for row in rows_of(table)}.items():
        one, other = (name.split("/")[1].split(".") for name in (query, target))
        kind = (
            "self" if query == target else "true" if one[:3] == other[:3] else "false" if one[:2] != other[:2] else "?"
        )
        counts[kind, float(row["q_value"]) < 0.05] += 1
    for kind in ("true", "false"):
        print(
            f"{kind} hits of blastp with q < 0.05: {counts[kind, True]} of {counts[kind, True] + counts[kind, False]}"
        )


def families(count: int, members: int, rng: np.random.Generator) -> list[Record]:
    """Simulated full-length proteins: one to five domains in a row, and relatives from 20 to 100% identical."""
    scoring, records = Scoring.of("protein"), []
    changes = scoring.background[:20] * np.exp(0.32 * scoring.matrix[:20, :20]) * (1 - np.eye(20))
    changes = (changes / changes.sum(axis=1, keepdims=True)).cumsum(axis=1)
    letters = np.frombuffer(PLAIN["protein"].encode(), np.uint8)
    for family in range(count):
        parts = rng.choice(len(DOMAINS), rng.choice([1, 2, 3, 4, 5], p=[0.25, 0.35, 0.2, 0.12, 0.08]))
        root = scoring.encode(b"".join(DOMAINS[part].letters for part in parts)) % 20
        for member in range(members):
            share = rng.uniform(0, 0.8)
            changed = (changes[root, :-1] < rng.random((len(root), 1))).sum(axis=1)
            codes = np.where(rng.random(len(root)) < share, changed, root)
            for place in rng.integers(len(root), size=rng.poisson(0.02 * share * len(root))):
                size = rng.geometric(0.3)
                kept = codes[:place], rng.choice(root, size * rng.integers(2)), codes[place + size * rng.integers(2) :]
                codes = np.concatenate(kept)
            records.append(Record(f"family{family}_{member}", letters[codes].tobytes(), len(records) + 1))
    return records


def simulated_search(folder: Path, queries: int, rng: np.random.Generator) -> tuple[Path, Path, Path]:
    """Each query has 40 relatives and 10 chance hits."""
    records = families(queries, 41, rng)
    targets = [record for place, record in enumerate(records) if place % 41]
    with (folder / "hits").open("w") as table:
        for place, query in enumerate(records[::41]):
            for target in [*range(40 * place, 40 * place + 40), *rng.integers(len(targets), size=10)]:
                print(query.name, targets[target].name, *[1] * 10, sep="\t", file=table)
    return (
        write_fasta(folder / "queries.fa", records[::41]),
        write_fasta(folder / "targets.fa", targets),
        folder / "hits",
    )


def many_hits(folder: Path) -> None:
    rng = np.random.default_rng(1)
    queries, targets, hits = simulated_search(folder, 2000, rng)
    spent = seqodds("pvalue", queries, targets, "--hits", hits, "-o", folder / "judged")
    rows = rows_of(folder / "judged")
    length = np.mean([int(row["target_length"]) for row in rows])
    print(f"{len(rows):,} hits, mean length {length:.0f}: {spent.cpu:.0f} s, {spent.megabytes:.0f} MiB")
    print(" ", dict(Counter((row["method"], row["status"]) for row in rows)))
    letters = {record.name: record for path in (queries, targets) for record in read_sequences(path)}
    fitted = [row for row in rows if row["method"] == "fitted"]
    chosen = [fitted[place] for place in rng.choice(len(fitted), 40, replace=False)]
    intervals = [(float(row["log10_p_low"]), float(row["log10_p_high"])) for row in chosen]
    covered("simulated hits", [(letters[row["query"]], letters[row["target"]]) for row in chosen], intervals)


def covered(name: str, pairs: list[tuple[Record, Record]], intervals: list[Any], **options: Any) -> None:
    """Against a run of each pair's own, whose error of 10% counts against the interval."""
    own = np.array([pvalue(*pair, precision=0.1, budget=2, threads=1, seed=2, **options).log10_p for pair in pairs])
    low, high = np.array(intervals).T
    inside, errors = (low <= own) & (own <= high), (own - (low + high) / 2) / ((high - low) / 2)
    print(
        f"{name}: {inside.sum()} of {len(pairs)} covered; rms error {np.sqrt(np.mean(errors**2)):.2f} half-widths",
        flush=True,
    )


def coverage(folder: Path) -> None:
    """Of each run, the fitted rows with the oddest compositions, most unlike lengths, least p, and at random."""
    rng = np.random.default_rng(3)
    biased = [record for record in read_sequences(ALIGNMENT / "repeats/low_complexity.fa") if len(record.letters) < 400]
    peptides = [Record(f"peptide{n}", DOMAINS[n].letters[: 8 + n]) for n in range(12)]
    proteins = [*(record for record in DOMAINS[3100:3200] if len(record.letters) < 300), *biased, *peptides]
    shares = rng.dirichlet([6] * 4, 40)
    roots = [rng.choice(np.frombuffer(b"ACGT", np.uint8), rng.integers(20, 300), p=share) for share in shares]
    relatives = [np.where(rng.random(len(r)) < rng.uniform(0, 0.6), rng.permutation(r), r) for r in roots]
    dna = [Record(f"dna{place}", letters.tobytes()) for place, letters in enumerate(roots + relatives)]
    for name, records, options in (
        ("BLOSUM62, unmasked", proteins, {"mask": "none"}),
        ("PAM70, 10 + k", proteins, {"matrix": "PAM70", "gap_open": 10}),
        ("GONNET1992, 10 + 0.5k", proteins, {"matrix": "GONNET1992", "gap_open": 10, "gap_extend": 0.5}),
        ("BLOSUM62, global", proteins[::2], {"mode": "global"}),
        ("DNA, +2/-3, 5 + 2k", dna, {"match": 2, "mismatch": -3, "gap_open": 5, "gap_extend": 2}),
        ("DNA, semiglobal", dna[::2], {"mode": "semiglobal"}),
    ):
        results = pvalues(records, threads=1, **options)
        rows = [row for row in results if row.estimate.method == "fitted" and row.log10_p < -0.2]
        orders = [lambda row: -unevenness(row.hit), lambda row: -abs(np.log(row.query_length / row.target_length))]
        orders += [lambda row: row.log10_p, lambda _: rng.random()]
        chosen = list({row: None for order in orders for row in sorted(rows, key=order)[:30:3]})
        sampled = sum(row.estimate.method != "fitted" for row in results)
        pairs, intervals = [(r.hit.query, r.hit.target) for r in chosen], [r.log10_interval for r in chosen]
        covered(f"{name} ({sampled} of {len(results):,} rows sampled)", pairs, intervals, **options)


def unevenness(hit: Any) -> float:
    return sum((count / len(r.letters)) ** 2 for r in (hit.query, hit.target) for count in Counter(r.letters).values())


if __name__ == "__main__":
    logging.getLogger("seqodds").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (against_all, whole_set, blast_hits, many_hits, coverage)}
    for part_name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part_name](Path(scratch))
