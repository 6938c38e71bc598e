"""The cycle and channel in the name of a wide table's column."""

import re
from collections import defaultdict
from collections.abc import Sequence

from seqodds.errors import UsageError, option
from seqodds.io.table_header import plain

Slot = tuple[int, str]  # a cycle's number, and a channel's plain name
Measures = dict[str, list[tuple[Slot, int]]]  # the slots and columns of each kind of intensity

_USUAL_NAME = re.compile(r"(.*?)(?:cycle|round|(?<![a-z])[cr])[\W_]?([0-9]{1,6})(?![0-9])[\W_]*([a-z0-9].*)", re.I)
_LONGEST_NAME = 200  # of a column of intensities; matching a longer one could take long
_FIELD = re.compile(r"(\{[^{}]*\}|\*+)")
_FIELD_TEXT = {"{cycle}": r"(?<![0-9])(?P<cycle>[0-9]{1,6})(?![0-9])", "{channel}": r"(?P<channel>[^\W_].*?)"}
_MOST_WILDCARDS = 3  # each multiplies the time that a name can take to match


def usual_measures(names: Sequence[str]) -> Measures:
    """Columns named like cycle1_A, by the text before the cycle."""
    measures = defaultdict(list)
    for column, name in enumerate(names):
        if len(name) < _LONGEST_NAME and (found := _USUAL_NAME.fullmatch(name)):
            measures[plain(found[1])].append(((int(found[2]), plain(found[3])), column))
    return {name: slots for name, slots in measures.items() if len({channel for (_, channel), _ in slots}) > 1}


def matching_columns(names: Sequence[str], pattern: str) -> list[tuple[Slot, int]]:
    """The columns whose names end as `pattern` says, but for an extension such as .tif."""
    expression = compile_pattern(pattern)
    found = (expression.fullmatch(name) if len(name) < _LONGEST_NAME else None for name in names)
    return [((int(name["cycle"]), plain(name["channel"])), column) for column, name in enumerate(found) if name]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """{cycle} is a number and {channel} a name; * and any other {field} stand for any text."""
    parts = [part for part in _FIELD.split(pattern.strip().lower()) if part]
    fields = [part for part in parts if _FIELD.fullmatch(part)]
    if any(fields.count(field) != 1 for field in _FIELD_TEXT) or len(fields) > len(_FIELD_TEXT) + _MOST_WILDCARDS:
        raise UsageError(
            f"{option('pattern')} needs {{cycle}} and {{channel}} once each, and at most {_MOST_WILDCARDS} wildcards, "
            f"as in '{{channel}}_C{{cycle}}.tif', not {pattern!r}"
        )
    body = "".join(_FIELD_TEXT.get(part, ".*") if part in fields else re.escape(part) for part in parts)
    start = r"(?:.*[\W_])?" if parts[0] == "{channel}" else ".*"  # a channel's name starts with a word
    return re.compile(rf"{start}{body}(?:\.[a-z][a-z0-9]*)*", re.I)
