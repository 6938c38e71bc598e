"""What `credibility` offers for every model: the levels, the temperature and the outputs."""

import argparse
from typing import TYPE_CHECKING

from seqodds.cli.arguments import add_seed, bounded, output_path

if TYPE_CHECKING:
    from seqodds.boltzmann.reports.credibility_report import Report


def add_ensemble_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--temperature",
        type=bounded(float, 0),
        metavar="T",
        help="weigh alignments by exactly exp(score / T) (default: a model of real relatives)",
    )
    parser.add_argument(
        "--level",
        type=_levels,
        action="extend",
        metavar="P[,P...]",
        help="the probability that a limit holds (default: 0.95); further levels get further columns",
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs")
    for flags, description in {
        ("-o", "--output"): "the table of limits (default: standard output)",
        ("--distribution",): "a table of the probability of each number of differences",
        ("--pairs",): "a table of the aligned pairs, with their posteriors",
        ("--fasta",): "the alignments, and any samples, as aligned FASTA",
        ("--pdf",): "distributions, dot plots and shaded alignments",
    }.items():
        group.add_argument(*flags, type=output_path, metavar="FILE", help=description)
    group.add_argument(
        "--pdf-pairs", type=bounded(int, 0, 1000), default=10, metavar="N", help="pairs drawn in full (default: 10)"
    )
    group.add_argument(
        "--samples", type=bounded(int, 0, 10**6), default=0, metavar="N", help="alignments to draw for --fasta"
    )
    add_seed(parser)


def levels_from(args: argparse.Namespace) -> list[float]:
    from seqodds.boltzmann.credibility.distribution import DEFAULT_LEVEL

    return list(dict.fromkeys(args.level or [DEFAULT_LEVEL]))


def report_from(args: argparse.Namespace, scheme: str) -> "Report":
    """The outputs for alignments of a query with a target. `scheme` is the scoring, in words."""
    from seqodds.boltzmann.reports.credibility_report import Report

    return Report(
        *(args.output, args.distribution, args.pairs, args.fasta, args.pdf, args.pdf_pairs),
        levels=levels_from(args),
        scheme=scheme,
        mode=args.mode,
        with_given=args.alignment is not None,
        with_significance=args.significance is not None,
    )


def _levels(text: str) -> list[float]:
    return [bounded(float, 0, 1)(part) for part in text.split(",")]
