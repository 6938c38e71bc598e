"""Give each read and cell its barcode in a library, and the probability that it is right."""

import argparse
import logging
import sys

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.cli.arguments import add_seed, bounded, input_path, output_path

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

    add = parser.add_argument_group("where the barcode is read").add_argument
    add("--read", metavar="I1,I2", help="of several reads, those that hold the barcode, in order: 1, 2, I1, I2")
    add("--bases", default="ACGT", help="what the called A, C, G and T really are, if channels were mislabelled")
    add("--reverse-complement", action="store_true", help="the reads show the other strand of the barcodes")
    add(
        "--offset",
        type=bounded(int),
        default=0,
        metavar="N",
        help="cycles before the barcode starts or, if negative, bases of it before the first cycle",
    )
    add("--first-cycles", type=bounded(int, 1), metavar="N", help="of two parts, the cycles that read the first")


def run(args: argparse.Namespace) -> None:
    from seqodds.calls.barcodes.export import barcodes

    tables, frame = ("cells", "summary", "unlisted"), ("read", "bases", "reverse_complement", "offset", "first_cycles")
    options = {name: getattr(args, name) for name in ("column", "min_probability", "seed", "threads", *tables, *frame)}
    summary = barcodes(args.calls, args.library, args.output or sys.stdout, **options)
    if summary.advice:
        log.warning("%s", summary.advice)
    log.log(logging.WARNING if summary.advice else logging.INFO, "%s", summary)
