"""Tables of hits, as BLAST, DIAMOND, MMseqs2 and HMMER write them."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from seqodds.errors import InputError
from seqodds.io.delimited import TOP_LINES, guess_separator, parse_number, split_cells
from seqodds.io.sequences import open_text
from seqodds.outputs import PathLike

MAX_HITS = 5_000_000

_BLAST = [
    *("qseqid", "sseqid", "pident", "length", "mismatch", "gapopen"),
    *("qstart", "qend", "sstart", "send", "evalue", "bitscore"),
]
_POSITIONS = ("hmm_from", "hmm_to", "ali_from", "ali_to", "env_from", "env_to")
_TBLOUT = [
    *("target", "target_accession", "query", "query_accession", "evalue", "score", "bias"),
    *("domain_evalue", "domain_score", "domain_bias"),
    *("exp", "reg", "clu", "ov", "env", "dom", "rep", "inc", "description"),
]
_DOMTBLOUT = [
    *("target", "target_accession", "tlen", "query", "query_accession", "qlen", "evalue", "score", "bias"),
    *("domain", "domains", "c_evalue", "i_evalue", "domain_score", "domain_bias", *_POSITIONS, "acc", "description"),
]
_NHMMER = [*_TBLOUT[:4], *_POSITIONS, "tlen", "strand", "evalue", "score", "bias", "description"]
# What headers and BLAST's "# Fields:" call the two names, the fullest form first.
_QUERY_NAMES = ("qseqid", "query_id", "query", "qaccver", "query_acc_ver", "qacc", "query_acc", "qid")
_TARGET_NAMES = (
    *("sseqid", "subject_id", "target", "subject", "target_id"),
    *("saccver", "subject_acc_ver", "sacc", "subject_acc", "sid"),
)
_FIELDS = re.compile(r"""["']?#\s*Fields:(.*)""", re.IGNORECASE)
_FEWEST_NUMBERS = 8  # of the ten that follow the two names, for a table without a header
_PSIBLAST_REMARK = "Search has CONVERGED!"


@dataclass(frozen=True, eq=False)
class HitTable:
    source: PathLike
    names: list[str]  # of the columns
    rows: list[list[str]]
    query_column: int = 0
    target_column: int = 1

    @property
    def queries(self) -> list[str]:
        return [row[self.query_column] for row in self.rows]

    @property
    def targets(self) -> list[str]:
        return [row[self.target_column] for row in self.rows]

    @property
    def columns(self) -> dict[str, type]:
        """Names that cannot clash with ours or with each other, and the type of each column."""
        columns: dict[str, type] = {}
        for place, name in enumerate(self.names):
            is_name = place in (self.query_column, self.target_column)
            is_numeric = not is_name and all(_is_float(row[place]) for row in self.rows)
            unique = f"hit_{name}_{place + 1}" if f"hit_{name}" in columns else f"hit_{name}"
            columns[unique] = float if is_numeric else str
        return columns


def read_hit_table(path: PathLike) -> HitTable:
    """A search that found nothing leaves a file without rows, which is a table of no hits."""
    lines: list[tuple[int, str]] = []
    fields: list[str] = []
    with open_text(path) as text:
        for number, raw in enumerate(text, 1):
            line = raw.lstrip("\ufeff ").rstrip("\n ")
            if line.lstrip("\"'").startswith("#"):
                fields = fields or _fields_in(line)
            elif line.strip("\t,; \x1a") and not line.startswith(_PSIBLAST_REMARK):
                lines.append((number, line))
            if len(lines) > MAX_HITS:
                raise InputError(f"{path}: past the limit of {MAX_HITS:,} hits in a run; split the queries")
    if not lines:
        return HitTable(path, fields or _BLAST, [])
    if names := _hmmer_layout(lines[0][1]):
        rows = _whole_rows(path, lines, lambda line: _hmmer_cells(line, len(names)), len(names))
        return HitTable(path, names, rows, names.index("query"), names.index("target"))
    return _delimited_table(path, lines, fields)


def _fields_in(comment: str) -> list[str]:
    """The columns that a comment names: BLAST's list of fields, or a header behind a '#'."""
    listed = _FIELDS.match(comment)
    return _header(listed[1].split(",") if listed else comment.split("\t"))


def _header(cells: list[str]) -> list[str]:
    """The names of a header's columns as plain words, or none if the cells are no header."""
    names = [re.sub(r"\W+", "_", cell.lower().replace("%", "percent ")).strip("_") for cell in cells]
    return names if set(names) & set(_QUERY_NAMES) and set(names) & set(_TARGET_NAMES) else []


def _hmmer_layout(line: str) -> list[str] | None:
    """HMMER's tables are told by where the query's accession lies among the numbers."""
    words = line.split()
    shape = "".join("n" if _is_float(word) else "s" if word in ("+", "-") else "w" for word in words)
    layouts = (r"...[ws]n{14}", _TBLOUT), (r"..n.[ws]n{17}", _DOMTBLOUT), (r"...[ws]n{7}sn{3}", _NHMMER)
    return next((names for pattern, names in layouts if re.match(pattern, shape)), None)


def _hmmer_cells(line: str, width: int) -> list[str]:
    cells = line.split(None, width - 1)
    return [*cells, "-"] if len(cells) == width - 1 else cells


def _delimited_table(path: PathLike, lines: list[tuple[int, str]], fields: list[str]) -> HitTable:
    separator = guess_separator([line for _, line in lines[:TOP_LINES]], "\t;, ")

    def split(line: str) -> list[str]:
        # Titles hold quotation marks that no tool escapes, so tabs alone part the cells.
        if separator == "\t":
            return [cell.strip(' "') for cell in line.split("\t")]
        return split_cells(line, separator)

    # A title may come first. Sorting leaves a header anywhere, and joined tables repeat it.
    lines = list(itertools.dropwhile(lambda line: sum(map(bool, split(line[1]))) < 2, lines[:-1])) + lines[-1:]
    headers = {line: _header(split(line)) for _, line in lines if "q" in line.lower() and not re.search(r"\d\d", line)}
    headers = {line: names for line, names in headers.items() if names}
    names = next(iter(headers.values()), fields)
    if "log10_p" in names:
        raise InputError(f"{path}: already a table from 'pvalue'; give the search tool's own table")
    lines = [(number, line) for number, line in lines if line not in headers]
    if not names:
        first = split(lines[0][1])
        numbers = sum(not math.isnan(parse_number(cell)) for cell in first[2 : len(_BLAST)])
        if len(first) < len(_BLAST) or numbers < _FEWEST_NUMBERS:
            remedy = "give BLAST's -outfmt 6 or 7, the same from DIAMOND or MMseqs2, or HMMER's --tblout or --domtblout"
            raise InputError(f"{path}: not a table of hits with the twelve standard columns or a header; {remedy}")
        names = [*_BLAST, *(f"column_{place + 1}" for place in range(len(_BLAST), len(first)))]
    query, target = (next(names.index(n) for n in known if n in names) for known in (_QUERY_NAMES, _TARGET_NAMES))
    return HitTable(path, names, _whole_rows(path, lines, split, len(names)), query, target)


def _whole_rows(
    path: PathLike, lines: list[tuple[int, str]], split: Callable[[str], list[str]], width: int
) -> list[list[str]]:
    rows = []
    for number, line in lines:
        cells = split(line)
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{path}, line {number}: truncated or damaged: {len(cells)} cells, not {width}")
        rows.append(cells[:width])
    return rows


def _is_float(cell: str) -> bool:
    return "," not in cell and "\N{MINUS SIGN}" not in cell and not math.isnan(parse_number(cell))
