"""Export calls files as FASTQ."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import IO, Any

import numpy as np
from xopen import xopen

from seqodds.calls.fastq_records import SANGER_OFFSET, RecordMaker, is_index, read_labels
from seqodds.calls.names import Namer
from seqodds.calls.quality import MAX_PHRED
from seqodds.calls.read_filter import MAX_QUALITY, REASONS, ReadFilter
from seqodds.calls.reader import stored_tiles
from seqodds.calls.records import ReadCalls
from seqodds.errors import InputError, UsageError, option
from seqodds.intensities.tile import TileIdentity
from seqodds.outputs import PathLike, atomic_output, path_list
from seqodds.progress import tracked
from seqodds.tables import text_output, write_rows
from seqodds.threads import ordered_map

log = logging.getLogger("seqodds")

READ_FIELD = "{read}"
COUNTS = ("clusters", "kept", *REASONS, "bases_written", "bases_trimmed")
DEFAULT_FILTER = ReadFilter()
# Trimmomatic takes a file for Phred+33 only if one of its first reads has a score that no other encoding can give.
_SNIFFED_READS, _HIGHEST_TELLING_QUALITY = 10_000, 25

TileCounts = list[tuple[TileIdentity, Counter[str]]]
_Piece = tuple[Counter[str], np.ndarray, list[ReadCalls], dict[str, np.ndarray]]


@dataclass(frozen=True)
class FastqSummary:
    """What an export kept and dropped."""

    tiles: TileCounts  # each tile's COUNTS

    @property
    def totals(self) -> Counter[str]:
        return sum((counts for _, counts in self.tiles), Counter[str]())

    @property
    def clusters(self) -> int:
        return self.totals["clusters"]

    @property
    def kept(self) -> int:
        return self.totals["kept"]

    def __str__(self) -> str:
        totals = self.totals
        parts = [f"kept {self.kept:,} of {self.clusters:,} clusters ({self.kept / max(self.clusters, 1):.1%})"]
        if dropped := [f"{totals[reason]:,} {words}" for reason, words in REASONS.items() if totals[reason]]:
            parts.append(f"dropped {', '.join(dropped)}")
        parts.append(f"wrote {totals['bases_written']:,} bases and trimmed {totals['bases_trimmed']:,}")
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"<FastqSummary: {self}>"


def write_fastq(
    calls: PathLike | Sequence[PathLike],
    output: PathLike | None,
    *,
    keep_all: bool = False,
    quality: str = "calibrated",
    max_quality: int = MAX_QUALITY,
    index_reads: bool | None = None,
    gzip: bool = False,
    counts: PathLike | None = None,
    threads: int | None = None,
    **limits: Any,
) -> FastqSummary:
    """Export calls files as FASTQ, filtered and trimmed, to `output` (None: standard output).

    The arguments are the options of `seqodds fastq`. `limits` are the fields of `ReadFilter`, such as `min_length`.

    >>> exported = write_fastq("test-data/tile_calls.h5", "reads.fastq.gz", max_error_rate=0.01)
    >>> 0 < exported.kept < exported.clusters
    True
    """
    if keep_all and limits:
        raise UsageError(f"{option('keep_all', True)} cannot be combined with {option(next(iter(limits)))}")
    read_filter = None if keep_all else ReadFilter(**limits)
    export = FastqExport(
        path_list(calls),
        output,
        limits=read_filter,
        quality=quality,
        max_quality=max_quality,
        index_reads=index_reads,
        gzip=gzip,
    )
    with text_output(counts) if counts else nullcontext() as table:
        tiles = export.write(threads)
        if table:
            write_rows(table, [[*(part.name for part in fields(TileIdentity)), *COUNTS]])
            write_rows(table, ([*astuple(tile), *(totals[name] for name in COUNTS)] for tile, totals in tiles))
    return FastqSummary(tiles)


class FastqExport:
    """An export, checked and planned before anything is written.

    `output` is None for standard output; if it holds {read}, each read gets a file. `limits` is None to keep every
    cluster whole. Index reads are always in the headers; by default they are also records where that cannot be in
    an aligner's way (files of their own) or where everything is wanted (no limits).
    """

    def __init__(
        self,
        calls: Sequence[PathLike],
        output: PathLike | None,
        *,
        limits: ReadFilter | None = DEFAULT_FILTER,
        quality: str = "calibrated",
        max_quality: int = MAX_QUALITY,
        index_reads: bool | None = None,
        gzip: bool = False,
    ) -> None:
        if quality not in ("calibrated", "entropy"):
            raise UsageError(f"quality must be 'calibrated' or 'entropy', not {quality!r}")
        if not 1 <= max_quality <= MAX_PHRED:
            raise UsageError(f"{option('max_quality')} must be from 1 to {MAX_PHRED}, not {max_quality}")
        apart = READ_FIELD in str(output)
        labels = _common_labels(calls, (apart or limits is None) if index_reads is None else index_reads)
        self.outputs = [Path(str(output).replace(READ_FIELD, label)) for label in labels] if apart else []
        if output is not None and not apart:
            self.outputs = [Path(output)]
        self._calls, self._gzip = calls, gzip
        files = [[label] for label in labels] if apart else [labels]
        self._maker = RecordMaker(files, limits, quality == "entropy", max_quality)

    def write(self, threads: int | None = None) -> TileCounts:
        """Write every file or none, and return each tile's COUNTS."""
        tiles: TileCounts = []
        with ExitStack() as outputs:
            partials = [outputs.enter_context(atomic_output(path)) for path in self.outputs]
            destinations: Sequence[Path | None] = [*partials] or [None]
            handles = [outputs.enter_context(self._open(path)) for path in destinations]
            first_scores: list[list[bytes]] = [[] for _ in handles]
            for totals, texts, counts in ordered_map(self._make, self._pieces(tiles), threads):
                totals.update(counts)
                for handle, text, scores in zip(handles, texts, first_scores, strict=True):
                    handle.write(text)
                    if room := _SNIFFED_READS - len(scores):
                        scores += text.split(b"\n")[3::4][:room]
        if any(map(_hides_its_encoding, first_scores)):
            log.warning(
                "the first reads have no quality below Q%d, from which other programs tell that a file is Phred+33: "
                "give Trimmomatic -phred33. FastQC has no such flag: if it reports Illumina 1.5, add 31 to its scores",
                _HIGHEST_TELLING_QUALITY + 1,
            )
        return tiles

    def _pieces(self, tiles: TileCounts) -> Iterator[_Piece]:
        namer = Namer()
        for tile in tracked(stored_tiles(self._calls), "exporting", unit="tiles"):
            totals: Counter[str] = Counter()
            tiles.append((tile.identity, totals))
            names = namer.name_tile(tile.identity, tile.clusters, tile.positions())
            for piece in tile.pieces():
                reads = tile.reads(piece, parameters=False, raw_odds=self._maker.by_entropy)
                yield totals, names.rows(piece), reads, tile.annotations(piece)

    def _make(self, piece: _Piece) -> tuple[Counter[str], list[bytes], Counter[str]]:
        return piece[0], *self._maker.make(*piece[1:])

    @contextmanager
    def _open(self, path: Path | None) -> Iterator[IO[bytes]]:
        if path is None and not self._gzip:
            yield sys.stdout.buffer
            return
        compression = "gz" if self._gzip or (path and path.suffix.lower() == ".gz") else None
        with xopen(path or sys.stdout.buffer, "ab", compresslevel=1, threads=0, format=compression) as handle:
            yield handle


def _hides_its_encoding(scores: list[bytes]) -> bool:
    return np.frombuffer(b"".join(scores) or b"!", np.uint8).min() > SANGER_OFFSET + _HIGHEST_TELLING_QUALITY


def _common_labels(calls: Sequence[PathLike], index_reads: bool) -> list[str]:
    """The reads to write. Every tile must have the same, or mates would fall out of step."""
    common: list[str] = []
    for path in calls:
        for tile in stored_tiles([path]):
            labels = [label for label in read_labels(tile.is_index) if index_reads or not is_index(label)]
            if common and labels != common:
                raise InputError(
                    f"{path}: {tile.identity} has reads {', '.join(labels)}, but earlier tiles have "
                    f"{', '.join(common)}; export them separately"
                )
            common = labels
    return common or ["1"]
