"""Sequences from FASTA or FASTQ, compressed or not, and the telling of DNA from protein."""

import io
import itertools
import logging
import os
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from seqodds.errors import InputError, option
from seqodds.io.files import InputFile
from seqodds.io.letters import LETTERS, Alphabet
from seqodds.io.translation import CODON
from seqodds.outputs import PathLike

if TYPE_CHECKING:
    from Bio.Seq import MutableSeq, Seq
    from Bio.SeqRecord import SeqRecord

log = logging.getLogger("seqodds")

MAX_LETTERS = 4_000_000_000  # in one file, which is held in memory

_NOT_RESIDUES = (string.whitespace + string.digits + "-.~" + "()=/,").encode()  # numbering, gaps, PIR's punctuation
_NAMED_WHEN_SKIPPED = 5
_LONGEST_LOOKALIKE = 15  # no real peptide this long has only the letters of bases
_ENOUGH_RECORDS, _ENOUGH_LETTERS = 1000, 1_000_000  # to tell a file's alphabet
_TYPED_LETTERS = re.compile(r"[A-Za-z*\s-]*|.*\n.*\S.*", re.DOTALL)  # no path runs over two lines
_WORD = re.compile(r"(?=.*[a-z])(?=.*[^ACGTUNacgtun]).{1,15}")  # as likely a mistyped file name as a peptide


@dataclass(frozen=True, slots=True)
class Record:
    name: str  # the title up to its first space; it need not be unique
    letters: bytes  # upper case, without gaps or a closing stop
    number: int = 1  # its place in the file, from 1
    case_bits: bytes = field(default=b"", compare=False, repr=False)  # one a letter, set if it was lower case; or none
    genetic_code: int | None = field(default=None, repr=False)  # of DNA that is to be compared with protein

    @classmethod
    def of(cls, name: str, text: str, number: int = 1) -> "Record":
        typed = "".join(text.split()).encode("ascii", "replace").translate(None, _NOT_RESIDUES).rstrip(b"*")
        if (letters := typed.upper()) == typed:
            return cls(name, letters, number)
        return cls(name, letters, number, np.packbits(np.frombuffer(typed, np.uint8) >= ord("a")).tobytes())

    @property
    def is_lower_case(self) -> np.ndarray | None:
        """For each letter, or None if none was."""
        bits = np.frombuffer(self.case_bits, np.uint8)
        return np.unpackbits(bits, count=len(self.letters)).view(bool) if self.case_bits else None


OneSource: TypeAlias = "str | bytes | PathLike | Record | Seq | MutableSeq | SeqRecord"
Sequences: TypeAlias = "OneSource | Iterable[OneSource] | Mapping[str, OneSource]"


def as_records(source: Sequences, name: str = "sequence", may_be_empty: bool = False) -> list[Record]:
    """Records, numbered from 1, from letters, FASTA text, Biopython objects or files, or a list or dict of those.

    Bare letters are called `name`, or `name_1`, `name_2` and so on in a list.
    """
    if is_path(source):
        return read_sequences(cast(PathLike, source), may_be_empty=may_be_empty)
    records = [replace(record, number=number) for number, record in enumerate(_records(source, name), 1)]
    if not records and not may_be_empty:
        raise InputError(f"{name}: empty: it holds no sequences")
    return records


def source_name(source: object, name: str) -> str:
    """What a message calls an input: its path, or else `name`."""
    return str(source) if is_path(source) else name


def is_path(source: object) -> bool:
    """Whether an input names a file. A string that could as well be letters is refused."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    if source.lstrip().startswith(">"):
        return False
    if not _TYPED_LETTERS.fullmatch(source):
        return True
    remedy = f"give pathlib.Path({source!r}) or Bio.Seq.Seq({source!r})"
    if os.path.isfile(source):  # noqa: PTH113 - Path.is_file fails on a name as long as a sequence
        raise InputError(f"{source!r} could be a file or a sequence; {remedy}")
    if _WORD.fullmatch(source):
        raise InputError(f"{source!r} could be a missing file or a short sequence; {remedy}")
    return False


def _records(source: Any, name: str) -> Iterator[Record]:
    from Bio.Seq import MutableSeq, Seq

    if isinstance(source, Record):
        yield source
    elif is_path(source):
        yield from read_sequences(source)
    elif isinstance(source, str) and source.lstrip().startswith(">"):
        yield from _parsed(io.StringIO(source + "\n", newline=None), name)
    elif isinstance(source, bytes):
        yield Record.of(name, source.decode("ascii", "replace"))
    elif isinstance(source, str | Seq | MutableSeq):
        yield Record.of(name, str(source))
    elif hasattr(source, "seq") and hasattr(source, "id"):  # Biopython's records, whose module is slow to import
        yield Record.of(name if source.id in (None, "<unknown id>") else source.id, str(source.seq or ""))
    elif isinstance(source, Mapping):
        for key, value in source.items():
            yield from (replace(record, name=str(key)) for record in _records(value, name))
    elif isinstance(source, io.TextIOBase):
        yield from _parsed(source, name)
    elif isinstance(source, Iterable):
        for number, item in enumerate(source, 1):
            yield from _records(item, f"{name}_{number}")
    else:
        raise TypeError(f"{name} must be letters, a Biopython record or a path, not {type(source).__name__}")


def _parsed(text: Iterable[str], source: PathLike) -> Iterator[Record]:
    for number, (title, letters) in enumerate(titled_texts(text, source), 1):
        yield Record.of(next(iter(title.split()), f"sequence_{number}"), letters, number)


def open_text(path: PathLike) -> AbstractContextManager[IO[str]]:
    """A text file or a pipe, decompressed. A byte-order mark and any kind of line end are accepted."""
    return InputFile(Path(path), 0, lambda: Path(path).open("rb")).open_text()


def read_sequences(path: PathLike, most_letters: int = MAX_LETTERS, may_be_empty: bool = False) -> list[Record]:
    """Every record, usable or not: see `usable`."""
    records, count = [], 0
    with open_text(path) as text:
        for record in _parsed(text, path):
            records.append(record)
            if (count := count + len(record.letters)) > most_letters:
                raise InputError(f"{path}: longer than the limit of {most_letters:,} letters")
    if not records and not may_be_empty:
        raise InputError(f"{path}: empty: it holds no sequences")
    return records


def titled_texts(text: Iterable[str], path: PathLike) -> Iterator[tuple[str, str]]:
    """Each record's title, and its letters as they were typed."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    # Files joined end to end keep their byte-order marks.
    lines = (line.lstrip("\ufeff \t") for line in text)
    first = next((line for line in lines if line.strip() and line[0] not in "#;"), None)
    if first is None:
        return
    if first[0] == ">":
        yield from SimpleFastaParser(_fasta_lines(itertools.chain([first], lines), path))
    elif first[0] == "@":
        try:
            for title, letters, _ in FastqGeneralIterator(io.StringIO(first + "".join(lines))):
                yield title, letters.replace(".", "N")  # as early Illumina software wrote it
        except ValueError as error:
            raise InputError(f"{path}: truncated or damaged FASTQ: {error}") from None
    else:
        raise InputError(f"{path}: not FASTA or FASTQ: its first line starts with neither '>' nor '@'")


