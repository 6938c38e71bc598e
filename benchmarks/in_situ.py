"""Measure calling and assignment on the real pooled screen, through the commands with their defaults.

python benchmarks/in_situ.py [FOLDER]     (default: ../shared/data/in_situ)
"""

import csv
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict
from itertools import pairwise, permutations
from operator import methodcaller
from pathlib import Path

import numpy as np
from scipy.stats import chi2

from seqodds import barcodes
from seqodds.calls.barcodes.library import ANY_BASE, read_library
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.odds import decode
from seqodds.cli.main import main as seqodds

SURE = 0.99  # of a barcode that serves as truth
QUALITY_BINS = (0, 5, 10, 15, 20, 30, 100)


def run(*arguments: object) -> None:
    if status := seqodds([*map(str, arguments), "--quiet"]):
        sys.exit(status)


def table(path: Path, separator: str = "\t") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as handle:
        return list(csv.DictReader(handle, delimiter=separator))


def assign(calls: Path, listed: set[str]) -> list[dict[str, str]]:
    library, output = calls.with_name("library.txt"), calls.with_name("barcodes.tsv")
    library.write_text("\n".join(sorted(listed)))
    run("barcodes", calls, "--library", library, "-o", output, "--cells", calls.with_name("cells.tsv"))
    return table(output)


def share(rows: list[dict[str, str]], column: str, among: set[str]) -> str:
    return f"{sum(row[column] in among for row in rows) / len(rows):.2%}"


def phred(errors: float, bases: int) -> float:
    return -10 * np.log10(max(errors, 1e-9) / bases)


def calibration(calls: Path, library_path: Path) -> None:
    """Each call against the barcode that the read's other cycles point to, so that no call vouches for itself."""
    library = read_library(library_path)
    reads = BarcodeReads([calls], library)
    sample = reads.sample()
    truth, sureness = reads.assigner(SURE).held_out_bases(sample.odds, sample.numbers)
    judged = (truth != ANY_BASE) & sample.odds.any(axis=2)
    probabilities = decode(sample.odds[judged]).astype(float)
    errors = np.sort(probabilities)[:, :3].sum(axis=1)
    differs = probabilities.argmax(axis=1) != truth[judged]
    # Where the barcode is the wrong one, it differs from the call three times in four.
    expected = sureness[judged] * errors + (1 - sureness[judged]) * 0.75
    bins = np.digitize(-10 * np.log10(errors), QUALITY_BINS) - 1
    print(
        "\n| Quality | Bases | Differ | Predicted Q | Predicted, with the truth's doubt | Observed Q (95% interval) |"
    )
    print("| --- | --: | --: | --: | --: | --: |")
    groups = {f"{low} to {high}": bins == number for number, (low, high) in enumerate(pairwise(QUALITY_BINS))}
    for label, inside in {**groups, "All": bins >= 0}.items():
        if bases := int(inside.sum()):
            wrong = int(differs[inside].sum())
            low = phred(chi2.ppf(0.975, 2 * wrong + 2) / 2, bases)
            high = phred(chi2.ppf(0.025, 2 * wrong) / 2, bases) if wrong else None
            observed = f"{phred(wrong, bases):.1f} ({low:.1f} to {high:.1f})" if wrong else f"above {low:.1f}"
            predicted = " | ".join(f"{phred(each[inside].sum(), bases):.1f}" for each in (errors, expected))
            print(f"| {label} | {bases:,} | {wrong} | {predicted} | {observed} |")


def cells(calls: Path, real: set[str], decoys: set[str]) -> None:
    barcodes_of_cell = defaultdict(list)
    for row in assign(calls, real):
        if row["barcode"] and row["cell"] != "0":
            barcodes_of_cell[row["cell"]].append(row["barcode"])
    given = {row["cell"] for row in table(calls.with_name("cells.tsv")) if row["barcode"]}
    undisputed = {cell for cell, shown in barcodes_of_cell.items() if len(set(shown)) == 1}
    pairs = {cell for cell, shown in barcodes_of_cell.items() if len(shown) == 2}
    assign(calls, real | decoys)
    counts = {
        "Assigned": len(given),
        "Whose assigned reads show one barcode": len(undisputed),
        "With two assigned reads": len(pairs),
        "Of those, with two barcodes": len(pairs - undisputed),
        "Of those, assigned": len((pairs - undisputed) & given),
        "Assigned to reversed decoys": sum(row["barcode"] in decoys for row in table(calls.with_name("cells.tsv"))),
    }
    print(
        "\n| Cells | Count |\n| --- | --: |", *(f"| {label} | {count} |" for label, count in counts.items()), sep="\n"
    )


def remedies(calls: Path, real: set[str]) -> None:
    """Spoil the library in each way that an option mends, and follow the advice."""
    spoilers = [
        lambda text: text[::-1].translate(str.maketrans("ACGT", "TGCA")),
        lambda text: f"G{text}",
        lambda text: text[1:],
    ]
    spoilers += [methodcaller("translate", str.maketrans("ACGT", "".join(order))) for order in permutations("ACGT")][1:]
    library, mended = calls.with_name("library.txt"), 0
    enough = 0.9 * sum(bool(row["barcode"]) for row in assign(calls, real))
    for spoil in spoilers:
        library.write_text("\n".join(sorted(set(map(spoil, real)))))
        if remedy := barcodes(calls, library).remedy:
            mended += barcodes(calls, library, **asdict(remedy.frame)).assigned_reads >= enough
    print(f"The advice mends {mended} of {len(spoilers)} spoiled libraries.")


def main(folder: Path) -> None:
    screen, brain = folder / "pooled_screen", folder / "mouse_brain"
    real = {row["prefix"] for row in table(screen / "barcode_library.tsv")}
    decoys = {barcode[::-1] for barcode in real} - real
    codes = {row["Code"] for row in table(brain / "taglist.csv", ",")}
    with tempfile.TemporaryDirectory() as scratch:
        calls, brain_calls = Path(scratch, "screen.h5"), Path(scratch, "brain.h5")
        run("call", screen / "bases.csv", "-o", calls)
        run("call", brain / "intensities.tsv", "-o", brain_calls)
        rows = assign(calls, real | decoys)
        theirs = share(table(screen / "brieflow_reads.csv", ","), "barcode", real)
        print("| Share of reads | SeqOdds | brieflow |\n| --- | --: | --: |")
        print(f"| Match the library exactly | {share(rows, 'sequence', real)} | {theirs} |")
        print(f"| Assigned to real barcodes, beside decoys | {share(rows, 'barcode', real)} | |")
        print(f"| Assigned to reversed decoys | {share(rows, 'barcode', decoys)} | |")
        exact = share(assign(brain_calls, codes), "sequence", codes)
        print(f"| `mouse_brain`: match exactly ({len(codes) / 4**4:.1%} by chance) | {exact} | |")
        cells(calls, real, decoys)
        calibration(calls, screen / "barcode_library.tsv")
        remedies(calls, real)
        remedies(brain_calls, codes)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared/data/in_situ")
