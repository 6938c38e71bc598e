"""Give each read its barcode in a library, and the probability that it is right."""

import argparse
import logging
import sys

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.cli.arguments import add_seed, bounded, input_path, output_path

log = logging.getLogger("seqodds")

_POOR_MATCH = 0.8  # with this share of reads in no library, the inputs are likelier wrong than the experiment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("calls", nargs="+", type=input_path, metavar="CALLS", help="files made by 'seqodds call'")
    add("--library", required=True, type=input_path, metavar="FILE", help="barcodes: FASTA, a list or a table")
    add("--column", metavar="NAME", help="the library's column of barcodes, by name or number (default: found)")
    add("--read", metavar="I1,I2", help="of several reads, those that hold the barcode, in order: 1, 2, I1, I2")
    add(
        "--min-probability",
        type=bounded(float, 0, 1),
        default=MIN_PROBABILITY,
        metavar="P",
        help="assign a read only from this probability on (default: %(default)s)",
    )
    add("-o", "--output", type=output_path, metavar="FILE", help="table of reads (default: standard output)")
    add("--cells", type=output_path, metavar="FILE", help="table of each cell's two commonest barcodes")
    add("--summary", type=output_path, metavar="FILE", help="table of the totals and false-assignment rates")
    add_seed(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.calls.barcodes.export import barcodes

    summary = barcodes(
        args.calls,
        args.library,
        args.output or sys.stdout,
        column=args.column,
        cells=args.cells,
        summary=args.summary,
        read=args.read,
        min_probability=args.min_probability,
        seed=args.seed,
        threads=args.threads,
    )
    share = summary.assigned_reads / max(summary.reads, 1)
    parts = [
        f"assigned {summary.assigned_reads:,} of {summary.reads:,} reads ({share:.1%}) "
        f"to {summary.barcodes_seen:,} of {summary.barcodes:,} barcodes",
        f"about {summary.no_library_share:.0%} of reads are in no library",
    ]
    rates = {"their probabilities": summary.expected_false_rate, "decoys": summary.decoy_false_rate}
    if known := [f"{rate:.2%} by {method}" for method, rate in rates.items() if rate is not None]:
        parts.append(f"false assignments: {', '.join(known)}")
    if is_poor := summary.no_library_share > _POOR_MATCH:
        parts.append("check the library, its strand, and the order of the channels")
    log.log(logging.WARNING if is_poor else logging.INFO, "%s", "; ".join(parts))
