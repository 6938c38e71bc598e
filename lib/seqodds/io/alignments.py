"""Alignments in the formats that aligners write, told apart by their content."""

import io
import logging
import os
import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqodds.errors import InputError, UsageError
from seqodds.io.alignment_text import WRITERS, Rows, parse_blocks
from seqodds.io.sequences import open_text
from seqodds.outputs import PathLike
from seqodds.tables import text_output

log = logging.getLogger("seqodds")

MAX_CELLS = 400_000_000  # rows × columns

AlignmentSource = PathLike | Iterable[Any]

_NUMBERING = str.maketrans("", "", string.digits + "\0")  # ColabFold ends an A3M file with a null
_INSERTS = str.maketrans("", "", string.ascii_lowercase + ".")
_INSERT = re.compile("[a-z]+")
_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")  # rows of HH-suite that are not sequences


@dataclass(frozen=True, repr=False)
class Alignment:
    """Rows as they were typed, but for white space and numbering. The rows of an A3M file are padded with dots."""

    titles: list[str]
    rows: list[str]
    format: str = "fasta"
    source: str = "alignment"  # what messages call it

    @property
    def names(self) -> list[str]:
        if self.format not in ("fasta", "a2m", "a3m"):
            return self.titles
        return [next(iter(title.split()), f"row_{number}") for number, title in enumerate(self.titles, 1)]

    @property
    def has_unaligned_inserts(self) -> bool:
        """Whether letters in lower case are aligned to nothing, even where they share a column."""
        return self.format in ("a2m", "a3m")

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Write it in its own format, or as fasta, clustal, stockholm, phylip or nexus."""
        format = format or self.format
        if format not in WRITERS:
            raise UsageError(f"the format must be one of {', '.join(WRITERS)}, not {format!r}")
        titles, rows = self.titles, self.rows
        if format != self.format:
            # Tree builders know only dashes as gaps, and a name ends at a space.
            titles = ["_".join(name.split()) for name in self.names]
            rows = [re.sub("[.~!]", "-", row.upper()) for row in rows]
        with text_output(path) as handle:
            handle.writelines(WRITERS[format](list(zip(titles, rows, strict=True))))

    def __repr__(self) -> str:
        return f"<Alignment: {len(self.rows)} rows, {len(self.rows[0])} columns, {self.format}>"


def as_alignment(source: AlignmentSource) -> Alignment:
    """One alignment of two or more equally long rows, from a path, a file's text, or rows in any Biopython form."""
    if isinstance(source, Alignment):
        found = [source]
    elif isinstance(source, str) and "\n" in source:
        found = _parse(io.StringIO(source + "\n", newline=None).read(), "alignment")
    elif isinstance(source, str | os.PathLike):
        found = read_alignments(source)
    else:
        found = [_of(_named_rows(source), "fasta", "alignment")]
    alignment = found[0]
    if len(found) > 1:
        raise InputError(f"{alignment.source}: it holds {len(found)} alignments; give each a file of its own")
    if len(alignment.rows) < 2:
        raise InputError(f"{alignment.source}: an alignment needs at least two rows")
    names, width = alignment.names, len(alignment.rows[0])
    for name, row in zip(names, alignment.rows, strict=True):
        if len(row) != width:
            raise InputError(
                f"{alignment.source}: not aligned, or cut short: {names[0]!r} has {width} columns and {name!r} has "
                f"{len(row)}; align the sequences first"
            )
    _check_size(len(names), width, alignment.source)
    return alignment


def read_alignments(path: PathLike) -> list[Alignment]:
    """Every alignment of a file. The rows of a FASTA file may differ in length, as when it holds several pairs."""
    with open_text(path) as handle:
        text = handle.read(2 * MAX_CELLS)
        if handle.read(1):
            raise InputError(f"{path}: longer than the limit of {2 * MAX_CELLS:,} characters")
    return _parse(text, str(path))


def _parse(text: str, source: str) -> list[Alignment]:
    text = text.replace("\ufeff", "").lstrip()
    if not text:
        raise InputError(f"{source}: empty: it holds no alignment")
    if re.match(r"(?:[#;].*\n\s*)*>", text):
        found = [_with_inserts(_of(_fasta_rows(text, source), "fasta", source))]
    else:
        format, blocks = parse_blocks(text, source)
        found = [_of(rows, format, source) for rows in blocks]
    if not any(alignment.rows for alignment in found):
        raise InputError(f"{source}: empty: its alignment has no rows")
    return found


