"""Simulate the raw intensities of Illumina tiles or in-situ spots whose true bases are known."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

from seqodds.cli.arguments import add_seed, bounded, input_path, output_path
from seqodds.errors import UsageError
from seqodds.outputs import atomic_folder, atomic_output
from seqodds.simulate.settings import Settings

log = logging.getLogger("seqodds")

_FORMAT_BY_SUFFIX = {".cif": "cif", ".tar": "tar", "": "folder", ".csv": "long", ".tsv": "wide"}
_TABLES = ("long", "wide")
_IN_SITU = (*_TABLES, "images")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add(
        "-o",
        "--output",
        type=output_path,
        required=True,
        help="a .cif file, a .tar of a run folder, a new folder, or a spot table: .csv (long) or .tsv (wide)",
    )
    add(
        "--format",
        choices=[*_FORMAT_BY_SUFFIX.values(), "images"],
        help="what to write; images go into a new folder or a .tar (default: by the output's extension)",
    )
    add("--positions", type=output_path, metavar="FILE", help="a CIF's positions (default: NAME_pos.txt beside it)")
    add("--truth", type=output_path, metavar="FASTA", help="each cluster's true reads")
    add("--genome", type=output_path, metavar="FASTA", help="the reference that was used, without the variants")
    add("--variant-table", type=output_path, metavar="TSV", help="the planted variants")
    add("--library", type=output_path, metavar="TSV", help="the barcodes of a spot table or images")

    add = parser.add_argument_group("the run").add_argument
    add("--tiles", type=bounded(int, 1, 9999), default=1, metavar="N", help="number of tiles (default: 1)")
    add("--reads", default=Settings.reads, help="cycles in each read, such as 37,I8,37 (default: %(default)s)")
    add("--reference", type=input_path, metavar="FASTA", help="the DNA to sequence (default: a random genome)")
    add("--amplicon", action="store_true", help="every fragment is the first --insert-size bases of a record")
    add("--bad-cycles", type=_cycles, default=(), metavar="N,N", help="cycles that are dim over part of the tile")
    add("--dyes", metavar="MAP", help="in situ: two or three colours, as in A=red+green,C=red,G=dark,T=green")
    for setting in fields(Settings):
        if about := setting.metadata:
            add(
                "--" + setting.name.replace("_", "-"),
                type=bounded(int if setting.type is int else float, about["low"], about["high"]),
                default=setting.default,
                metavar="N" if setting.type is int else "X",
                help=f"{about['meaning']} (default: %(default)s)",
            )
    add_seed(parser)


def run(args: argparse.Namespace) -> None:
    from seqodds.intensities.cif import write_cif
    from seqodds.intensities.positions import write_positions
    from seqodds.intensities.tile import Tile
    from seqodds.simulate import files, spots
    from seqodds.simulate.library import draw_library
    from seqodds.simulate.tile import simulate_tile
    from seqodds.tables import text_output, write_rows

    settings = Settings(**{setting.name: getattr(args, setting.name) for setting in fields(Settings)})
    kind = _format(args)
    if kind == "cif" and not args.positions:
        args.positions = args.output.with_name(f"{args.output.stem}_pos.txt")
    library = draw_library(settings, args.seed)
    barcodes = spots.draw_barcodes(settings, args.seed) if kind in _IN_SITU else None

    with ExitStack() as outputs:

        def partial(path: Path) -> Path:
            return outputs.enter_context(atomic_output(path))

        extras = (args.truth, args.genome, args.variant_table, args.library)
        truth, genome, variants, barcode_table = (path and partial(path) for path in extras)
        is_folder = kind == "folder" or (kind == "images" and args.output.suffix.lower() != ".tar")
        output = outputs.enter_context(_new_folder(args.output)) if is_folder else partial(args.output)
        truth_handle = truth and outputs.enter_context(text_output(truth))

        def record(tile: Tile, bases: Any) -> None:
            if truth_handle:
                files.write_fasta(truth_handle, files.true_reads(tile, bases, settings))
            log.info("simulated %s: %d clusters, %d cycles", tile.identity, tile.clusters, tile.cycles)

        def image_files() -> Iterator[tuple[str, bytes]]:
            from seqodds.simulate.images import field_files, simulate_field

            assert barcodes is not None
            for number in range(1, args.tiles + 1):
                field = simulate_field(settings, barcodes, args.seed, number, args.threads)
                record(field.tile, field.bases)
                yield from field_files(field, settings, args.seed)

        def tiles() -> Iterator[Tile]:
            for number in range(1, args.tiles + 1):
                tile, bases = (
                    spots.simulate_spots(settings, args.seed, number=number, barcodes=barcodes, threads=args.threads)
                    if barcodes
                    else simulate_tile(settings, args.seed, number=number, library=library, threads=args.threads)
                )
                record(tile, bases)
                yield tile
                del tile, bases  # before the next is made

        if genome:
            with text_output(genome) as handle:
                files.write_fasta(handle, library.records())
        if variants:
            with text_output(variants) as handle:
                write_rows(handle, [("record", "position", "reference", "variant"), *library.variants()])
        if barcode_table and barcodes:
            with text_output(barcode_table) as handle:
                write_rows(handle, [("barcode", "gene"), *barcodes.rows()])
        if kind in _TABLES:
            from seqodds.simulate.spot_table import write_spot_table

            write_spot_table(output, tiles(), spots.channel_names(settings), is_long=kind == "long")
        elif kind == "cif":
            positions = partial(args.positions)
            (tile,) = tiles()
            assert tile.positions is not None
            write_cif(output, tile.intensities)
            write_positions(positions, tile.positions)
        else:
            contents = image_files() if kind == "images" else files.run_files(tiles())
            if is_folder:
                files.write_folder(output, contents)
            else:
                files.write_tar(output, "images" if kind == "images" else "run", contents)


def _new_folder(path: Path) -> AbstractContextManager[Path]:
    """Files of two runs must not mix, and nothing is ever deleted to make room."""
    if path.exists() and (not path.is_dir() or any(path.glob("[!.]*"))):
        raise UsageError(f"{path} exists; a run is written only to a new or empty folder")
    return atomic_folder(path)


def _format(args: argparse.Namespace) -> str:
    kind = args.format or _FORMAT_BY_SUFFIX.get(args.output.suffix.lower())
    if kind is None:
        raise UsageError(
            f"{args.output}: name the output .cif, .tar, .csv, .tsv or with no extension, or give --format"
        )
    if kind == "cif" and args.tiles > 1:
        raise UsageError("a CIF file holds one tile; write several to a .tar or a folder")
    if kind != "cif" and args.positions:
        raise UsageError("--positions is for a CIF file; other outputs hold their own")
    foreign = (
        ("reference", "genome", "variant_table", "variants", "amplicon") if kind in _IN_SITU else ("library", "dyes")
    )
    if given := [name for name in foreign if getattr(args, name)]:
        raise UsageError(
            f"--{given[0].replace('_', '-')} is {'not' if kind in _IN_SITU else 'only'} for spot tables or images"
        )
    return kind


def _cycles(text: str) -> tuple[int, ...]:
    return tuple(map(bounded(int, 1), text.replace(",", " ").split()))
