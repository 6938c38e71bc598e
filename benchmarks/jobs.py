"""What a job costs: start-up and compiling, cores and memory, and Galaxy's own time. Needs Linux.

python benchmarks/jobs.py start-up
python benchmarks/jobs.py resources
python benchmarks/jobs.py galaxy REPORT.json      (a report that `make test-galaxy` left)
"""

import argparse
import json
import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from processes import seqodds

ROOT = Path(__file__).resolve().parents[1]

TINY = [
    "--help",
    "simulate --clusters 1000 -o tile.cif",
    "split data/run.tar -o tiles",
    "call data/tile.cif -o calls.h5",
    "call data/spots_long.csv -o calls.h5",
    "fastq data/tile_calls.h5",
    "barcodes data/spot_calls.h5 --library data/barcode_library.tsv",
    "qc data/tile_calls.h5 --reference data/genome.fasta --pdf report.pdf",
    "pvalue data/protein_pair.fasta",
    "pvalue --profile data/protein_profiles.hmm data/protein_profile_targets.fasta",
    "credibility data/protein_pair.fasta",
    "credibility --profile data/protein_profiles.hmm data/protein_profile_targets.fasta",
]
PREPARATIONS = [
    "simulate --clusters 200000 --reads 11 --barcodes 20000 -o spots.tsv --library library.tsv",
    "simulate --clusters 10000 --reads 100 -o few.cif",
    "call few.cif -o few.h5",
    "fastq few.h5 -o few.fastq",
]
USUAL = [
    ("200,000 clusters × 100 cycles", "simulate --clusters 200000 --reads 100 -o run.tar --genome genome.fasta"),
    ("that tile", "split run.tar -o tiles"),
    ("that tile", "call run.tar -o calls.h5"),
    ("its calls", "fastq calls.h5 -o reads.fastq.gz"),
    ("its calls, with a reference", "qc calls.h5 --reference genome.fasta --pdf report.pdf"),
    ("200,000 spots × 11 cycles", "call spots.tsv -o spots.h5"),
    ("their calls, 20,000 barcodes", "barcodes spots.h5 --library library.tsv -o barcodes.tsv"),
    ("10,000 reads of 100 against 5 kb", "pvalue few.fastq genome.fasta --both-strands -o pvalues.tsv"),
    ("those pairs", "credibility few.fastq genome.fasta --significance pvalues.tsv -o limits.tsv"),
]


def start_up(folder: Path) -> None:
    """As Galaxy runs a job, with a new home each time; and as Pulsar does, with a new copy of the library too."""
    (folder / "data").symlink_to(ROOT / "test-data")

    def job(command: str, cache: Path, library: Path | None = None) -> float:
        home = tempfile.mkdtemp(dir=folder)
        source = ROOT / "lib/seqodds"
        if not (library := library or Path(home, "lib")).exists():
            shutil.copytree(source, library / "seqodds", ignore=shutil.ignore_patterns("__pycache__"))
        variables = {"HOME": home, "SEQODDS_CACHE_DIR": cache, "PYTHONPATH": library, "PYTHONDONTWRITEBYTECODE": ""}
        return seqodds(*command.split(), folder=folder, variables=variables).cpu

    print("| Command | First job | Later job | Later job on Pulsar |\n| --- | --: | --: | --: |")
    for number, command in enumerate(TINY):
        cache, library = folder / f"cache_{number}", folder / "lib"
        times = job(command, cache, library), job(command, cache, library), job(command, cache)
        print(f"| `{command.replace('data/', '')}` | " + " | ".join(f"{each:.1f}" for each in times) + " |", flush=True)


def resources(folder: Path) -> None:
    """On two threads. Run it twice, so that nothing compiles, and on an idle machine."""
    for command in PREPARATIONS:
        seqodds(*command.split(), threads=2, folder=folder)
    print("| Tool | Input | CPU seconds | Cores kept busy | Peak MB |\n| --- | --- | --: | --: | --: |")
    for label, command in USUAL:
        wall, cpu, peak = seqodds(*command.split(), threads=2, folder=folder)
        print(f"| `{command.split()[0]}` | {label} | {cpu:.1f} | {cpu / wall:.1f} | {peak:.0f} |", flush=True)


def galaxy(report: Path) -> None:
    """The whole of a tool test: uploads, the job, its metadata and the checks."""
    times = defaultdict(list)
    for test in json.loads(report.read_text())["tests"]:
        times[test["id"].rpartition("-")[0]].append(test["data"]["time_seconds"])
    print("| Tool | Median seconds of a test |\n| --- | --: |")
    for tool, seconds in times.items():
        print(f"| `{tool}` | {statistics.median(seconds):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["start-up", "resources", "galaxy"])
    parser.add_argument("report", nargs="?", type=Path)
    args = parser.parse_args()
    if args.what == "galaxy":
        return galaxy(args.report)
    with tempfile.TemporaryDirectory() as folder:
        (start_up if args.what == "start-up" else resources)(Path(folder))


if __name__ == "__main__":
    main()
