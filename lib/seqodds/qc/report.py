"""Assess calls files: the numbers come first, and every output is made from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seqodds import __version__
from seqodds.calls.fastq_records import is_index
from seqodds.errors import UsageError
from seqodds.outputs import PathLike
from seqodds.qc.comparison import Comparison
from seqodds.qc.exhibits import Exhibits
from seqodds.qc.survey import Layout, Survey, filled_tiles
from seqodds.qc.tile_survey import survey_tile
from seqodds.qc.totals import Numbers
from seqodds.qc.verdict import judge

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Report:
    numbers: Numbers  # what the JSON holds, with arrays for lists and NaN for null
    exhibits: Exhibits


def assess(
    calls: Sequence[PathLike],
    *,
    name: str | None = None,
    reference: PathLike | None = None,
    circular: bool = True,
    max_mismatches: int = 3,
    library: PathLike | None = None,
    column: str | None = None,
    read: str | None = None,
    vendor: Sequence[PathLike] = (),
    threads: int | None = None,
) -> Report:
    """All the files together are one sample. `read` (1, 2, I1, ...) is the one to compare with the control."""
    if reference and library:
        raise UsageError("give a reference or a library, not both")
    layout = Layout(calls)
    labels = [label for label in layout.cycles if not is_index(label)] if read is None else [read.strip().upper()]
    if labels[0] not in layout.cycles or (library and read is None and len(layout.cycles) > 1):
        raise UsageError(f"the calls have reads {', '.join(layout.cycles)}; name one of them with --read")
    control: Numbers = {}
    notes = []
    comparison = Comparison(layout, None, None, labels)
    if reference:
        from seqodds.qc.mapper import Genome, Mapper

        genome = Genome.read(reference)
        mapper = Mapper(genome, max(layout.cycles.values()), max_mismatches, circular)
        allowed = {label: most for label in labels if (most := mapper.allowed_mismatches(layout.cycles[label])) >= 0}
        if allowed:
            control = {"kind": "reference", "name": Path(reference).name, "circular": circular}
            control["allowed_mismatches"] = allowed
            comparison = Comparison(layout, mapper, genome, list(allowed))
        else:
            notes.append("The reads are too short to compare with this reference: random ones would often match it.")
    elif library:
        from seqodds.calls.barcodes.library import read_library
        from seqodds.qc.library_control import LibraryControl

        barcodes = read_library(library, column)
        control = {"kind": "library", "name": Path(library).name, "barcodes": len(barcodes)}
        comparison = Comparison(layout, LibraryControl(calls, barcodes, labels[0], threads), None, labels)

    numbers, exhibits = _survey(calls, layout, threads)
    if control:
        numbers["control"] = control | comparison.ours(calls, numbers["tiles"], threads)
    if vendor:
        numbers["vendor"] = comparison.vendor(vendor)
    verdict = judge(numbers)
    verdict["notes"] += notes
    header = {"schema_version": SCHEMA_VERSION, "seqodds_version": __version__, "name": name or Path(calls[0]).stem}
    return Report(header | verdict | numbers, exhibits)


def _survey(calls: Sequence[PathLike], layout: Layout, threads: int | None) -> tuple[Numbers, Exhibits]:
    survey, exhibits = Survey(layout), Exhibits()
    seen: Counter[str] = Counter()
    for stored in filled_tiles(calls):
        tile = stored.load()
        name = str(tile.identity)
        seen[name] += 1
        found = survey_tile(tile, f"{name} ({seen[name]})" if seen[name] > 1 else name, threads)
        survey.add(found, tile.notes)
        exhibits.add(tile, found)
        del tile, found  # before the next is loaded
    numbers = survey.numbers()
    if specimen := exhibits.specimen:
        numbers["model"] |= {"crosstalk": specimen.crosstalk, "crosstalk_tile": specimen.tile}
    return numbers, exhibits
