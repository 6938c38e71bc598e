"""Report on the quality of calls: what went wrong, where, and why."""

import argparse
import logging
from contextlib import ExitStack

from seqodds.cli.arguments import FRAME_OPTIONS, add_frame, bounded, input_path, output_path

log = logging.getLogger("seqodds")

_OUTPUTS = {
    "pdf": "the report",
    "html": "the report as one self-contained page",
    "json": "every number",
    "tiles": "a table with a row for each tile",
    "cycles": "a table with a row for each cycle",
    "multiqc": "a table for MultiQC; end its name in _mqc.tsv, or in _mqc.json for JSON",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", nargs="+", type=input_path, metavar="CALLS", help="files made by 'seqodds call'")
    parser.add_argument("--name", help="of the sample (default: that of the first file; if empty, of the intensities)")
    outputs = parser.add_argument_group("outputs", "With none of these, the verdict goes to standard output.")
    for option, meaning in _OUTPUTS.items():
        outputs.add_argument(f"--{option}", type=output_path, metavar="FILE", help=meaning)
    outputs.add_argument("--figures", type=output_path, metavar="FOLDER", help="each figure by itself, as PNG")

    known = parser.add_argument_group("comparisons")
    control = known.add_mutually_exclusive_group()
    control.add_argument("--reference", type=input_path, metavar="FASTA", help="a control genome, such as phiX")
    control.add_argument("--library", type=input_path, metavar="FILE", help="barcodes: FASTA, a list or a table")
    known.add_argument(
        "--circular",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="let reads run round the end of each record of the reference (default: yes)",
    )
    known.add_argument(
        "--max-mismatches", type=bounded(int, 0, 30), default=3, metavar="N", help="in a read that maps (default: 3)"
    )
    known.add_argument("--column", metavar="NAME", help="the library's column of barcodes (default: found)")
    known.add_argument("--read", metavar="1|2|I1", help="the one read to compare (default: all but index reads)")
    known.add_argument(
        "--vendor",
        nargs="+",
        action="extend",
        default=[],
        type=input_path,
        metavar="FILE",
        help="another caller's reads of the same tiles: FASTQ, qseq, or _seq with _prb",
    )
    known.add_argument(
        "--vendor-encoding",
        choices=["phred33", "phred64", "solexa"],
        help="how the vendor's FASTQ codes its qualities (default: told from the scores, where they show it)",
    )
    add_frame(parser.add_argument_group("where the barcode is read, with --library"))


def run(args: argparse.Namespace) -> None:
    from seqodds.outputs import atomic_output
    from seqodds.qc import export
    from seqodds.qc.report import assess
    from seqodds.tables import text_output

    options = (
        "name",
        "reference",
        "circular",
        "max_mismatches",
        "library",
        "column",
        "read",
        "vendor",
        "vendor_encoding",
        "threads",
    )
    with ExitStack() as stack:
        paths = {name: stack.enter_context(atomic_output(path)) for name in _OUTPUTS if (path := getattr(args, name))}
        report = assess(args.calls, **{option: getattr(args, option) for option in (*options, *FRAME_OPTIONS)})
        for name in paths.keys() & export.WRITERS:
            with text_output(paths[name]) as handle:
                export.WRITERS[name](handle, report)
        if "multiqc" in paths:
            with text_output(paths["multiqc"]) as handle:
                export.write_multiqc(handle, report, as_json=args.multiqc.suffix.lower() == ".json")
        if args.figures:
            from seqodds.qc.documents import write_figures

            write_figures(report, args.figures)
        if paths.keys() & {"pdf", "html"}:
            from seqodds.qc.documents import write_documents

            write_documents(report, paths.get("pdf"), paths.get("html"))
    verdict = report.verdict
    if paths or args.figures:
        words = " ".join([verdict.summary, *(f"{problem.title}." for problem in verdict.problems[:5])])
        log.log(logging.WARNING if verdict.status == "fail" else logging.INFO, "%s", words)
    else:
        with text_output(None) as handle:
            export.write_verdict(handle, report)
