"""The paper's SNP experiment on simulated tiles: yield, mismatches and false SNPs, by caller and by filter.

python benchmarks/snps.py ../shared/bench [--seeds 5] [--ayb PROGRAM] [--3dec PROGRAM --3dec-model FILE] [--filters]

Needs bwa, samtools and freebayes. Each tile has 20 substitutions planted in a tenth of its molecules.
SNPs are called from bases of Q13 and up; counts in brackets are from Q20 and up.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from peers import absolute, add_peer_options, run_peers

from seqodds.cli.main import main as run_command

MODELS = ("full", "seraphim")
FILTERS = ["--keep-all", *(f"--max-error-rate={rate}" for rate in (0.03, 0.05, 0.2)), ""]
OWN_TILES = {
    "own 36, bad cycles": "--clusters 30000 --noise 0.13 --bad-cycles 5,30 --build-up 0.02 --lag 0.01",
    "own 76, crowded": "--clusters 15000 --reads 76 --density 0.05 --bleed 0.4 --mixed 0.05 --heavy-tails 0.15",
    "own 2 × 300": "--clusters 2500 --reads 300,300 --lag 0.002 --lead 0.001 --decay 0.004",
}


@dataclass(frozen=True)
class Experiment:
    tile: Path
    reads: str
    clusters: int
    genome: Path
    planted: set[int]
    yardstick: Path | None = None


def shell(script: str, *arguments: object, folder: Path | None = None) -> str:
    command = ["bash", "-c", f"set -euo pipefail; {script}", "bash", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder).stdout


def seqodds(*arguments: object) -> None:
    if run_command([*map(str, arguments), "--quiet", "--threads", "1"]):
        sys.exit(1)


def yardstick_tile(bench: Path, folder: Path, seed: int) -> Experiment:
    shell('"$1" "$2" ga36 "$3" --variants 0.1 --seed "$4"', sys.executable, bench / "make_tile.py", folder, seed)
    clusters = len((folder / "truth.txt").read_text().split())
    genome = bench.parent / "data/phix/phiX174_illumina.fa"
    return Experiment(folder / "s_1_0001.cif", "36", clusters, genome, set(), bench / "count_snps.sh")


def own_tile(options: str, folder: Path, seed: int) -> Experiment:
    words = options.split()
    given = dict(zip(words[::2], words[1::2], strict=True))
    tile, genome, variants = (folder / name for name in ("s_1_0001.cif", "genome.fa", "variants.tsv"))
    planting = ["--variants", 20, "--variant-frequency", 0.1, "--genome", genome, "--variant-table", variants]
    seqodds("simulate", "-o", tile, *words, *planting, "--seed", seed)
    planted = {int(line.split("\t")[1]) for line in variants.read_text().splitlines()[1:]}
    return Experiment(tile, given.get("--reads", "36"), int(given["--clusters"]), genome, planted)


def measure(experiment: Experiment, fastq: Path) -> Counter[str]:
    aligner = (
        'bwa mem -p ref.fa "$2"' if "," in experiment.reads else 'bwa aln -n 4 ref.fa "$2" | bwa samse ref.fa - "$2"'
    )
    script = f'cat "$1" > ref.fa; bwa index ref.fa; samtools faidx ref.fa; {aligner} | samtools sort -o reads.bam'
    shell(f"{script}; samtools index reads.bam", experiment.genome, fastq, folder=fastq.parent)
    lines = shell("samtools stats reads.bam | grep ^SN | cut -f 2,3", folder=fastq.parent).splitlines()
    stats = dict(line.split(":\t") for line in lines)
    counts = Counter(
        tiles=1,
        reads=experiment.clusters * len(experiment.reads.split(",")),
        kept=int(stats["sequences"]),
        mapped=int(stats["reads mapped"]),
        perfect=int(shell("samtools view -c -F 0x904 -e '[NM]==0' reads.bam", folder=fastq.parent)),
        bases=int(stats["bases mapped (cigar)"]),
        mismatches=int(stats["mismatches"]),
    )
    if experiment.yardstick:
        found = shell('bash "$1" "$2"', experiment.yardstick, fastq)
        counts.update({name: int(count) for name, count in (word.split("=") for word in found.split())})
    else:
        caller = 'freebayes -f ref.fa --pooled-continuous -F 0.02 -C 3 -q "$1" --haplotype-length 0 reads.bam'
        for least, suffix in ((13, ""), (20, "_q20")):
            rows = shell(caller, least, folder=fastq.parent).splitlines()
            sites = {int(row.split()[1]) for row in rows if row[0] != "#"}
            counts[f"planted{suffix}"] = len(sites & experiment.planted)
            counts[f"false{suffix}"] = len(sites - experiment.planted)
    return counts


def exports(experiment: Experiment, args: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    folder = experiment.tile.parent
    calls, fastq = folder / "calls.h5", folder / "reads.fastq"
    for model in MODELS if experiment.yardstick else MODELS[:1]:
        seqodds("call", experiment.tile, "--model", model, "--reads", experiment.reads, "-o", calls)
        as_published = ["--keep-all --quality=entropy"] * (model == "seraphim")
        for options in [*(FILTERS if args.filters else FILTERS[-1:]), *as_published]:
            seqodds("fastq", calls, *options.split(), "-o", fastq)
            yield f"SeqOdds {model} {options}".strip(), fastq
    if experiment.yardstick:
        yield from ((name, reads) for name, _, reads in run_peers(experiment.tile, args))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", type=absolute, help="the folder of make_tile.py and count_snps.sh")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--filters", action="store_true", help="also try other filters than the default")
    add_peer_options(parser)
    args = parser.parse_args()

    print("| Tile | Reads from | Kept, % | Mapped, % | Perfect, % | Mismatches, % | Planted SNPs | False SNPs |")
    print("| --- | --- | --: | --: | --: | --: | --: | --: |")
    for tile, options in {"ga36": "", **OWN_TILES}.items():
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for seed in range(1, 1 + (min(args.seeds, 2) if options else args.seeds)):
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                experiment = own_tile(options, folder, seed) if options else yardstick_tile(args.bench, folder, seed)
                for caller, fastq in exports(experiment, args):
                    totals[caller].update(measure(experiment, fastq))
        for caller, n in totals.items():
            shares = " | ".join(f"{100 * n[name] / n['reads']:.1f}" for name in ("kept", "mapped", "perfect"))
            planted, false = (f"{n[k]} ({n[k + '_q20']})" if options else n[k] for k in ("planted", "false"))
            snps = f"{planted} of {20 * n['tiles']} | {false}"
            print(f"| {tile} | {caller} | {shares} | {100 * n['mismatches'] / n['bases']:.2f} | {snps} |", flush=True)


if __name__ == "__main__":
    main()
