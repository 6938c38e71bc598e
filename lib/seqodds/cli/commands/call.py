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
    parser.add_argument(
        "--independent",
        action="store_true",
        help="never let nearby spots that read the same template, as in one cell, vouch for each other",
    )
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.basecall.caller import call_tiles
    from seqodds.basecall.options import CallOptions
    from seqodds.calls.store import write_calls
    from seqodds.intensities.read import read_tiles

    options = CallOptions(args.model, args.reads, args.base_frequencies, uses_copies=not args.independent)
    table = table_options(args)
    tiles, pool = (
        read_tiles(args.inputs, positions=args.positions, table=table, threads=args.threads) for _ in range(2)
    )
    calls = call_tiles(tiles, options, pool=pool if args.pool else None, threads=args.threads)
    write_calls(
        args.output,
        calls,
        {"inputs": args.inputs, "positions": args.positions, "pool": args.pool, **asdict(options), **asdict(table)},
    )


def _frequencies(text: str) -> tuple[float, ...] | None:
    if text in ("uniform", "estimate"):
        return (0.25,) * 4 if text == "uniform" else None
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not uniform, estimate, or four numbers") from None
