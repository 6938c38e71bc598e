"""What each column of a spot table holds, from its name."""

import re
from collections import defaultdict
from dataclasses import dataclass

from seqodds.errors import option
from seqodds.io.files import InputFile
from seqodds.io.table_header import Header, plain, possible_headers

Slot = tuple[int, str]  # a cycle's number, and a channel's plain name

# The plain names of each kind of column, the surest first.
_KINDS = {
    "spot": ("read", "spot", "readid", "spotid", "objectnumber", "bead", "beadid", "rolony", "id", "index"),
    "cell": ("cell", "cellid", "parentcells", "celllabel"),
    "x": ("j", "x", "positionx", "locationcenterx", "xpos", "posx", "xpx", "centroidx"),
    "y": ("i", "y", "positiony", "locationcentery", "ypos", "posy", "ypx", "centroidy"),
    "plate": ("plate", "metadataplate"),
    "well": ("well", "metadatawell", "wellid"),
    "tile": ("tile", "site", "metadatasite", "metadatatile", "fov", "field", "tileid", "imagenumber"),
}
_LONG_KINDS = {"cycle": ("cycle", "round"), "channel": ("channel",), "intensity": ("intensity", "value", "signal")}
_WIDE_NAME = re.compile(r"(.*?)(?:cycle|round|(?<![a-z])[cr])[\W_]?([0-9]{1,6})(?![0-9])[\W_]*([a-z0-9].*)", re.I)
_LONGEST_NAME = 200  # of a column of intensities; matching a longer one could take long
_USUAL_MEASURES = ("values", "intensitymaxintensity", "")  # STARCall's, CellProfiler's, and the bare name


@dataclass(frozen=True)
class Layout:
    header: Header
    columns: dict[str, int]  # by kind; a long table has cycle, channel and intensity
    slots: dict[Slot, int]  # the columns of intensities in a wide table


def is_spot_table(file: InputFile) -> bool:
    return any(map(_is_spot_header, possible_headers(file)))


def find_layout(file: InputFile, measure: str | None) -> Layout:
    header = next(filter(_is_spot_header, possible_headers(file)))
    columns = _find_columns(header, _KINDS)
    if "spot" not in columns and plain(header.names[0]) in ("", "unnamed0") and not _is_long(header):
        columns["spot"] = 0  # a data frame's index
    if ("x" in columns) != ("y" in columns):
        raise file.error("has only one of the columns x and y (or j and i)")
    if not _is_long(header):
        return Layout(header, columns, _wide_slots(header, measure))
    if "spot" not in columns and "x" not in columns:
        raise file.error("has no column that tells spots apart; expected read or spot, or x and y")
    return Layout(header, columns | _find_columns(header, _LONG_KINDS), {})


def _is_spot_header(header: Header) -> bool:
    return _is_long(header) or bool(_measures(header))


def _is_long(header: Header) -> bool:
    names = set(map(plain, header.names))
    return all(names.intersection(aliases) for aliases in _LONG_KINDS.values())


def _find_columns(header: Header, kinds: dict[str, tuple[str, ...]]) -> dict[str, int]:
    names, columns = list(map(plain, header.names)), {}
    for kind, aliases in kinds.items():
        if name := next((alias for alias in aliases if alias in names), None):
            if names.count(name) > 1:
                raise header.file.error(f"has two columns named {name!r}")
            columns[kind] = names.index(name)
    return columns


def _measures(header: Header) -> dict[str, list[tuple[Slot, int]]]:
    """Columns named for a cycle and a channel, by the text before the cycle."""
    measures = defaultdict(list)
    for column, name in enumerate(header.names):
        if len(name) < _LONGEST_NAME and (found := _WIDE_NAME.fullmatch(name)):
            measures[plain(found[1])].append(((int(found[2]), plain(found[3])), column))
    return {name: slots for name, slots in measures.items() if len({channel for (_, channel), _ in slots}) > 1}


def _wide_slots(header: Header, measure: str | None) -> dict[Slot, int]:
    measures = _measures(header)
    if measure is not None:
        fitting = [name for name in measures if name.endswith(plain(measure))]
        fitting = [plain(measure)] if plain(measure) in fitting else fitting
    else:
        fitting = [name for name in _USUAL_MEASURES if name in measures][:1] or list(measures)
    if not fitting and list(measures) == [""]:
        raise header.file.error(f"has only one kind of intensity; leave out {option('measure')}")
    if len(fitting) != 1:
        choices = ", ".join(list(measures)[:12])
        raise header.file.error(f"choose its intensities with {option('measure')}, from: {choices}")
    slots: dict[Slot, int] = {}
    for slot, column in measures[fitting[0]]:
        if slots.setdefault(slot, column) != column:
            raise header.file.error(f"has two columns for cycle {slot[0]}, channel {slot[1]}")
    return slots
