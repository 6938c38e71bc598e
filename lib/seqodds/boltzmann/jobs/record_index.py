"""The finding of records that another file names."""

from collections import defaultdict

from seqodds.boltzmann.pairing import MAX_PAIRS
from seqodds.errors import InputError
from seqodds.io.sequences import Record


class RecordIndex:
    """Records by name."""

    def __init__(self, records: list[Record]) -> None:
        self.is_translated = any(record.genetic_code is not None for record in records[:1])
        self._named: dict[str, dict[int, Record]] = defaultdict(dict)
        for record in records:
            self._named[record.name][record.number] = record

    def named(self, name: str) -> dict[int, Record]:
        """By their number in the file."""
        return self._named.get(name, {})


def check_count(jobs: int) -> None:
    if jobs > MAX_PAIRS:
        raise InputError(f"{jobs:,} pairs is past the limit of {MAX_PAIRS:,} in a run; split the input")
