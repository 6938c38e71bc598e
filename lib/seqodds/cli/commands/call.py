"""Call bases, each with four probabilities, from raw fluorescence intensities."""

import argparse
from dataclasses import asdict

from seqodds.cli.arguments import input_path, output_path
from seqodds.cli.spot_tables import add_table_arguments, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=input_path,
        metavar="INPUT",
        help="CIF, Firecrest or IPAR files, spot tables, a run folder or an archive of one, or tiles from 'split'",
    )
    parser.add_argument("-o", "--output", type=output_path, required=True, metavar="FILE", help="the calls file (HDF5)")
    parser.add_argument(
        "--model",
        choices=["full", "seraphim"],
        default="full",
        help="full (the default), or the published model, which has no phasing or neighbours",
    )
    parser.add_argument(
        "--positions",
        type=input_path,
        metavar="FILE",
        help="_pos.txt, .locs or .clocs of a single tile (default: found beside it)",
    )
    parser.add_argument(
        "--reads", metavar="37,I8,37", help="cycles of each read, I marking an index (default: one read)"
    )
    parser.add_argument(
        "--base-frequencies",
        type=_frequencies,
        default="uniform",
        metavar="uniform|estimate|A,C,G,T",
        help="the prior of each base (default: uniform, which favours no allele)",
    )
    parser.add_argument(
        "--pool", action="store_true", help="fit one set of parameters to all tiles, for very small ones"
    )
    parser.add_argument("--cycles", metavar="1-9", help="call only these cycles (default: all)")
    parser.add_argument(
        "--library", type=input_path, metavar="FILE", help="barcodes; reads that match them help to learn the model"
    )
    parser.add_argument("--column", metavar="NAME", help="the barcodes' column in that library (default: found)")
    parser.add_argument(
        "--reference", type=input_path, metavar="FASTA", help="a small genome, such as phiX, used in the same way"
    )
    parser.add_argument("--independent", action="store_true", help="has no effect: every spot is called by itself")
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.basecall.api import call

    names = ("model", "reads", "positions", "base_frequencies", "pool", "cycles", "library", "column", "reference")
    options = {name: getattr(args, name) for name in names} | asdict(table_options(args))
    call(args.inputs, args.output, threads=args.threads, **options).close()


def _frequencies(text: str) -> tuple[float, ...] | None:
    if text in ("uniform", "estimate"):
        return (0.25,) * 4 if text == "uniform" else None
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not uniform, estimate, or four numbers") from None
