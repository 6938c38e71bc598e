"""Another caller's reads: FASTQ, qseq, or Bustard's _seq with its _prb."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, cycle, islice, zip_longest
from pathlib import Path

import numpy as np

from seqodds.calls.quality import NO_CALL_ERROR
from seqodds.errors import InputError, option
from seqodds.io.files import InputFile
from seqodds.io.letters import NO_CALL, base_codes
from seqodds.outputs import PathLike
from seqodds.qc.encodings import LOWEST_SOLEXA, Encoding, error_probabilities, possible_encodings, solexa_errors
from seqodds.qc.tally import PIECE

_QSEQ_FIELDS, _SEQ_FIELDS = 11, 5
# In a title: NAME/2, as ENA's second word also has it; CASAVA's " 2:N:"; or SRA's ACCESSION.SPOT.2.
_MATE = re.compile(r"(?:\S+\s+)??\S*/([12])(?:\s|$)|\S+\s+([12]):[YN]:|[SED]RR\d+\.\d+\.([12])(?:\s|$)")
_MATE_IN_FILE_NAME = re.compile(r"(?:[._]R?([12])(?:_001)?|(?:^|[._])(forward|reverse))(?:\.[a-z]+)*$", re.I)
_UNMARKED = "?"  # a read of a paired run that nothing shows to be the first or the second

_Batch = tuple[str, np.ndarray, np.ndarray]  # the read's number, and (reads, cycles) bases and chances of error


def vendor_reads(
    paths: Sequence[PathLike], layout: dict[str, int], encoding: Encoding | None = None
) -> Iterator[_Batch]:
    """Batches of reads of one length, each labelled as the read of `layout` (label: cycles) that it is."""
    for file, batches in _sources([InputFile.on_disk(Path(path)) for path in paths], list(layout), encoding):
        first = next(batches, None)
        if first is None:
            raise file.error("empty: it holds no reads")
        for label, bases, errors in chain([first], batches):
            errors = np.where(bases == NO_CALL, NO_CALL_ERROR, np.minimum(errors, NO_CALL_ERROR)).astype(np.float32)
            if bases.shape[1] == sum(layout.values()) and label in ("1", _UNMARKED):
                cuts = list(accumulate(layout.values()))[:-1]
                yield from zip(layout, np.split(bases, cuts, 1), np.split(errors, cuts, 1), strict=True)
            elif label == _UNMARKED:
                raise file.error("end its name in _1 or _2: the run is paired, and nothing says which mates these are")
            elif bases.shape[1] <= layout.get(label, 0):
                yield label, bases, errors
            else:
                ours = ", ".join(f"read {label} of {cycles} cycles" for label, cycles in layout.items())
                raise file.error(f"has a read {label} of {bases.shape[1]} cycles, but the calls have {ours}")


def _sources(
    files: list[InputFile], labels: list[str], encoding: Encoding | None
) -> Iterator[tuple[InputFile, Iterator[_Batch]]]:
    kinds = [_kind(file) for file in files]
    probabilities = [file for file, kind in zip(files, kinds, strict=True) if kind == "prb"]
    if len(probabilities) != kinds.count("seq"):
        raise InputError("each _seq file of the vendor's needs its _prb file, given in the same order")
    for file, kind in zip(files, kinds, strict=True):
        if kind == "seq":
            yield file, _seq_and_prb(file, probabilities.pop(0))
        elif kind == "qseq":
            yield file, _batches(file, _qseq(file, labels), "phred64")
        elif kind == "fastq":
            yield file, _batches(file, _fastq(file, "2" in labels), encoding or _fastq_encoding(file))


def _kind(file: InputFile) -> str:
    line = file.first_line()
    fields = line.split()
    if line.startswith("@"):
        return "fastq"
    if line.rstrip().count("\t") + 1 == _QSEQ_FIELDS and not _are_integers(fields):
        return "qseq"
    if len(fields) == _SEQ_FIELDS and _are_integers(fields[:-1]):
        return "seq"
    if fields and len(fields) % 4 == 0 and _are_integers(fields):
        return "prb"
    raise file.error("not FASTQ, qseq, _seq or _prb" if fields else "empty")


def _are_integers(fields: list[str]) -> bool:
    return all(field.removeprefix("-").isdecimal() for field in fields)


def _lines(file: InputFile) -> Iterator[str]:
    with file.open_text() as text:
        yield from filter(None, (line.lstrip("\ufeff").rstrip() for line in text))


def _fastq_records(file: InputFile) -> Iterator[tuple[str, str, str]]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    with file.open_text() as text:
        yield from FastqGeneralIterator(text)


def _fastq_encoding(file: InputFile) -> Encoding:
    seen: set[str] = set()
    for _, _, qualities in _fastq_records(file):
        seen.update(qualities)
        if seen and min(seen) < LOWEST_SOLEXA:
            break  # no later score can change that
    encodings = possible_encodings(seen or "!")
    if len(encodings) > 1:
        remedies = " or ".join(option("vendor_encoding", encoding) for encoding in encodings)
        raise file.error(f"give {remedies}: its scores, from {min(seen)!r} to {max(seen)!r}, fit either")
    return encodings[0]


def _fastq(file: InputFile, is_paired: bool) -> Iterator[tuple[str, str, str]]:
    """A read's mate is in its title, or else in its file's name; in one file, a repeated name is the second mate."""
    records = _fastq_records(file)
    start = list(islice(records, 2))
    names = [_name(title) for title, _, _ in start]
    named = _MATE_IN_FILE_NAME.search(file.path.name) if is_paired else None
    mates = [named[1] or {"forward": "1", "reverse": "2"}[named[2].lower()]] if named else ["1"]
    if is_paired and len(names) == 2 and names[0] == names[1]:
        mates = ["1", "2"]
    elif is_paired and start and not named and not _MATE.match(start[0][0]):
        mates = [_UNMARKED]
    for (title, letters, qualities), mate in zip(chain(start, records), cycle(mates)):
        marked = _MATE.match(title)
        yield marked[marked.lastindex or 0] if marked else mate, letters, qualities


def _name(title: str) -> str:
    return next(iter(title.split()), "")


def _qseq(file: InputFile, labels: list[str]) -> Iterator[tuple[str, str, str]]:
    by_number = {str(number): label for number, label in enumerate(labels, 1)}  # qseq counts index reads too
    for number, line in enumerate(_lines(file), 1):
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) != _QSEQ_FIELDS or len(fields[8]) != len(fields[9]):
            raise file.error(f"truncated or damaged: read {number} is not a whole qseq line")
        yield by_number.get(fields[7], fields[7]), fields[8], fields[9]


def _batches(file: InputFile, records: Iterator[tuple[str, str, str]], encoding: Encoding) -> Iterator[_Batch]:
    while piece := list(islice(records, PIECE)):
        groups = defaultdict(list)
        for label, letters, qualities in piece:
            if not qualities.isascii():
                raise file.error(f"damaged: {qualities[:20]!r} is not a string of quality scores")
            if letters:
                groups[label, len(letters)].append((letters, qualities))
        for (label, _), group in groups.items():
            letters_codes, quality_codes = map(_matrix, zip(*group, strict=True))
            yield label, base_codes(letters_codes), error_probabilities(quality_codes, encoding)


def _seq_and_prb(seq: InputFile, prb: InputFile) -> Iterator[_Batch]:
    pairs = zip_longest(_lines(seq), _lines(prb), fillvalue="?")
    while piece := list(islice(pairs, PIECE)):
        try:
            bases = base_codes(_matrix([line.split()[_SEQ_FIELDS - 1] for line, _ in piece]))
            scores = np.loadtxt([line for _, line in piece], np.float32, ndmin=2).reshape(*bases.shape, 4)
        except (IndexError, ValueError):
            raise seq.error(f"truncated, or differs from {prb.path.name} in its reads or cycles") from None
        yield "1", bases, solexa_errors(scores.max(axis=2).clip(-99, 99))


def _matrix(rows: Sequence[str]) -> np.ndarray:
    return np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(len(rows), len(rows[0]))
