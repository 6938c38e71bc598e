"""Give alignments a p-value, however small, with a 95% interval."""

import argparse
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from seqodds.cli.alignment_options import add_alignment_options, comparisons_from, scoring_options
from seqodds.cli.arguments import add_seed, bounded, input_path, output_path
from seqodds.cli.profile_options import add_profile_options, profile_pvalues, profile_scheme, uses_profile

if TYPE_CHECKING:
    from seqodds.boltzmann.pvalues import Significance
    from seqodds.boltzmann.scoring import Scoring
    from seqodds.boltzmann.significance.curve import Curve
    from seqodds.boltzmann.significance.tails import Effort

log = logging.getLogger("seqodds")

MOST_CURVES = 10


@dataclass(frozen=True)
class _Answer:
    rows: Iterable[Sequence[object]]
    curves: Callable[[], list["Curve"]]
    description: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_alignment_options(parser)
    add_profile_options(parser)
    parser.add_argument("-o", "--output", type=output_path, metavar="FILE", help="the table (default: standard output)")
    parser.add_argument("--both-strands", action="store_true", help="DNA: also align the query's reverse complement")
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
        default=0.05,
        metavar="R",
        help="the relative standard error to reach (default: 0.05)",
    )
    parser.add_argument(
        "--budget",
        type=bounded(float, 0.001, 1e6),
        metavar="SECONDS",
        help="the most work for one p-value, in nominal CPU seconds (default: 10, falling to 1 for 1,000 pairs)",
    )
    curves = f"of the {MOST_CURVES} most significant rows"
    parser.add_argument("--curve", type=output_path, metavar="FILE", help=f"a table of the tail curves {curves}")
    parser.add_argument("--plot", type=output_path, metavar="FILE", help="the same curves as a PDF")
    add_seed(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.significance.curve import curve_rows
    from seqodds.boltzmann.significance.tails import Effort
    from seqodds.outputs import atomic_output
    from seqodds.tables import text_output, write_rows

    if (args.lengths is None) != (args.score is None):
        args.parser.error("--lengths and --score go together")
    if args.lengths and args.query:
        args.parser.error("give either sequences, or --lengths and --score")
    if args.null == "composition" and (args.lengths or args.frequencies):
        args.parser.error("--lengths and --frequencies use the background null, not --null composition")
    args.null = args.null or ("background" if args.lengths or args.frequencies else "composition")
    effort = Effort(args.precision, args.budget or Effort.budget, args.seed, args.threads)
    with ExitStack() as outputs:
        table = outputs.enter_context(text_output(args.output))
        curve_table = args.curve and outputs.enter_context(text_output(args.curve))
        plot = args.plot and outputs.enter_context(atomic_output(args.plot))
        answer = (_of_profiles if uses_profile(args) else _of_lengths if args.lengths else _of_sequences)(args, effort)
        curves = answer.curves() if curve_table or plot else []
        if plot:
            from seqodds.boltzmann.reports.curve_plot import write_curve_plot

            write_curve_plot(plot, curves, f"{answer.description}; {args.null} null")
        if curve_table:
            write_rows(curve_table, curve_rows(curves))
        write_rows(table, answer.rows)
        table.flush()


def _of_lengths(args: argparse.Namespace, effort: "Effort") -> _Answer:
    from seqodds.boltzmann.reports.pairwise_table import score_rows
    from seqodds.boltzmann.scoring import Scoring

    if len(args.lengths) != 2:
        args.parser.error("--lengths takes the query's length and the target's")
    judge = _significance(args, Scoring.of(**scoring_options(args)), effort)
    question = args.lengths[0], args.lengths[1], args.score
    rows = score_rows(question[:2], args.score, judge.of_score(*question), args.null)
    return _Answer(rows, lambda: [judge.curve_of_score(*question)], str(judge.scoring))


def _of_sequences(args: argparse.Namespace, effort: "Effort") -> _Answer:
    from seqodds.boltzmann.reports.pairwise_table import pair_rows
    from seqodds.boltzmann.significance.tails import default_budget

    comparisons = comparisons_from(args)
    effort = replace(effort, budget=args.budget or default_budget(len(comparisons)))
    judge = _significance(args, comparisons.scoring, effort)
    results = judge.of_pairs(comparisons)

    def curves() -> list["Curve"]:
        return [judge.curve_of_hit(hit) for hit, _ in sorted(results, key=lambda result: result[1].log_p)[:MOST_CURVES]]

    return _Answer(pair_rows(results, args.null), curves, str(judge.scoring))


def _of_profiles(args: argparse.Namespace, effort: "Effort") -> _Answer:
    from seqodds.boltzmann.reports.profile_table import profile_rows

    judge, answers = profile_pvalues(args, effort)
    best = sorted(answers, key=lambda answer: answer.p.log_p)[:MOST_CURVES]
    rows = profile_rows(answers, args.statistic, args.null)
    return _Answer(rows, lambda: [judge.curve(answer.question) for answer in best], profile_scheme(args))


def _significance(args: argparse.Namespace, scoring: "Scoring", effort: "Effort") -> "Significance":
    from seqodds.boltzmann.pvalues import Significance
    from seqodds.io.frequencies import parse_frequencies

    frequencies = args.frequencies and parse_frequencies(str(args.frequencies), scoring.alphabet)
    judge = Significance(scoring, args.null, frequencies, args.both_strands, effort)
    if judge.aligns_end_to_end():
        log.warning(
            "with these scores (%s) even random sequences align end to end, so a local alignment says little about "
            "where they are alike; stiffer gap costs or mismatches would keep it local",
            scoring,
        )
    return judge
