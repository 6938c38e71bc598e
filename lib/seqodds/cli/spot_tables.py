"""The options for reading spot tables, which `call` and `split` share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seqodds.intensities.spots.channels import TableOptions


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("spot tables")
    group.add_argument(
        "--channels",
        metavar="C,A,T,G",
        help="the base of each channel, where names do not say: in the order of their numbers, "
        "with - for none, or by name, as in Cy3=G,A594=T,Cy5=A,Cy7=C",
    )
    group.add_argument(
        "--dyes",
        metavar="MAP",
        help="for two or three colours, the channels that each base lights, as in A=red+green,C=red,G=dark,T=green",
    )
    group.add_argument(
        "--measure",
        metavar="NAME",
        help="in a wide table with several values per channel, the text before the cycle, such as MeanIntensity",
    )
    group.add_argument(
        "--pattern",
        metavar="TEXT",
        help="in a wide table whose columns are not recognised, how their names end, as in '{channel}_C{cycle}.tif'",
    )


def table_options(args: argparse.Namespace) -> "TableOptions":
    from seqodds.intensities.spots.channels import TableOptions

    return TableOptions(args.channels, args.dyes, args.measure, args.pattern)
