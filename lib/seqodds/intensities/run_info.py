"""How a run's cycles divide into reads, as its RunInfo.xml or config.xml says."""

from dataclasses import dataclass, replace
from itertools import groupby
from xml.etree.ElementTree import Element, ParseError, fromstring

from seqodds.errors import option
from seqodds.io.files import InputFile

# The surest first. Of the two config.xml of an older run, only the base-caller's marks the index cycles.
RUN_INFO_NAMES = ("RunInfo.xml", "BaseCalls/config.xml", "config.xml")

_MAX_BYTES = 64 << 20  # a file lists every tile, so it can reach megabytes
_MAX_CYCLES = 100_000
_LONGEST_INDEX = 20  # cycles; it matters only where a file marks no read as an index


@dataclass(frozen=True)
class RunInfo:
    file: InputFile
    cycles: list[tuple[int, bool]]  # for each cycle: its read, and whether it is of an index

    def reads(self, first_cycle: int, count: int) -> str:
        """Those of a tile, as in 37,I8,37. It may hold only a part of the run, as when that was stopped early."""
        own = self.cycles[first_cycle - 1 :][:count]
        if len(own) < count:
            raise self.file.error(
                f"describes {len(self.cycles)} cycles, but the intensities run to cycle {first_cycle + count - 1}; "
                f"if it belongs to another run, move it away and give {option('reads')}"
            )
        return ",".join("I" * is_index + str(len(list(cycles))) for (_, is_index), cycles in groupby(own))


@dataclass(frozen=True)
class _Read:
    first: int
    last: int
    is_index: bool | None  # None if the file does not say


def read_run_info(file: InputFile) -> RunInfo | None:
    """None for a file that lists no reads, as some other program's config.xml."""
    try:
        root = fromstring(file.read(_MAX_BYTES).lstrip())
        reads = _listed_reads(root) or _configured_reads(root)
        index_cycles = {int(cycle.text or "") for cycle in root.iterfind("Run/RunParameters/Barcode/Cycle")}
    except (ParseError, KeyError, ValueError) as error:
        raise file.error(f"truncated or damaged ({error}); copy it again, or move it away") from None
    if not reads:
        return None
    if [read.first for read in reads] != [1, *(read.last + 1 for read in reads[:-1])] or reads[-1].last > _MAX_CYCLES:
        raise file.error(f"its reads do not follow each other from cycle 1; move it away and give {option('reads')}")
    if not index_cycles and all(read.is_index is None for read in reads):
        reads = _with_likely_indexes(reads)
    cycles = [
        (number, bool(read.is_index) or cycle in index_cycles)
        for number, read in enumerate(reads)
        for cycle in range(read.first, read.last + 1)
    ]
    return RunInfo(file, cycles)


def _listed_reads(root: Element) -> list[_Read]:
    """RunInfo.xml gives each read's length or, in its first version, its first and last cycle."""
    reads: list[_Read] = []
    for read in sorted(root.iterfind("Run/Reads/Read"), key=lambda read: int(read.get("Number", 0))):
        first = int(read.get("FirstCycle", reads[-1].last + 1 if reads else 1))
        last = (
            int(read.attrib["LastCycle"]) if "LastCycle" in read.attrib else first + int(read.attrib["NumCycles"]) - 1
        )
        flag = "Y" if read.find("Index") is not None else read.get("IsIndexedRead")
        reads.append(_Read(first, last, None if flag is None else flag.upper() == "Y"))
    return reads


def _configured_reads(root: Element) -> list[_Read]:
    reads = [
        _Read(int(read.findtext("FirstCycle", "")), int(read.findtext("LastCycle", "")), None)
        for read in root.iterfind("Run/RunParameters/Reads")
    ]
    return sorted(reads, key=lambda read: read.first)


def _with_likely_indexes(reads: list[_Read]) -> list[_Read]:
    """An index is short, and far shorter than the first read."""
    longest = min(_LONGEST_INDEX, reads[0].last // 2)
    return [replace(read, is_index=read.last - read.first < longest) for read in reads]


def run_info_text(reads: list[tuple[int, bool]]) -> str:
    """A RunInfo.xml that gives each read's cycles, and whether it is an index."""
    lines = [
        f'<Read Number="{number}" NumCycles="{cycles}" IsIndexedRead="{"NY"[is_index]}" />'
        for number, (cycles, is_index) in enumerate(reads, 1)
    ]
    return "\n".join(
        ['<?xml version="1.0"?>', '<RunInfo Version="2"><Run><Reads>', *lines, "</Reads></Run></RunInfo>\n"]
    )
