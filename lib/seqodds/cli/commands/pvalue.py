"""Give alignments a p-value, however small, with a 95% interval."""

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import seqodds
from seqodds.cli.alignment_options import add_alignment_options, reading_options, scoring_options
from seqodds.cli.arguments import add_seed, bounded, input_path, output_path
from seqodds.cli.hmm_options import add_hmm_options, hmm_pvalues_from, uses_hmm
from seqodds.cli.profile_options import add_profile_options, uses_profile
from seqodds.cli.rna_options import add_rna_options, rna_pvalues_from

if TYPE_CHECKING:
    from seqodds.boltzmann.reports.pvalue_table import PValues

MOST_CURVES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_alignment_options(parser)
    add_profile_options(parser)
    add_hmm_options(parser)
    add_rna_options(parser)
    search = parser.add_argument_group("searches")
    search.add_argument(
        "--hits",
        type=input_path,
        metavar="TABLE",
        help="judge the hits that BLAST, DIAMOND, MMseqs2 or HMMER found in these files, allowing for the search",
    )
    search.add_argument(
        "--database-size",
        type=bounded(int, 1, 10**15),
        metavar="N",
        help="the number of records that were searched (default: those of TARGET)",
    )
    search.add_argument(
        "--max-e-value", type=bounded(float, 0), metavar="E", help="write only rows with a query_e_value up to this"
    )
    search.add_argument(
        "--max-q-value", type=bounded(float, 0, 1), metavar="Q", help="write only rows with a q_value up to this"
    )
    parser.add_argument("-o", "--output", type=output_path, metavar="FILE", help="the table (default: standard output)")
    parser.add_argument(
        "--lengths", nargs="+", type=bounded(int, 1, 10**10), metavar="N", help="without sequences: the two lengths"
    )
    parser.add_argument("--score", type=bounded(float, -1e12, 1e12), metavar="S", help="with --lengths: the score")
    parser.add_argument(
        "--null",
        choices=["composition", "background"],
        help="random letters follow each sequence's own composition (the default), or the background",
    )
    parser.add_argument(
        "--frequencies",
        type=input_path,
        metavar="uniform|A=3,C=2,...|FILE",
        help="the background (default: Robinson-Robinson for protein, uniform for DNA)",
    )
    parser.add_argument(
        "--precision",
        type=bounded(float, 0.001, 1),
        metavar="R",
        help="the relative standard error to reach (default: 0.05, or 0.15 for over 100 pairs, or 1%% of log10 p)",
    )
    parser.add_argument(
        "--budget",
        type=bounded(float, 0.001, 1e6),
        metavar="SECONDS",
        help="the most work for one p-value, in nominal CPU seconds (default: 10, falling to 3 in large runs)",
    )
    curves = f"of the {MOST_CURVES} most significant rows"
    parser.add_argument("--curve", type=output_path, metavar="FILE", help=f"a table of the tail curves {curves}")
    parser.add_argument("--plot", type=output_path, metavar="FILE", help="the same curves as a PDF")
    add_seed(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.reports.pvalue_table import curve_rows
    from seqodds.outputs import atomic_output
    from seqodds.tables import text_output, write_rows

    with ExitStack() as outputs:
        table = outputs.enter_context(text_output(args.output))
        curve_table = args.curve and outputs.enter_context(text_output(args.curve))
        plot = args.plot and outputs.enter_context(atomic_output(args.plot))
        results = _results(args)
        if args.max_q_value is not None:
            results = results.up_to_q_value(args.max_q_value)
        curves = results.curves(MOST_CURVES) if curve_table or plot else []
        if plot:
            from seqodds.boltzmann.reports.curve_plot import write_curve_plot

            write_curve_plot(plot, curves, results.description)
        if curve_table:
            write_rows(curve_table, curve_rows(curves))
        write_rows(table, results.table())
        table.flush()


def _results(args: argparse.Namespace) -> "PValues[Any]":
    """Call the library's function for the model that the options choose."""
    if args.rna:
        return rna_pvalues_from(args)
    if uses_hmm(args):
        return hmm_pvalues_from(args)
    effort = _given(args, "precision", "budget", "seed", "threads")
    shared = (
        effort
        | _given(args, "pairing", "lengths", "score", "null", "frequencies", "genetic_code")
        | _given(args, "hits", "database_size", "max_e_value")
        | reading_options(args)
    )
    if uses_profile(args):
        profiles = seqodds.read_profiles(args.profile)
        return seqodds.pvalues(profiles, args.query, **_given(args, "statistic", "alphabet"), **shared)
    if args.query is None and args.lengths is None and args.score is None:
        args.parser.error("give a QUERY file")
    return seqodds.pvalues(args.query, args.target, **_given(args, *scoring_options(args)), **shared)


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The options that were set. The others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}
