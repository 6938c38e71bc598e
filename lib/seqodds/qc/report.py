"""Assess calls files: the numbers come first, and every output is made from them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from seqodds import __version__
from seqodds.calls.barcodes.frame import Frame
from seqodds.calls.fastq_records import is_index
from seqodds.errors import UsageError, option
from seqodds.outputs import PathLike, path_list
from seqodds.progress import tracked
from seqodds.qc.comparison import Comparison
from seqodds.qc.encodings import Encoding
from seqodds.qc.exhibits import Exhibits
from seqodds.qc.layout import Layout, filled_tiles
from seqodds.qc.records import Control, Run, Unlisted, nested
from seqodds.qc.survey import Survey
from seqodds.qc.tile_survey import survey_tile
from seqodds.qc.verdict import Verdict, verdict_on
from seqodds.qc.wording import listed

SCHEMA_VERSION = 1
_MOST_UNLISTED = 20


@dataclass(frozen=True, repr=False)
class Report:
    name: str
    verdict: Verdict
    run: Run
    exhibits: Exhibits

    @property
    def numbers(self) -> dict[str, Any]:
        """What the JSON holds, with arrays for lists and NaN for null."""
        return {
            "schema_version": SCHEMA_VERSION,
            "seqodds_version": __version__,
            "name": self.name,
            "verdict": self.verdict.status,
            "summary": self.verdict.summary,
            "problems": self.verdict.problems,
            "notes": self.verdict.notes,
            **nested(self.run),
        }

    def __repr__(self) -> str:
        titles = "; ".join(problem.title for problem in self.verdict.problems) or "no problem"
        return f"<Report on {self.name}: {self.verdict.status} ({titles})>"


def assess(
    calls: PathLike | Sequence[PathLike],
    *,
    name: str | None = None,
    reference: PathLike | None = None,
    circular: bool = True,
    max_mismatches: int = 3,
    library: PathLike | None = None,
    column: str | None = None,
    read: str | None = None,
    bases: str = "ACGT",
    reverse_complement: bool = False,
    offset: int = 0,
    first_cycles: int | None = None,
    vendor: PathLike | Sequence[PathLike] = (),
    vendor_encoding: Encoding | None = None,
    threads: int | None = None,
) -> Report:
    """Say what went wrong in a run, where, and why. All the calls files together are one sample.

    `reference` (a small genome) or `library` (barcodes) is known sequence to check the calls against, and `read`
    (1, 2, I1, ...) is the one to compare with it. `vendor` holds another caller's reads of the same tiles.
    `column`, `bases`, `reverse_complement`, `offset` and `first_cycles` go with a library, as in `barcodes`.
    `name` is the report's title: by default that of the first file or, if empty, that of the intensities.

    >>> report = assess("test-data/tile_calls.h5", reference="test-data/genome.fasta")
    >>> report.verdict.status, report.run.flagged_cycles
    ('warn', [20])
    """
    calls = path_list(calls)
    if reference and library:
        raise UsageError("give a reference or a library, not both")
    if vendor_encoding not in (None, *get_args(Encoding)):
        raise UsageError(f"{option('vendor_encoding')} must be one of {', '.join(get_args(Encoding))}")
    frame = Frame(bases, reverse_complement, offset, first_cycles)
    if frame.options() and not library:
        raise UsageError(f"{frame.options()[0]} applies only to barcodes; give {option('library')}")
    layout = Layout(calls)
    labels = [label for label in layout.cycles if not is_index(label)] if read is None else [read.strip().upper()]
    if labels[0] not in layout.cycles or (library and read is None and len(layout.cycles) > 1):
        raise UsageError(f"the calls have reads {', '.join(layout.cycles)}; name one of them with {option('read')}")
    control: Callable[..., Control] | None = None
    notes = []
    comparison = Comparison(layout, None, None, labels)
    if reference:
        from seqodds.calls.mapper import Genome, Mapper

        genome = Genome.read(reference)
        mapper = Mapper(genome, max(layout.cycles.values()), max_mismatches, circular)
        allowed = {label: most for label in labels if (most := mapper.allowed_mismatches(layout.cycles[label])) >= 0}
        if allowed:
            control = partial(
                Control, kind="reference", name=Path(reference).name, circular=circular, allowed_mismatches=allowed
            )
            comparison = Comparison(layout, mapper, genome, list(allowed))
        else:
            notes.append("The reads are too short to compare with this reference: random ones would often match it.")
    elif library:
        from seqodds.calls.barcodes.library import read_library
        from seqodds.calls.barcodes.reads import BarcodeReads
        from seqodds.qc.library_control import LibraryControl

        known = LibraryControl(BarcodeReads(calls, read_library(library, column), labels[0], frame), threads)
        summary = known.summary
        control = partial(
            Control,
            kind="library",
            name=Path(library).name,
            barcodes=summary.barcodes,
            unlisted=[Unlisted(*each) for each in summary.unlisted[:_MOST_UNLISTED]],
            remedy=str(summary.remedy) if summary.remedy else None,
        )
        comparison = Comparison(layout, known, None, labels)

    run, exhibits = _survey(calls, layout, threads)
    if control:
        accuracy, tiles = comparison.ours(calls, run.tiles, threads)
        run = replace(run, control=control(accuracy=accuracy), tiles=tiles)
    if vendor:
        run = replace(run, vendor=comparison.vendor(path_list(vendor), vendor_encoding))
    verdict = verdict_on(run)
    if name == "":
        name = listed(list(dict.fromkeys(tile.identity.source for tile in run.tiles)), most=2)
    return Report(name or Path(calls[0]).stem, replace(verdict, notes=verdict.notes + notes), run, exhibits)


def _survey(calls: Sequence[PathLike], layout: Layout, threads: int | None) -> tuple[Run, Exhibits]:
    survey, exhibits = Survey(layout), Exhibits()
    seen: Counter[str] = Counter()
    for place, stored in enumerate(tracked(filled_tiles(calls), "surveying", unit="tiles")):
        tile = stored.load()
        name = str(tile.identity)
        seen[name] += 1
        found = survey_tile(tile, f"{name} ({seen[name]})" if seen[name] > 1 else name, place, layout, threads)
        survey.add(found, tile.notes)
        exhibits.add(tile, found)
        del tile, found  # before the next is loaded
    assert exhibits.specimen is not None  # a layout has at least one tile
    return survey.run(exhibits.specimen), exhibits