def _fasta_lines(lines: Iterable[str], path: PathLike) -> Iterator[str]:
    line = ""
    for line in lines:
        if line[:1] not in "#;":
            yield line
    if line.startswith(">") and not line.endswith("\n"):
        raise InputError(f"{path}: truncated: it stops within the title of a record")


def usable(records: list[Record], alphabet: Alphabet, source: object, fewest: int = 1, only: str = "") -> list[Record]:
    """The records that hold only letters of the alphabet. The others are reported, and fail the run if too few stay.

    A small matrix allows `only` its own letters, and X.
    """
    faults = {record.number: fault for record in records if (fault := _fault(record, alphabet, only))}
    if faults and len(records) - len(faults) < fewest:
        lack = "no usable sequence" if len(faults) == len(records) else "too few usable sequences"
        raise InputError(f"{source}: {lack}: {next(iter(faults.values()))}")
    for fault in itertools.islice(faults.values(), _NAMED_WHEN_SKIPPED):
        log.warning("%s: skipped: %s", source, fault)
    if len(faults) > _NAMED_WHEN_SKIPPED:
        log.warning("%s: skipped %d unusable sequences in all", source, len(faults))
    return [record for record in records if record.number not in faults]


def _fault(record: Record, alphabet: Alphabet, only: str) -> str | None:
    if not record.letters:
        return f"record {record.number} ({record.name!r}) is empty"
    if record.genetic_code is not None and len(record.letters) < CODON:
        return f"record {record.number} ({record.name!r}) is shorter than a codon"
    if strange := record.letters.translate(None, f"{only}X".encode() if only else LETTERS[alphabet]):
        kind = "the matrix" if only else "DNA" if alphabet == "dna" else alphabet
        return f"record {record.number} ({record.name!r}) holds {chr(strange[0])!r}, which is not a letter of {kind}"
    return None


def guess_alphabet(records: list[Record], expected: Alphabet | None = None) -> Alphabet:
    """DNA or protein, from the letters. `expected` settles what they leave open; otherwise doubt is an error."""
    looks: dict[str, list[Record]] = {"dna": [], "short dna": [], "protein": [], "either": []}
    for record in records:
        if letters := record.letters.translate(None, b"X*"):
            looks[_look(letters)].append(record)
    dna, short_dna, protein, either = looks.values()
    remedy = f"give {option('alphabet', 'dna')} or {option('alphabet', 'protein')}"
    apart = "to translate the DNA, give it and the protein as two inputs"
    if protein and len(dna) > len(protein) / 20 and len(protein) > (len(dna) + len(short_dna)) / 20:
        raise InputError(f"{dna[0].name!r} looks like DNA and {protein[0].name!r} like protein; {apart}, or {remedy}")
    if len(protein) > (len(dna) + len(short_dna)) / 20:
        return "protein"
    if dna and expected == "protein":
        raise InputError(f"{dna[0].name!r} looks like DNA, but the scores are for protein; {remedy}")
    if expected:
        return expected
    if either and not dna and not short_dna:
        raise InputError(f"{either[0].name!r} could be protein, or DNA with many ambiguity codes; {remedy}")
    return "dna"


def clear_alphabet(records: list[Record]) -> Alphabet | None:
    """DNA or protein if the letters leave no doubt. Short reads count together."""
    try:
        alphabet = guess_alphabet(records[:_ENOUGH_RECORDS])
    except InputError:
        return None
    pooled = b"".join(record.letters[:_ENOUGH_LETTERS] for record in records[:_ENOUGH_RECORDS])
    is_only_bases = len(pooled) >= _LONGEST_LOOKALIKE and len(set(pooled)) >= 3 and not pooled.translate(None, b"ACGTU")
    return alphabet if alphabet == "protein" or is_only_bases or _look(pooled.translate(None, b"X*")) == "dna" else None


def _look(letters: bytes) -> str:
    others = letters.translate(None, b"ACGTUN")
    if len(others) <= len(letters) / 10 and len(letters) >= 30 and sum(base in letters for base in b"ACGTU") >= 3:
        return "dna"
    if len(others.translate(None, b"EFIJLOPQZ")) < len(others):
        return "protein"
    return "short dna" if len(others) <= len(letters) / 4 else "either"
