"""Give each read and cell its barcode in a library, and the probability that it is right."""

import argparse
import logging
import sys

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.cli.arguments import FRAME_OPTIONS, add_frame, add_seed, bounded, input_path, output_path

log = logging.getLogger("seqodds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("calls", nargs="+", type=input_path, metavar="CALLS", help="files made by 'seqodds call'")
    add("--library", required=True, type=input_path, metavar="FILE", help="barcodes: FASTA, a list or a table")
    add(
        "--column",
        metavar="NAME",
        help="the library's column of barcodes, by name or number; for two parts, both: FIRST,SECOND (default: found)",
    )
    add(
        "--min-probability",
        type=bounded(float, 0, 1),
        default=MIN_PROBABILITY,
        metavar="P",
        help="assign a read or a cell only from this probability on (default: %(default)s)",
    )
    add("-o", "--output", type=output_path, metavar="FILE", help="table of reads (default: standard output)")
    add("--cells", type=output_path, metavar="FILE", help="table of each cell's barcode, with its probability")
    add("--summary", type=output_path, metavar="FILE", help="table of the totals and false-assignment rates")
    add("--unlisted", type=output_path, metavar="FILE", help="table of the common sequences that the library lacks")
    add_seed(parser)

    group = parser.add_argument_group("where the barcode is read")
    group.add_argument(
        "--read", metavar="I1,I2", help="of several reads, those that hold the barcode, in order: 1, 2, I1, I2"
    )
    add_frame(group)


def run(args: argparse.Namespace) -> None:
    from seqodds.calls.barcodes.export import barcodes

    tables, frame = ("cells", "summary", "unlisted"), ("read", *FRAME_OPTIONS)
    options = {name: getattr(args, name) for name in ("column", "min_probability", "seed", "threads", *tables, *frame)}
    summary = barcodes(args.calls, args.library, args.output or sys.stdout, **options)
    if summary.advice:
        log.warning("%s", summary.advice)
    log.log(logging.WARNING if summary.advice else logging.INFO, "%s", summary)