def _fasta_rows(text: str, source: str) -> Rows:
    """Not through Bio.SeqIO, which takes longer to import than most alignments take to judge."""
    records = [record.partition("\n") for record in re.split(r"\n[ \t]*>", re.sub(r"\n[#;].*", "", "\n" + text))[1:]]
    if not records[-1][1]:
        raise InputError(f"{source}: truncated: it stops within the title of a record")
    return [(title.strip(), row) for title, _, row in records if not title.startswith(_ANNOTATIONS)]


def _named_rows(source: Any) -> Rows:
    if isinstance(source, Mapping):
        return [(str(name), str(getattr(row, "seq", row))) for name, row in source.items()]
    # Bio.Align's alignments keep the names apart from the rows.
    named = zip(source.sequences, source, strict=True) if hasattr(source, "sequences") else ((r, r) for r in source)
    return [
        (getattr(record, "id", f"row_{number}"), str(getattr(row, "seq", row)))
        for number, (record, row) in enumerate(named, 1)
    ]


def _of(named: Rows, format: str, source: str) -> Alignment:
    rows = ["".join(row.split()).translate(_NUMBERING) for _, row in named]
    return Alignment([title for title, _ in named], _without_dittos(rows), format, source)


def _without_dittos(rows: list[str]) -> list[str]:
    """Editors write a dot for the first row's letter. That shows in no row ever repeating one of its letters."""
    if len(set(map(len, rows))) != 1 or "." in rows[0] or not any("." in row for row in rows):
        return rows
    first = rows[0]
    if any(a == b and a.isalpha() for row in rows[1:] for a, b in zip(first.upper(), row.upper(), strict=True)):
        return rows
    return ["".join(a if b == "." else b for a, b in zip(first, row, strict=True)) for row in rows]


def _with_inserts(alignment: Alignment) -> Alignment:
    """Tell A2M and A3M from FASTA, where lower case is only a mask. Without it, their rows are equally long."""
    rows, suffixes = alignment.rows, {suffix.lower() for suffix in Path(alignment.source).suffixes}
    lengths, is_named = {len(row.translate(_INSERTS)) for row in rows}, bool(suffixes & {".a2m", ".a3m"})
    is_even = len(set(map(len, rows))) == 1
    if len(lengths) != 1 or lengths == {0} or all(len(row) in lengths for row in rows):
        return alignment
    if is_even and any("." in row for row in rows):
        return replace(alignment, format="a2m") if is_named else alignment
    padded = replace(alignment, rows=_padded(rows, alignment.source), format="a3m")
    if is_named or not is_even:
        return padded
    if padded.rows == rows or _identities(padded.rows) <= _identities(rows):
        return alignment
    log.warning("%s: read as A3M, with insertions in lower case, because its rows agree better so", alignment.source)
    return padded


def _padded(rows: list[str], source: str) -> list[str]:
    rows = [row.replace(".", "") for row in rows]
    inserts: list[dict[int, str]] = []  # for each row, by the number of match columns before them
    widths: dict[int, int] = {}
    for row in rows:
        inserts.append({})
        skipped = 0
        for found in _INSERT.finditer(row):
            place = found.start() - skipped
            inserts[-1][place], widths[place] = found[0], max(widths.get(place, 0), len(found[0]))
            skipped += len(found[0])
    places = sorted(widths)
    _check_size(len(rows), len(rows[0].translate(_INSERTS)) + sum(widths.values()), source)
    padded = []
    for row, own in zip(rows, inserts, strict=True):
        matches = row.translate(_INSERTS)
        steps = zip([0, *places], places, strict=False)
        parts = [matches[start:place] + own.get(place, "").ljust(widths[place], ".") for start, place in steps]
        padded.append("".join(parts) + matches[max(places, default=0) :])
    return padded


def _identities(rows: list[str]) -> int:
    """Between each row and the next."""
    text = np.frombuffer("".join(rows).encode("ascii", "replace").upper(), np.uint8).reshape(len(rows), -1)
    return int(np.count_nonzero((text[1:] == text[:-1]) & (text[1:] >= ord("A"))))


def _check_size(rows: int, width: int, source: str) -> None:
    if rows * width > MAX_CELLS:
        raise InputError(f"{source}: {rows:,} rows of {width:,} columns pass the limit of {MAX_CELLS:,} cells")
