"""What each column of a spot table holds, from its name."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import takewhile

from seqodds.errors import option
from seqodds.intensities.spots.channels import TableOptions, channel_columns
from seqodds.intensities.spots.column_names import Measures, Slot, matching_columns, usual_measures
from seqodds.io.delimited import parse_number
from seqodds.io.files import InputFile
from seqodds.io.table_header import Header, plain, possible_headers

_Kinds = dict[str, tuple[str, ...]]  # the plain names of each kind of column, the surest first

_KINDS: _Kinds = {
    "spot": ("read", "spot", "readid", "spotid", "objectnumber", "bead", "beadid", "rolony", "id", "index"),
    "cell": ("cell", "cellid", "parentcells", "celllabel"),
    "x": ("j", "x", "positionx", "locationcenterx", "xpos", "posx", "xpx", "centroidx"),
    "y": ("i", "y", "positiony", "locationcentery", "ypos", "posy", "ypx", "centroidy"),
    "plate": ("plate", "metadataplate"),
    "well": ("well", "metadatawell", "wellid"),
    "tile": ("tile", "site", "metadatasite", "metadatatile", "fov", "field", "tileid", "imagenumber"),
}
_CYCLE: _Kinds = {"cycle": ("cycle", "round")}
_LONG: _Kinds = _CYCLE | {"channel": ("channel",), "intensity": ("intensity", "value", "signal")}
_SCALLOPS: _Kinds = {"cycle": ("t",), "channel": ("c",), "intensity": ("intensity",)}
_SCALLOPS_CELL: _Kinds = {"cell": (*_KINDS["cell"], "label")}  # elsewhere, a label is as often the spot's own
# STARCall's, CellProfiler's (whose images may be named, as in CorrCycle01), and the bare name.
_USUAL_MEASURES = ("values", "intensitymaxintensity", "intensitymaxintensity(?!edge).+", "")
_UNIT = re.compile(r"(?<=\w)\s*(\([^()]*\)|\[[^][]*\])$")  # as in `X (px)`


@dataclass(frozen=True)
class Layout:
    """A row holds one value (with the columns cycle, channel and intensity), one cycle of a spot, or a whole spot."""

    header: Header
    columns: dict[str, int]  # by kind
    channels: dict[str, int] = field(default_factory=dict)  # the columns of intensities, where a row is a cycle
    slots: dict[Slot, int] = field(default_factory=dict)  # the columns of intensities, where a row is a spot


def is_spot_table(file: InputFile, options: TableOptions) -> bool:
    return any(_is_spot_header(header, options) for header in possible_headers(file))


def find_layout(file: InputFile, options: TableOptions) -> Layout:
    lines = possible_headers(file)
    header = next(line for line in lines if _is_spot_header(line, options))
    for units in takewhile(_holds_no_number, lines):
        header = replace(header, line=units.line)
    columns = _find_columns(header, _KINDS)
    if ("x" in columns) != ("y" in columns):
        raise file.error("has only one of the columns x and y (or j and i)")
    if options.pattern is None and (long_kinds := _long_kinds(header)):
        if "spot" not in columns and "x" not in columns:
            raise file.error("has no column that tells spots apart; expected read or spot, or x and y")
        return Layout(header, columns | _find_columns(header, long_kinds))
    if not (measures := _measures(header, options)):
        return Layout(header, columns | _find_columns(header, _CYCLE), channels=_channel_columns(header, options))
    if "spot" not in columns and plain(header.names[0]) in ("", "unnamed0"):
        columns["spot"] = 0  # a data frame's index
    return Layout(header, columns, slots=_wide_slots(header, measures, options))


def _is_spot_header(header: Header, options: TableOptions) -> bool:
    if options.pattern is not None:
        return bool(_measures(header, options))
    return bool(_long_kinds(header) or _measures(header, options) or _channel_columns(header, options))


def _holds_no_number(line: Header) -> bool:
    return all(math.isnan(parse_number(cell)) for cell in line.names)


def _plain_names(header: Header) -> list[str]:
    return [plain(_UNIT.sub("", name)) for name in header.names]


def _has(header: Header, kinds: _Kinds) -> bool:
    names = set(_plain_names(header))
    return all(names.intersection(aliases) for aliases in kinds.values())


def _long_kinds(header: Header) -> _Kinds | None:
    if _has(header, _LONG):
        return _LONG
    # Beside a column of cycles, T and C are channels.
    return _SCALLOPS | _SCALLOPS_CELL if _has(header, _SCALLOPS) and not _has(header, _CYCLE) else None


def _find_columns(header: Header, kinds: _Kinds) -> dict[str, int]:
    names, columns = _plain_names(header), {}
    for kind, aliases in kinds.items():
        if name := next((alias for alias in aliases if alias in names), None):
            if names.count(name) > 1:
                raise header.file.error(f"has two columns named {name!r}")
            columns[kind] = names.index(name)
    return columns


def _channel_columns(header: Header, options: TableOptions) -> dict[str, int]:
    """In a table with a row for each spot and cycle."""
    if not any(_has(header, _CYCLE | {kind: _KINDS[kind]}) for kind in ("spot", "x")):
        return {}
    names = list(map(plain, header.names))
    channels = channel_columns(names, options)
    return _find_columns(replace(header, names=names), {name: (name,) for name in channels})


def _measures(header: Header, options: TableOptions) -> Measures:
    if options.pattern is None:
        return usual_measures(header.names)
    slots = matching_columns(header.names, options.pattern)
    return {"": slots} if len(slots) > 1 else {}


def _wide_slots(header: Header, measures: Measures, options: TableOptions) -> dict[Slot, int]:
    if options.measure is None:
        wanted = [*_USUAL_MEASURES, ".*"]
    else:
        measure = re.escape(plain(options.measure))
        wanted = [measure, f".*{measure}", f".*{measure}(?!edge).+"]
    choices = ([name for name in measures if re.fullmatch(expression, name)] for expression in wanted)
    fitting = next(filter(None, choices), [])
    if not fitting and list(measures) == [""]:
        raise header.file.error(f"has only one kind of intensity; leave out {option('measure')}")
    if len(fitting) != 1:
        listed = ", ".join(list(measures)[:12])
        raise header.file.error(f"choose its intensities with {option('measure')}, from: {listed}")
    slots = measures[fitting[0]]
    (((cycle, channel), count),) = Counter(slot for slot, _ in slots).most_common(1)
    if count > 1:
        remedy = f"; put more of their names in {option('pattern')}" if options.pattern else ""
        raise header.file.error(f"has two columns for cycle {cycle}, channel {channel}{remedy}")
    return dict(slots)
