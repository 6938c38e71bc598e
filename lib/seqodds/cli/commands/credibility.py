"""Say how far plausible alignments lie from the best one, and how sure each aligned pair is."""

import argparse

from seqodds.cli.alignment_options import add_alignment_options, reading_options, scoring_options
from seqodds.cli.arguments import input_path
from seqodds.cli.credibility_options import add_ensemble_options, add_output_options, report_from
from seqodds.cli.hmm_options import add_hmm_options, run_hmm_credibility, uses_hmm
from seqodds.cli.profile_options import add_profile_options, profile_limits, profile_scheme, uses_profile
from seqodds.cli.rna_options import add_rna_options, run_rna_credibility


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_alignment_options(parser)
    add_profile_options(parser)
    add_ensemble_options(parser)
    parser.add_argument(
        "--significance", type=input_path, metavar="TABLE", help="work on the pairs in this table from 'pvalue'"
    )
    parser.add_argument(
        "--alignment",
        type=input_path,
        metavar="FILE",
        help="also give limits for this alignment, in any format that 'columns' reads; QUERY may then be left out",
    )
    add_output_options(parser)
    add_hmm_options(parser, with_labellings=True)
    add_rna_options(parser, with_structure=True)


def run(args: argparse.Namespace) -> None:
    if args.rna or args.structure:
        run_rna_credibility(args)
    elif uses_hmm(args):
        run_hmm_credibility(args)
    elif uses_profile(args):
        _run_profile(args)
    else:
        _run_pairwise(args)


def _run_profile(args: argparse.Namespace) -> None:
    report = report_from(args, profile_scheme(args))
    report.write(*profile_limits(args, report.levels))


def _run_pairwise(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.credibility.pairwise import credibility_of_jobs
    from seqodds.boltzmann.jobs.selection import read_jobs
    from seqodds.boltzmann.jobs.user_alignments import read_given

    if args.samples and not args.fasta:
        args.parser.error("--samples needs --fasta, to write them to")
    if args.query:
        sources = {"significance": args.significance, "alignment": args.alignment, "genetic_code": args.genetic_code}
        jobs, scoring = read_jobs(args.query, args.target, args.pairing, **sources, **scoring_options(args))
    elif args.alignment and not args.significance:
        jobs, scoring = read_given(args.alignment, args.pairing, **scoring_options(args))
    else:
        args.parser.error("give a QUERY file")
    report = report_from(args, str(scoring))
    options = {name: getattr(args, name) for name in ("temperature", "samples", "seed", "threads")}
    report.write(jobs, credibility_of_jobs(jobs, scoring, levels=report.levels, **options, **reading_options(args)))
