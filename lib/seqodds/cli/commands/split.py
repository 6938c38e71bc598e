"""Turn a run folder or archive into one self-contained file per tile."""

import argparse
import logging

from seqodds.cli.arguments import input_path, output_path
from seqodds.cli.spot_tables import add_table_arguments, table_options

log = logging.getLogger("seqodds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=input_path,
        metavar="RUN",
        help="a run folder, a tar or zip of one, its files, or spot tables",
    )
    parser.add_argument(
        "-o", "--output", required=True, type=output_path, metavar="FOLDER", help="where the tiles go; made if absent"
    )
    parser.add_argument(
        "--positions", type=input_path, metavar="FILE", help="positions of a single tile (default: found beside it)"
    )
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.intensities.read import read_tiles
    from seqodds.intensities.split import split_tiles

    table = table_options(args)
    tiles = read_tiles(args.inputs, positions=args.positions, table=table, without=args.output, threads=args.threads)
    written = split_tiles(tiles, args.output)
    log.info("wrote %d %s to %s", len(written), "tile" if len(written) == 1 else "tiles", args.output)
