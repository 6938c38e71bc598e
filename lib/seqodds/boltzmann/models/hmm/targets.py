"""The sequences that a hidden Markov model is run on, as its codes."""

import io
from dataclasses import replace

import numpy as np

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.jobs.pvalue_table import read_listed
from seqodds.boltzmann.jobs.record_index import RecordIndex
from seqodds.boltzmann.models.hmm.model import Hmm
from seqodds.errors import InputError
from seqodds.io.sequences import (
    Record,
    Sequences,
    as_records,
    guess_alphabet,
    is_path,
    open_text,
    source_name,
    titled_texts,
    usable,
)
from seqodds.outputs import PathLike


def read_targets(hmm: Hmm, source: Sequences) -> list[Record]:
    where = source_name(source, "sequence") if hmm.letters.isalpha() or not isinstance(source, str) else source[:60]
    records = as_records(source) if hmm.letters.isalpha() else _with_digits(source)
    if hmm.alphabet:
        _check_kind(hmm, records, where)
        records = usable(records, hmm.alphabet, where)
    for record in records:
        if not 0 < len(record.letters) <= hmm.longest:
            count = f"{len(record.letters):,} letters"
            raise InputError(f"{where}: {record.name!r} has {count}, and this model takes from 1 to {hmm.longest:,}")
    return records


def read_jobs(hmm: Hmm, source: PathLike, significance: PathLike | None) -> list[Job]:
    """Every sequence, or those that a table from `pvalue` lists. The model stands as the query."""
    model, targets = Record(hmm.name, b""), read_targets(hmm, source)
    if significance:
        return read_listed(significance, RecordIndex([model]), RecordIndex(targets), False)
    return [Job(model, target) for target in targets]


def encode(hmm: Hmm, record: Record) -> np.ndarray:
    letters = record.letters.translate(bytes.maketrans(b"UX", b"TN")) if hmm.alphabet == "dna" else record.letters
    known = "".join(hmm.meanings).encode()
    if strange := letters.translate(None, known):
        raise InputError(f"{record.name!r} holds {chr(strange[0])!r}, which is not in the alphabet {hmm.letters}")
    return np.frombuffer(bytearray(letters.translate(bytes.maketrans(known, bytes(range(len(known)))))), np.uint8)


def _check_kind(hmm: Hmm, records: list[Record], where: str) -> None:
    """Every base is also an amino acid's letter, so DNA would pass unnoticed."""
    try:
        guess_alphabet(records, hmm.alphabet)
    except InputError:
        raise InputError(f"{where}: these are not all sequences of {hmm.alphabet}, as {hmm.name!r} needs") from None


def _with_digits(source: Sequences) -> list[Record]:
    """The usual reader takes digits for numbering."""
    if isinstance(source, list | tuple):
        records = [record for item in source for record in _with_digits(item)]
        return [replace(record, number=number) for number, record in enumerate(records, 1)]
    text = str(getattr(source, "seq", source))
    if not text.isalnum() and is_path(source):
        with open_text(text) as handle:
            named = list(titled_texts(handle, text))
    elif text.lstrip().startswith(">"):
        named = list(titled_texts(io.StringIO(text + "\n"), "sequence"))
    else:
        named = [(getattr(source, "id", ""), text)]
    if not named:
        raise InputError(f"{text}: empty: it holds no sequences")
    return [
        Record(next(iter(title.split()), "sequence"), "".join(row.split()).upper().encode("ascii", "replace"), number)
        for number, (title, row) in enumerate(named, 1)
    ]
