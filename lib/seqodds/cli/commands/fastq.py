"""Export calls as FASTQ, filtered and trimmed for alignment and SNP calling."""

import argparse
import logging
from dataclasses import fields

from seqodds.calls.read_filter import ENOUGH_BASES, MAX_QUALITY, ReadFilter
from seqodds.cli.arguments import bounded, input_path, output_path

log = logging.getLogger("seqodds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", nargs="+", type=input_path, metavar="CALLS", help="files made by 'seqodds call'")
    parser.add_argument(
        "-o",
        "--output",
        type=output_path,
        metavar="FILE",
        help="FASTQ file, compressed if it ends in .gz; with {read} in the name, one for each read: 1, 2, I1, I2 "
        "(default: standard output)",
    )
    parser.add_argument("--gzip", action="store_true", help="compress, whatever the output's name")
    parser.add_argument(
        "--quality",
        choices=["calibrated", "entropy"],
        default="calibrated",
        help="the chance of error, or the published model's entropy score (default: calibrated)",
    )
    parser.add_argument(
        "--max-quality",
        type=bounded(int, 1, 60),
        default=MAX_QUALITY,
        metavar="Q",
        help=f"the highest score to write, up to 60; many programs misread higher ones (default: {MAX_QUALITY})",
    )
    parser.add_argument(
        "--index-reads",
        action=argparse.BooleanOptionalAction,
        help="write index reads as records, besides in the headers (default: only with --keep-all or {read})",
    )
    parser.add_argument("--counts", type=output_path, metavar="FILE", help="table of what each tile kept and lost")

    limits = parser.add_argument_group("filters", "A cluster is kept only if all its reads, index reads apart, pass.")
    limits.add_argument("--keep-all", action="store_true", help="write every cluster, untrimmed, in input order")
    for option, kind, metavar, meaning, unset in [
        ("trim-quality", bounded(int, 0, 60), "Q", "cut the tail that falls below this quality; 0 cuts nothing", ""),
        ("min-length", bounded(int, 1), "N", "fewest called bases after trimming", f"half, up to {ENOUGH_BASES}"),
        ("max-error-rate", bounded(float, 0, 1), "P", "most expected errors per base after trimming", "no limit"),
        ("max-expected-errors", bounded(float, 0), "E", "most expected errors per read after trimming", "no limit"),
        ("max-entropy", bounded(float, 0, 2), "BITS", "most entropy per cycle, over the whole read", "no limit"),
        ("min-snr", bounded(float), "SNR", "least signal-to-noise ratio", "no limit"),
    ]:
        default = getattr(ReadFilter, option.replace("-", "_"))
        described = f"{meaning} (default: {unset if default is None else default})"
        limits.add_argument(f"--{option}", type=kind, metavar=metavar, help=described)


def run(args: argparse.Namespace) -> None:
    from seqodds.calls.fastq import write_fastq

    limits = {limit.name: value for limit in fields(ReadFilter) if (value := getattr(args, limit.name)) is not None}
    exported = write_fastq(
        args.calls,
        args.output,
        keep_all=args.keep_all,
        quality=args.quality,
        max_quality=args.max_quality,
        index_reads=args.index_reads,
        gzip=args.gzip,
        counts=args.counts,
        threads=args.threads,
        **limits,
    )
    log.log(logging.INFO if 2 * exported.kept >= exported.clusters else logging.WARNING, "%s", exported)
