"""Hidden Markov models: HMMSTR on real proteins, the shipped models on real sequences, and tails against counts.

python benchmarks/hmms.py ../shared [--hmmstr FILE] [--only hmmstr shipped counts]

HMMSTR's model is HMMSTRTM_github/HMMSTR/HMMSTR.hmm in the repository TiburonB/HMMSTRTM, at 4bf8df1.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import seqodds
from seqodds.boltzmann.models.hmm.random_sequences import RandomSequences
from seqodds.boltzmann.significance.sampling import Streams
from seqodds.boltzmann.significance.tails import Effort, sample_tilted
from seqodds.io.sequences import Record, read_sequences


def convert_hmmstr(path: Path) -> dict[str, Any]:
    """Node 0 is the silent one. A state's label is its likeliest secondary structure: helix, strand or coil."""
    lines = [line.split() for line in path.read_text().splitlines() if line.strip()]
    states: dict[str, Any] = defaultdict(lambda: {"transitions": {}})
    start = {}
    for _, node, kind, *values in (line for line in lines if line[0] == "node" and line[1] != "0"):
        if not values:
            start[node] = float(kind)
        elif kind == "AA":
            states[node]["emissions"] = list(map(float, values[1:]))
        elif kind == "SS":
            helix, strand, short_helix, *coil = map(float, values[1:])
            shares = {"helix": helix + short_helix, "strand": strand, "coil": sum(coil)}
            states[node]["label"] = max(shares, key=shares.__getitem__)
    for source, target, chance in lines[lines.index(["START_OUTTRANS"]) + 1 : lines.index(["END_OUTTRANS"])]:
        states[source]["transitions"][target] = float(chance)
    background = list(map(float, next(line for line in lines if line[0] == "AA_ground")[1:]))
    return {"name": "HMMSTR", "alphabet": "protein", "background": background, "start": start, "states": dict(states)}


def domains(shared: Path) -> list[Record]:
    return [
        record for path in sorted((shared / "data/alignment/scop").glob("*.fa*")) for record in read_sequences(path)
    ]


def hmmstr(args: argparse.Namespace) -> None:
    if not args.hmmstr:
        return
    model = seqodds.read_hmm(convert_hmmstr(args.hmmstr))
    proteins = [record for record in domains(args.shared) if 290 <= len(record.letters) <= 310][::8][:12]
    print(f"{model!r}, on {len(proteins)} SCOP domains of 290 to 310 residues\n")
    print(f"| Answer | Median CPU, s | Most | Result |\n| --- |{' --: |' * 2} --- |")
    for name, options in {
        "Forward p-value": {},
        "Viterbi p-value": {"statistic": "viterbi"},
        "Forward p-value, background null": {"null": "background"},
        "Both labellings, with limits": None,
    }.items():
        found, seconds = [], []
        for protein in [proteins[0], *proteins]:
            start = time.process_time()
            if options is None:
                found.append(seqodds.hmm_credibility(model, protein, threads=1))
            else:
                found += seqodds.hmm_pvalues(model, protein, threads=1, **options)
            seconds.append(time.process_time() - start)
        if options is None:
            result = f"median limit {np.median([each.centroid.limit() for each in found[1:]]):.0f} positions"
        else:
            logs, precise = [row.log10_p for row in found], sum(row.status == "ok" for row in found[1:])
            result = f"log10 p from {min(logs):.1f} to {max(logs):.1f}; {precise} precise"
        print(f"| {name} | {np.median(seconds[1:]):.3f} | {max(seconds[1:]):.3f} | {result} |", flush=True)


def shipped(args: argparse.Namespace) -> None:
    model, found = seqodds.read_hmm("membrane-helices"), defaultdict(list)
    for record in domains(args.shared):
        kind = "membrane (class f)" if record.name.split("/")[1][0] == "f" else "other"
        found[kind].append(record)
    print(f"\n| SCOP domains | Count | With a helix, % | p < 0.01, % |\n| --- |{' --: |' * 3}")
    for kind, records in found.items():
        records = records[:: len(records) // 400 + 1]
        helix = [seqodds.hmm_credibility(model, each, threads=1).centroid.codes.any() for each in records]
        small = [row.p_value < 0.01 for row in seqodds.hmm_pvalues(model, records, precision=0.3, threads=1)]
        print(f"| {kind} | {len(records)} | {100 * np.mean(helix):.1f} | {100 * np.mean(small):.1f} |", flush=True)
    print(f"\n| DNA | Windows | Islands | Of them, by Gardiner-Garden's rule | p < 0.01 |\n| --- |{' --: |' * 4}")
    for name in ("human_chr7_windows", "mouse_chr11_windows"):
        records, islands = read_sequences(args.shared / f"data/alignment/repeats/{name}.fa"), []
        for record in records:
            segments = seqodds.hmm_credibility("cpg-islands", record, threads=1).centroid.segments()
            islands += [record.letters[each.start : each.end] for each in segments if each.label == "island"]
        counts = [(len(each), each.count(b"C"), each.count(b"G"), each.count(b"CG")) for each in islands]
        classic = sum(size >= 200 and c + g > size / 2 and cg * size > 0.6 * c * g for size, c, g, cg in counts)
        small = sum(row.p_value < 0.01 for row in seqodds.hmm_pvalues("cpg-islands", records, precision=0.3, threads=1))
        print(f"| {name} | {len(records)} | {len(islands)} | {classic} | {small} |", flush=True)


def counts(args: argparse.Namespace) -> None:
    """The score that 400 plain draws in 400,000 reach, estimated by importance sampling with five seeds."""
    models = {"cpg-islands": 300, "membrane-helices": 150}
    cases = [(seqodds.read_hmm(name), length) for name, length in models.items()]
    cases += [(seqodds.read_hmm(convert_hmmstr(args.hmmstr)), 50)] if args.hmmstr else []
    print("\n| Model | Statistic | Estimate / count, least and most |\n| --- | --- | --: |")
    for hmm, length in cases:
        for statistic in ("forward", "viterbi"):
            model, rng = RandomSequences(hmm, length, hmm.background, statistic), np.random.default_rng(1)
            scores = np.sort(np.concatenate([model.score(model.draw_null(4000, rng)) for _ in range(100)]))
            share, score = np.mean(scores >= scores[-400] - 1e-6), scores[-400] - 1e-6
            runs = (sample_tilted(model, np.array([score]), Effort(threads=1), Streams(seed)) for seed in range(5))
            ratios = [np.exp(run.tail(score).log_p) / share for run in runs]
            print(f"| {hmm.name} | {statistic} | {min(ratios):.2f}, {max(ratios):.2f} |", flush=True)


def main() -> None:
    parts = {"hmmstr": hmmstr, "shipped": shipped, "counts": counts}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--hmmstr", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for part in args.only:
        parts[part](args)


if __name__ == "__main__":
    main()
