"""Find and measure the spots in the microscope images of in-situ sequencing."""

import argparse

from seqodds.cli.arguments import input_path, output_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", nargs="+", type=input_path, metavar="IMAGE", help="TIFF or ND2 files, or folders or archives of them")
    add("-o", "--output", type=output_path, required=True, metavar="TSV", help="the spot table, ready for 'call'")
    add(
        "--channels",
        metavar="LIST",
        help="what each channel shows: DAPI,G,T,A,C in order, with - for an unused one, or Y5=A,TXR=C,Y3=G,FAM=T "
        "(default: by the channels' own names)",
    )
    add(
        "--pattern",
        help="the end of each path, with {cycle}, {channel}, {well}, {tile}, {z} and *, as in '{cycle}/{channel}.tif' "
        "(default: each file is a cycle, in natural order)",
    )
    add("--cells", type=input_path, metavar="LABELS", help="an image of cell labels, or a folder or archive of them")
    add("--cell-pattern", metavar="PATTERN", help="finds each field's labels, in --cells or else among the images")
    add("--tile", metavar="NAME", help="the name of a single field, to tell it from those in other tables")
    add("--pdf", type=output_path, metavar="FILE", help="a page for each field: shifts, and spots over the image")


def run(args: argparse.Namespace) -> None:
    from seqodds.images.api import spots

    names = ("channels", "pattern", "cells", "cell_pattern", "tile", "pdf", "threads")
    spots(args.images, args.output, **{name: getattr(args, name) for name in names})
