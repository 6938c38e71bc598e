"""`--profile`, for `pvalue` and `credibility`."""

import argparse
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from seqodds.cli.alignment_options import reading_options
from seqodds.cli.arguments import input_path

if TYPE_CHECKING:
    from seqodds.boltzmann.credibility.batch import Job
    from seqodds.boltzmann.credibility.result import Credibility
    from seqodds.boltzmann.profiles.inputs import Search

_PAIRWISE_ONLY = (
    *("matrix", "match", "mismatch", "gap_open", "gap_extend", "mode"),
    *("alignment", "fasta", "samples"),
)


def add_profile_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("profile HMMs", "Profiles take the place of QUERY and of the scoring.")
    group.add_argument("--profile", type=input_path, metavar="FILE", help="HMMER3 profiles, compressed or not")
    group.add_argument(
        "--statistic",
        choices=["forward", "viterbi"],
        help="the bit score: summed over all alignments (forward, the default), or of the best one",
    )


def uses_profile(args: argparse.Namespace) -> bool:
    """Refuse the options that would otherwise be ignored."""
    if args.profile is None:
        if args.statistic:
            args.parser.error("--statistic needs --profile")
        return False
    for name in _PAIRWISE_ONLY:
        if getattr(args, name, None) != args.parser.get_default(name):
            args.parser.error(f"--{name.replace('_', '-')} does not go with --profile")
    if args.target:
        args.parser.error("--profile takes one file of targets")
    args.statistic = args.statistic or "forward"
    return True


def profile_scheme(args: argparse.Namespace) -> str:
    return f"Plan7 local multihit, {args.statistic.capitalize()} bits"


def profile_limits(
    args: argparse.Namespace, levels: Sequence[float]
) -> tuple[list["Job"], Iterator[tuple["Job", "Credibility"]]]:
    from seqodds.boltzmann.credibility.batch import Job
    from seqodds.boltzmann.jobs.pvalue_table import read_listed
    from seqodds.boltzmann.jobs.record_index import RecordIndex
    from seqodds.boltzmann.profiles.credibility import profile_credibility_of_jobs

    search = _search(args)
    if args.significance:
        queries = RecordIndex([profile.consensus for profile in search.profiles])
        jobs = read_listed(args.significance, queries, RecordIndex(search.targets), search.has_strands)
    else:
        jobs = [Job(profile.consensus, target) for profile, target in search.pairs(args.pairing)]
    options = {name: getattr(args, name) for name in ("statistic", "temperature", "threads")} | reading_options(args)
    return jobs, profile_credibility_of_jobs(jobs, search.profiles, levels=levels, **options)


def _search(args: argparse.Namespace) -> "Search":
    from seqodds.boltzmann.profiles.inputs import read_search

    if args.query is None:
        args.parser.error("give a file of targets for the profile")
    return read_search(args.profile, args.query, args.alphabet, args.pairing, args.genetic_code)
