"""`--rna`, for `pvalue` and `credibility`."""

import argparse
from typing import TYPE_CHECKING, Any

import seqodds
from seqodds.cli.arguments import input_path
from seqodds.cli.credibility_options import levels_from
from seqodds.cli.model_options import given, refuse_others

if TYPE_CHECKING:
    from seqodds.boltzmann.reports.pvalue_table import PValues

_OUTPUTS = ("distribution", "pairs", "fasta", "pdf", "pdf_pairs")


def add_rna_options(parser: argparse.ArgumentParser, with_structure: bool = False) -> None:
    group = parser.add_argument_group("RNA", "Turner's energies take the place of TARGET and of the scoring.")
    group.add_argument("--rna", action="store_true", help="fold each sequence of QUERY")
    if with_structure:
        group.add_argument(
            "--structure",
            type=input_path,
            metavar="FILE",
            help="also judge these structures: dot-bracket or CT; QUERY may be left out if they have their sequences",
        )


def rna_pvalues_from(args: argparse.Namespace) -> "PValues[Any]":
    refuse_others(args, "--rna", ("rna", "precision", "budget", "max_q_value", "curve", "plot"))
    if args.query is None:
        args.parser.error("give a QUERY file")
    return seqodds.rna_pvalues(args.query, **given(args, "precision", "budget", "seed", "threads"))


def run_rna_credibility(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.reports.rna_report import RnaReport
    from seqodds.boltzmann.rna.credibility import credibility_of_rnas
    from seqodds.boltzmann.rna.inputs import read_rnas

    if not args.rna:
        args.parser.error("--structure needs --rna")
    refuse_others(args, "--rna", ("rna", "structure", "temperature", "level", "samples", *_OUTPUTS))
    if args.samples and not args.fasta:
        args.parser.error("--samples needs --fasta, to write them to")
    if args.query is None and args.structure is None:
        args.parser.error("give a QUERY file")
    rnas, levels = read_rnas(args.query, args.structure), levels_from(args)
    results = credibility_of_rnas(rnas, args.temperature, levels, args.samples, args.seed, args.threads)
    RnaReport(args.output, args.distribution, args.pairs, args.fasta, args.pdf, args.pdf_pairs, levels).write(
        rnas, results
    )
