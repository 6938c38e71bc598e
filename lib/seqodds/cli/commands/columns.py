"""Say which letters, columns and rows of a multiple alignment can be trusted, and mask or remove the rest."""

import argparse
import logging

from seqodds.cli.arguments import add_seed, bounded, input_path, output_path

log = logging.getLogger("seqodds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "alignment",
        type=input_path,
        metavar="ALIGNMENT",
        help="aligned FASTA, A2M, A3M, Clustal, Stockholm, PHYLIP, NEXUS or EMBOSS",
    )
    parser.add_argument("--alphabet", choices=("protein", "dna", "codon"), help="(default: told from the letters)")
    parser.add_argument(
        "--min-probability",
        type=bounded(float, 0, 1),
        default=0.5,
        metavar="P",
        help="letters and columns that score less are doubtful (default: 0.5)",
    )
    group = parser.add_argument_group("outputs")
    for flags, description in {
        ("-o", "--output"): "the table of columns (default: standard output)",
        ("--rows",): "a table of the sequences' scores",
        ("--letters",): "a table of the letters' scores",
        ("--pairs",): "a table of the probability that each two letters of a column are homologous",
        ("--masked",): "the alignment with X or N for doubtful letters",
        ("--trimmed",): "the alignment without its doubtful columns",
        ("--pdf",): "the alignment, shaded by score",
    }.items():
        group.add_argument(*flags, type=output_path, metavar="FILE", help=description)
    group.add_argument(
        "--output-format",
        choices=("fasta", "phylip", "nexus", "clustal", "stockholm"),
        help="of --masked and --trimmed (default: that of the input)",
    )
    add_seed(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.boltzmann.models.msa.scores import columns
    from seqodds.boltzmann.reports import column_tables as tables

    least = args.min_probability
    scores = columns(args.alignment, alphabet=args.alphabet, seed=args.seed, threads=args.threads)
    if args.pairs:
        tables.write_pairs(args.pairs, scores)
    if args.trimmed:
        scores.trimmed(least).write(args.trimmed, args.output_format)
    if args.masked:
        scores.masked(least).write(args.masked, args.output_format)
    if args.rows:
        tables.write_row_scores(args.rows, scores, least)
    if args.letters:
        tables.write_letters(args.letters, scores)
    if args.pdf:
        from seqodds.boltzmann.reports.column_figures import write_picture

        write_picture(args.pdf, scores, least)
    tables.write_columns(args.output, scores, least)
    log.info("%s", tables.summary(scores, least))
