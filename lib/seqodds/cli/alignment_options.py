"""The inputs, scoring and pairing that `pvalue` and `credibility` share."""

import argparse
from typing import Any

from seqodds.cli.arguments import bounded, input_path

_SCORING = ("alphabet", "matrix", "match", "mismatch", "gap_open", "gap_extend", "mode")


def add_alignment_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", type=input_path, metavar="QUERY", help="FASTA or FASTQ, compressed or not")
    parser.add_argument(
        "target", nargs="?", type=input_path, metavar="TARGET", help="the same (default: QUERY's records, pairwise)"
    )
    parser.add_argument(
        "--pairing",
        choices=["all", "zip"],
        default="all",
        help="every query with every target (the default), or the nth with the nth",
    )
    group = parser.add_argument_group("scoring", "A gap of k letters costs open + k × extend, as in BLAST.")
    group.add_argument("--alphabet", choices=["dna", "protein"], help="(default: told from the letters)")
    group.add_argument(
        "--matrix", type=input_path, metavar="NAME|FILE", help="substitution scores (default for protein: BLOSUM62)"
    )
    group.add_argument("--match", type=bounded(float), metavar="N", help="score of equal letters (default for DNA: 5)")
    group.add_argument("--mismatch", type=bounded(float), metavar="N", help="score of others (default for DNA: -4)")
    group.add_argument("--gap-open", type=bounded(float, 0), metavar="N", help="(default: 11 for protein, 12 for DNA)")
    group.add_argument("--gap-extend", type=bounded(float, 0), metavar="N", help="(default: 1 for protein, 4 for DNA)")
    group.add_argument(
        "--mode",
        choices=["local", "global", "semiglobal", "overlap"],
        default="local",
        help="local (the default); global, which charges end gaps; semiglobal, the whole query within the target; "
        "or overlap, with free end gaps",
    )
    _add_reading_options(parser)


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("masks, strands and frames", "DNA against protein is translated.")
    group.add_argument(
        "--mask",
        choices=["repeats", "lower-case", "both", "none"],
        default="repeats",
        help="what counts as no evidence, besides runs of N or X: repeats and biased stretches (the default), "
        "lower-case letters, both, or nothing else",
    )
    strands = group.add_mutually_exclusive_group()
    strands.add_argument(
        "--both-strands",
        action="store_true",
        default=None,
        help="also try the reverse complement of DNA (the default, except between DNA in global and overlap mode)",
    )
    strands.add_argument(
        "--one-strand", dest="both_strands", action="store_false", default=None, help="try only the strand as given"
    )
    group.add_argument(
        "--genetic-code",
        type=bounded(int, 1),
        default=1,
        metavar="N",
        help="NCBI's number for the code (default: 1, standard)",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"mask": args.mask, "both_strands": args.both_strands}


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Scoring.of`."""
    return {name: getattr(args, name) for name in _SCORING}
