"""The records that a table of hits names, from a file that may be far too large to hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

from seqodds.errors import InputError
from seqodds.io.sequences import Record, Sequences, as_records, is_path, open_text, source_name, titled_texts
from seqodds.outputs import PathLike
from seqodds.progress import tracked


@dataclass(frozen=True, eq=False)
class NamedRecords:
    by_name: dict[str, Record]  # by the table's name, which may be part of the record's
    count: int  # of the file's records, if all were read


def named_records(source: Sequences, role: str, names: Iterable[str], count_all: bool = True) -> NamedRecords:
    """Find each name. Unless all records must be counted, reading stops once each has been seen in full."""
    wanted = dict.fromkeys(names)
    keys, unseen = {key for name in wanted for key in (name, *_accessions(name))}, set(wanted)
    exact: dict[str, list[Record]] = defaultdict(list)
    partial: dict[str, list[Record]] = defaultdict(list)
    count = 0
    for count, (name, letters) in enumerate(tracked(_named_texts(source, role), "reading", unit="records"), 1):
        parts = [part for part in _accessions(name) if part in keys]
        if parts or name in keys:
            record = Record.of(name, letters, count) if isinstance(letters, str) else letters
            exact[name].append(record)
            for part in parts:
                partial[part].append(record)
            unseen.discard(name)
            if not (unseen or count_all):
                break
    where, found = source_name(source, role), {}
    for name in wanted:
        by_part = (exact.get(part) or partial.get(part) for part in (name, *_accessions(name)))
        records = next(filter(None, by_part), None)
        if not records:
            raise InputError(f"{where}: no {role} is named {name!r}; give the files that were searched, in that order")
        if len({record.letters for record in records}) > 1:
            raise InputError(f"{where}: different records are named {name!r}; give each its own name, and search again")
        found[name] = records[0]
    return NamedRecords(found, count)


def _named_texts(source: Sequences, role: str) -> Iterator[tuple[str, str | Record]]:
    if not is_path(source):
        yield from ((record.name, record) for record in as_records(source, role, may_be_empty=True))
        return
    path = cast(PathLike, source)
    with open_text(path) as text:
        for number, (title, letters) in enumerate(titled_texts(text, path), 1):
            yield next(iter(title.split(None, 1)), f"sequence_{number}"), letters


def _accessions(name: str) -> list[str]:
    """The parts to which search tools shorten a name such as `sp|P69905|HBA_HUMAN` or `pdb|1ABC|A`."""
    if "|" not in name:
        return []
    fields = name.split("|")
    if "pdb" in fields[:-2]:
        return ["_".join(fields[fields.index("pdb") + 1 :][:2])]
    if fields[0] == "gnl":  # the second field is the database
        return fields[2:3]
    return [field for field in (fields[3:] + fields[1:2] if fields[0] == "gi" else fields[1:]) if field]
