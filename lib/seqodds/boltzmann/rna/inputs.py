"""RNA sequences, and the structures that the user gives for them."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from seqodds.boltzmann.models.rna.loops import LONGEST
from seqodds.boltzmann.rna.structures import Structure, parse_structures
from seqodds.errors import InputError, option
from seqodds.io.letters import base_codes
from seqodds.io.sequences import Record, Sequences, as_records, open_text, source_name, usable
from seqodds.outputs import PathLike

# Several lines, or one that starts as a structure does and holds nothing else.
_TYPED_STRUCTURE = re.compile(r"(?s:.*\n.*)|[.,:_~-]*([(<\[{][][(){}<>A-Za-z.,:_~-]*)?")


@dataclass(frozen=True, eq=False)
class Rna:
    record: Record
    given: np.ndarray | None = None  # the user's structure: (pairs, 2) positions from 0

    @property
    def codes(self) -> np.ndarray:
        """T is U, and any ambiguous letter is N."""
        return base_codes(self.record.letters)

    @property
    def letters(self) -> str:
        return self.record.letters.decode().replace("T", "U")


def read_rnas(sequences: "Sequences | None", structure: PathLike | None = None) -> list[Rna]:
    """The usable sequences, each with its structure if any are given. With no sequences, the structures' own."""
    structures = [] if structure is None else _read_structures(structure)
    if sequences is not None:
        records, source = as_records(sequences), source_name(sequences, "sequences")
    elif structures and all(each.letters for each in structures):
        records = [Record.of(each.name or f"sequence_{k}", each.letters, k) for k, each in enumerate(structures, 1)]
        source = _name_of(structure)
    else:
        raise InputError(f"{_name_of(structure)}: a structure has no sequence; give the sequences too")
    rnas = [Rna(record) for record in usable(records, "dna", source)]
    for rna in rnas:
        if (length := len(rna.record.letters)) > LONGEST:
            raise InputError(
                f"{source}: {rna.record.name!r} has {length:,} bases, past the limit of {LONGEST:,}; fold it in parts"
            )
    if structure is None:
        return rnas
    is_in_order = len(structures) == len(records) and not any(each.name or each.letters for each in structures)
    if sequences is None or is_in_order or len(structures) == len(records) == 1:
        chosen = [structures[rna.record.number - 1] for rna in rnas]
    else:
        chosen = _matched(rnas, structures, _name_of(structure))
    return [_with_structure(rna, each, _name_of(structure)) for rna, each in zip(rnas, chosen, strict=True)]


def _is_typed(structure: PathLike | None) -> bool:
    return isinstance(structure, str) and bool(_TYPED_STRUCTURE.fullmatch(structure))


def _name_of(structure: PathLike | None) -> str:
    return option("structure") if structure is None or _is_typed(structure) else str(structure)


def _read_structures(structure: PathLike) -> list[Structure]:
    with io.StringIO(str(structure), newline=None) if _is_typed(structure) else open_text(structure) as text:
        return parse_structures(text, _name_of(structure))


def _matched(rnas: list[Rna], structures: list[Structure], source: str) -> list[Structure]:
    """By the sequence, or by the name where a structure has no sequence. The name also settles a tie."""
    index = defaultdict(list)
    for each in structures:
        index[base_codes(each.letters.encode()).tobytes() or each.name].append(each)
    chosen = []
    for rna in rnas:
        name = rna.record.name
        found = index[rna.codes.tobytes()] or index[name]
        found = [each for each in found if each.name == name] or found
        if not found:
            raise InputError(f"{source}: no structure has the sequence of {name!r}, or just its name")
        if any(not np.array_equal(each.pairs, found[0].pairs) for each in found):
            raise InputError(f"{source}: {len(found)} structures fit {name!r}; leave out the sequences to judge each")
        chosen.append(found[0])
    return chosen


def _with_structure(rna: Rna, structure: Structure, source: str) -> Rna:
    name, codes = rna.record.name, rna.codes
    if structure.length != len(codes):
        raise InputError(f"{source}: {name!r} has {len(codes):,} bases, but its structure {structure.length:,}")
    if structure.letters and (differs := base_codes(structure.letters.encode()) != codes).any():
        raise InputError(f"{source}: its sequence differs from {name!r} at base {differs.argmax() + 1}")
    return replace(rna, given=structure.pairs)
