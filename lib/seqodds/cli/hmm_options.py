"""`--hmm`, for `pvalue` and `credibility`."""

import argparse
from typing import TYPE_CHECKING, Any

import seqodds
from seqodds.cli.arguments import input_path, output_path
from seqodds.cli.credibility_options import levels_from
from seqodds.cli.model_options import given, refuse_others

if TYPE_CHECKING:
    from seqodds.boltzmann.reports.pvalue_table import PValues

_FOR_PVALUES = ("statistic", "null", "frequencies", "lengths", "score", "precision", "budget")
_OUTPUTS = {
    "posteriors": "a table of each position's labels and posteriors",
    "bed": "the centroid labelling's segments, as BED",
    "viterbi_bed": "the same for the Viterbi labelling",
}


def add_hmm_options(parser: argparse.ArgumentParser, with_labellings: bool = False) -> None:
    group = parser.add_argument_group("any HMM", "The model is run on each sequence of QUERY.")
    group.add_argument(
        "--hmm", type=input_path, metavar="MODEL", help="a model file in TOML, or cpg-islands, or membrane-helices"
    )
    for name, description in _OUTPUTS.items() if with_labellings else ():
        group.add_argument(f"--{name.replace('_', '-')}", type=output_path, metavar="FILE", help=description)


def uses_hmm(args: argparse.Namespace) -> bool:
    for name in _OUTPUTS:
        if args.hmm is None and getattr(args, name, None):
            args.parser.error(f"--{name.replace('_', '-')} needs --hmm")
    return args.hmm is not None


def hmm_pvalues_from(args: argparse.Namespace) -> "PValues[Any]":
    refuse_others(args, "--hmm", ("hmm", *_FOR_PVALUES, "max_q_value", "curve", "plot"))
    return seqodds.hmm_pvalues(args.hmm, args.query, **given(args, *_FOR_PVALUES, "seed", "threads"))


def run_hmm_credibility(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.models.hmm.labellings import credibility_of_jobs
    from seqodds.boltzmann.models.hmm.targets import read_jobs
    from seqodds.boltzmann.reports.hmm_report import HmmReport

    outputs = ("distribution", "pdf", "pdf_pairs", *_OUTPUTS)
    refuse_others(args, "--hmm", ("hmm", "temperature", "level", "significance", *outputs))
    if args.query is None:
        args.parser.error("give a file of sequences for the model")
    hmm, levels = seqodds.read_hmm(args.hmm), levels_from(args)
    jobs = read_jobs(hmm, args.query, args.significance)
    report = HmmReport(hmm, levels, args.significance is not None, args.output, **given(args, *outputs))
    report.write(credibility_of_jobs(hmm, jobs, levels=levels, **given(args, "temperature", "threads")))
