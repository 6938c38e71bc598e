"""The text of each alignment format. Biopython reads them; its writers would cut or change the rows' names."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from seqodds.errors import InputError
from seqodds.threads import spans

Rows = list[tuple[str, str]]  # titles, and letters with gaps

_CLUSTAL_TITLE = r"(CLUSTAL|PROBCONS|MUSCLE|MSAPROBS|Kalign|Biopython)"
_STARTS = {
    "stockholm": "# STOCKHOLM",
    "clustal": _CLUSTAL_TITLE,
    "nexus": "(?i)#NEXUS",
    "emboss": "#{20}|#={20}",
    "phylip": r"(\d+)[ \t]+(\d+)[ \tA-Z]*\n\s*",
}
_PARSING_FAULTS = (ValueError, AssertionError, IndexError, KeyError, RuntimeError, TypeError, StopIteration)
_LINE = 60  # columns
_PHYLIP_NAME = 10  # characters, in the strict form


def parse_blocks(text: str, source: str) -> tuple[str, list[Rows]]:
    """The format of a text that is not FASTA, and its alignments."""
    from Bio import AlignIO
    from Bio.Nexus.Nexus import NexusError

    format = next((name for name, start in _STARTS.items() if re.match(start, text)), None)
    if format is None:
        formats = "FASTA, A2M, A3M, Clustal, Stockholm, PHYLIP, NEXUS or EMBOSS"
        raise InputError(f"{source}: not a whole alignment in {formats} format: its first line is that of none of them")
    text = text.rstrip() + "\n"
    try:
        if format == "phylip":
            return _parse_phylip(text)
        if format == "stockholm" and not text.endswith("//\n"):
            raise ValueError("it stops before the closing //")
        if format == "clustal" and re.match(_CLUSTAL_TITLE, text[:-1].rpartition("\n")[2].lstrip()):
            raise ValueError("it stops after its title")  # Biopython would wait for the rows for ever
        if format == "clustal":  # Biopython is stricter about the lines of conservation than their writers are
            text = re.sub(r"\n[ \t]+[ \t*:.]*(?=\n)", "\n", text)
        if format == "emboss":
            return format, _parse_emboss(text)
        return format, list(map(_rows_of, AlignIO.parse(io.StringIO(text), format)))
    except (*_PARSING_FAULTS, NexusError) as error:
        raise InputError(f"{source}: not a whole alignment in {format.capitalize()} format: {error}") from None


def _rows_of(records: Any) -> Rows:
    return [(record.id, str(record.seq)) for record in records]


def _parse_emboss(text: str) -> list[Rows]:
    from Bio import Align

    # Bio.AlignIO's reader of this format can wait for ever on a file that was cut short.
    found = Align.parse(io.StringIO(text), "emboss")
    return [[(record.id, row) for record, row in zip(each.sequences, each, strict=True)] for each in found]


def _parse_phylip(text: str) -> tuple[str, list[Rows]]:
    """Nothing in a file says which of the four forms it has, but only the right one gives the size in its header."""
    from Bio.AlignIO.PhylipIO import PhylipIterator, SequentialPhylipIterator

    def split_at_space(_: object, line: str) -> tuple[str, str]:
        name, *letters = line.split()
        return name, "".join(letters)

    header = re.match(_STARTS["phylip"], text)
    if not header:
        raise ValueError("it stops after its header")
    count, width = int(header[1]), int(header[2])
    if count + width > len(text):
        raise ValueError(f"it is too short for the {count} rows of {width} columns that its header gives")
    # Biopython refuses dots, and blank lines between sequential rows.
    body = re.sub(r"\n\s*\n", "\n", text[header.end() :]).replace("\t", " ").replace(".", "\0")
    for format, methods in (("phylip", {"_split_id": split_at_space}), ("phylip-strict", {})):
        for layout in (PhylipIterator, SequentialPhylipIterator):
            with suppress(*_PARSING_FAULTS):
                found = list(map(_rows_of, type("Reader", (layout,), methods)(io.StringIO(f"{count} {width}\n{body}"))))
                if all(len(row) == width and not re.search(r"\d", row) for _, row in found[0]):
                    return format, [[(n.replace("\0", "."), r.replace("\0", ".")) for n, r in rows] for rows in found]
    raise ValueError(f"it does not hold the {count} rows of {width} columns that its header gives")


def _fasta(rows: Rows) -> Iterator[str]:
    for title, row in rows:
        yield f">{title}\n" + "".join(f"{row[span]}\n" for span in spans(len(row), _LINE))


def _a3m(rows: Rows) -> Iterator[str]:
    return (f">{title}\n{row.replace('.', '')}\n" for title, row in rows)


def _side_by_side(rows: Rows, span: slice = slice(None), space: int = 1) -> Iterator[str]:
    room = max(_PHYLIP_NAME, *(len(name) + space for name, _ in rows))
    return (f"{name:{room}}{row[span]}\n" for name, row in rows)


def _clustal(rows: Rows) -> Iterator[str]:
    yield "CLUSTAL multiple sequence alignment\n\n"
    for span in spans(len(rows[0][1]), _LINE):
        yield "\n"
        yield from _side_by_side(rows, span)


def _stockholm(rows: Rows) -> Iterator[str]:
    yield from ("# STOCKHOLM 1.0\n", *_side_by_side(rows), "//\n")


def _phylip(rows: Rows, space: int = 1) -> Iterator[str]:
    yield f"{len(rows)} {len(rows[0][1])}\n"
    yield from _side_by_side(rows, space=space)


def _nexus(rows: Rows) -> Iterator[str]:
    from Bio.Nexus.Nexus import safename

    letters = set().union(*(row.upper() for _, row in rows))
    kind = "protein" if letters & set("EFIJLOPQZ*") else "rna" if "U" in letters and "T" not in letters else "dna"
    yield f"#NEXUS\nbegin data;\ndimensions ntax={len(rows)} nchar={len(rows[0][1])};\n"
    yield f"format datatype={kind} missing=? gap=-;\nmatrix\n"
    yield from _side_by_side([(safename(name), row) for name, row in rows])
    yield ";\nend;\n"


def _emboss(rows: Rows) -> Iterator[str]:
    width, rule = len(rows[0][1]), "#" + "=" * 39
    yield f"{'#' * 40}\n# Program: seqodds\n# Align_format: srspair\n{'#' * 40}\n\n{rule}\n#\n"
    yield f"# Aligned_sequences: {len(rows)}\n"
    yield from (f"# {number}: {name}\n" for number, (name, _) in enumerate(rows, 1))
    yield f"#\n# Length: {width}\n#\n{rule}\n\n"
    done = [0] * len(rows)
    for span in spans(width, 50):
        for number, (name, row) in enumerate(rows):
            count = len(row[span].replace("-", ""))
            start, done[number] = done[number] + (count > 0), done[number] + count
            yield " " * (21 + len(row[span])) + "\n" if number else ""
            yield f"{name[:13]:13} {start:6} {row[span]} {done[number]:6}\n"
        yield "\n"
    yield f"\n#{'-' * 39}\n#{'-' * 39}\n"


WRITERS: dict[str, Callable[[Rows], Iterator[str]]] = {
    "fasta": _fasta,
    "a2m": _fasta,
    "a3m": _a3m,
    "clustal": _clustal,
    "stockholm": _stockholm,
    "phylip": _phylip,
    "phylip-strict": lambda rows: _phylip(rows, space=0),
    "nexus": _nexus,
    "emboss": _emboss,
}
