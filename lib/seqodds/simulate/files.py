"""Simulated tiles and their truth as files."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from seqodds.intensities.cif import write_cif
from seqodds.intensities.positions import write_locs
from seqodds.intensities.reads import parse_reads
from seqodds.intensities.run_info import run_info_text
from seqodds.intensities.tile import Tile
from seqodds.simulate.library import letters
from seqodds.simulate.settings import Settings


def write_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_tar(path: Path, folder: str, files: Iterable[tuple[str, bytes]]) -> None:
    """The same files always give the same bytes: no time or owner is stored."""
    with path.open("wb") as handle, tarfile.open(fileobj=handle, mode="w|") as archive:
        for name, content in files:
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def write_fasta(handle: TextIO, records: Iterable[tuple[str, str]]) -> None:
    handle.writelines(f">{name}\n{sequence}\n" for name, sequence in records)


def true_reads(tile: Tile, bases: np.ndarray, settings: Settings) -> Iterator[tuple[str, str]]:
    """A name and sequence for each cluster's reads in turn, which is the order of `fastq --keep-all`."""
    bounds = list(pairwise(accumulate((cycles for cycles, _ in settings.layout), initial=0)))
    place, text = f"{tile.identity.lane or tile.identity.well}:{tile.identity.tile}", letters(bases)
    for cluster, first in enumerate(range(0, len(text), tile.cycles), 1):
        for read, (start, end) in enumerate(bounds, 1):
            yield f"{place}:{cluster}/{read}", text[first + start : first + end]


def run_files(tiles: Iterable[Tile]) -> Iterator[tuple[str, bytes]]:
    """The instrument's layout: a CIF for each cycle and tile, positions for each tile, and the run's reads."""
    reads = None
    for tile in tiles:
        reads = tile.reads
        lane, stem = f"Data/Intensities/L{tile.identity.lane:0>3}", f"s_{tile.identity.lane}_{tile.identity.tile}"
        if tile.positions is not None:
            write_locs(content := io.BytesIO(), tile.positions)
            yield f"{lane}/{stem}.locs", content.getvalue()
        for cycle in range(1, tile.cycles + 1):
            write_cif(content := io.BytesIO(), tile.intensities[cycle - 1 : cycle], first_cycle=cycle)
            yield f"{lane}/C{cycle}.1/{stem}.cif", content.getvalue()
        del tile  # before the next is made
    if reads:
        yield "RunInfo.xml", run_info_text(parse_reads(reads)).encode()
