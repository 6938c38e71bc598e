"""Say how far plausible alignments lie from the best one, and how sure each aligned pair is."""

import argparse
from typing import TYPE_CHECKING

from seqodds.cli.alignment_options import add_alignment_options, comparisons_from, scoring_options
from seqodds.cli.arguments import add_seed, bounded, input_path, output_path
from seqodds.cli.profile_options import add_profile_options, profile_limits, profile_scheme, uses_profile

if TYPE_CHECKING:
    from seqodds.boltzmann.models.pairwise.jobs import Job
    from seqodds.boltzmann.reports.credibility_report import Report
    from seqodds.boltzmann.scoring import Scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_alignment_options(parser)
    add_profile_options(parser)
    parser.add_argument(
        "--both-strands", action="store_true", help="DNA: take the strand of the query that scores higher"
    )
    parser.add_argument(
        "--temperature",
        type=bounded(float, 0),
        metavar="T",
        help="weigh alignments by exactly exp(score / T) (default: derived from the scoring, with a correction)",
    )
    parser.add_argument(
        "--level",
        type=_levels,
        action="extend",
        metavar="P[,P...]",
        help="the probability that a limit holds (default: 0.95); further levels get further columns",
    )
    parser.add_argument(
        "--significance", type=input_path, metavar="TABLE", help="work on the pairs in this table from 'pvalue'"
    )
    parser.add_argument(
        "--alignment",
        type=input_path,
        metavar="FILE",
        help="also judge this alignment: aligned FASTA, Clustal or Stockholm; QUERY may then be left out",
    )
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


def run(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.models.pairwise.credibility_batch import judge_pairs

    if uses_profile(args):
        report = _report(args, profile_scheme(args))
        report.write(*profile_limits(args, report.levels))
        return
    if args.samples and not args.fasta:
        args.parser.error("--samples needs --fasta, to write them to")
    jobs, scoring = _jobs(args)
    report = _report(args, str(scoring))
    options = {name: getattr(args, name) for name in ("temperature", "both_strands", "samples", "seed", "threads")}
    report.write(jobs, judge_pairs(jobs, scoring, levels=report.levels, **options))


def _jobs(args: argparse.Namespace) -> tuple[list["Job"], "Scoring"]:
    from seqodds.boltzmann.models.pairwise.given import read_given, read_given_within, with_given
    from seqodds.boltzmann.models.pairwise.jobs import jobs_for, read_catalogues
    from seqodds.boltzmann.models.pairwise.listed import read_listed

    if args.alignment and not (args.query or args.significance):
        return read_given(args.alignment, args.pairing, **scoring_options(args))
    if not (args.query and (args.alignment or args.significance)):
        comparisons = comparisons_from(args)
        return jobs_for(comparisons), comparisons.scoring
    queries, targets, scoring = read_catalogues(args.query, args.target, **scoring_options(args))
    sequences = queries, targets, scoring.alphabet == "dna"
    given = args.alignment and read_given_within(args.alignment, *sequences, args.pairing)
    if not args.significance:
        return given, scoring
    listed = read_listed(args.significance, *sequences)
    return with_given(listed, given, args.alignment) if given else listed, scoring


def _report(args: argparse.Namespace, scheme: str) -> "Report":
    from seqodds.boltzmann.reports.credibility_report import Report

    return Report(
        *(args.output, args.distribution, args.pairs, args.fasta, args.pdf, args.pdf_pairs),
        levels=list(dict.fromkeys(args.level or [0.95])),
        scheme=scheme,
        mode=args.mode,
        with_given=args.alignment is not None,
        with_significance=args.significance is not None,
    )


def _levels(text: str) -> list[float]:
    return [bounded(float, 0, 1)(part) for part in text.split(",")]
