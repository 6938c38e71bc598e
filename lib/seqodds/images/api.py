"""`seqodds.spots`: images in, a spot table out."""

import logging
import os
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seqodds.errors import InputError, UsageError, option
from seqodds.images.channels import Channels
from seqodds.images.fields import FieldSource, channel_names, field_sources, read_cycles, read_labels
from seqodds.images.layout import Place, fields_of, image_files, matches, place_of
from seqodds.images.measurement import Cycle, Measurement, measure
from seqodds.images.table import write_spots
from seqodds.io.files import InputFile
from seqodds.outputs import PathLike, together
from seqodds.tables import text_output

log = logging.getLogger("seqodds")


@dataclass(frozen=True)
class FieldSummary:
    well: str
    tile: str
    spots: int
    saturated_spots: int
    blur: float  # a spot's standard deviation, in pixels
    missing_cycles: tuple[int, ...]  # from 1
    transforms: np.ndarray = field(repr=False)  # (cycles, channels, 3, 3): from (x, y, 1) to each plane's pixels

    def __str__(self) -> str:
        saturated = f" ({self.saturated_spots:,} saturated)" if self.saturated_spots else ""
        blur = f", blur {self.blur:.2f} pixels" if self.spots else ""
        return f"{_name((self.well, self.tile))}: {self.spots:,} spots{saturated}{blur}"


@dataclass(frozen=True)
class SpotTable:
    """A table on disk. It can be given wherever a path can, as to `seqodds.call`."""

    path: Path
    fields: list[FieldSummary]
    _folder: Any = field(default=None, repr=False)  # keeps a temporary table alive

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<SpotTable: {sum(each.spots for each in self.fields):,} spots in {len(self.fields)} field(s)>"


def spots(
    images: PathLike | Sequence[PathLike],
    output: PathLike | None = None,
    *,
    channels: str | Sequence[str] | None = None,
    pattern: str | None = None,
    cells: PathLike | None = None,
    cell_pattern: str | None = None,
    tile: str | None = None,
    pdf: PathLike | None = None,
    threads: int | None = None,
) -> SpotTable:
    """Register the images of in-situ sequencing, find their spots, and measure each in every cycle and channel.

    `images` are TIFF or ND2 files, folders or archives. Each file is a cycle, in natural order, unless `pattern`
    says where {cycle}, {channel}, {well}, {tile} and {z} stand at the end of a path. `channels` is such as
    "DAPI,G,T,A,C" or "Y5=A,TXR=C,Y3=G,FAM=T", and is needed unless the files name the bases. `cells` is an image of
    labels. For many fields `cell_pattern` finds each one's labels, in `cells` or else among the images. `tile` names
    a single field, and `pdf` gets a page for each. Without `output`, the table lasts as long as the result.

    >>> table = seqodds.spots("test-data/images", pattern="tile1_cycle{cycle}.tif")
    >>> table
    <SpotTable: ... spots in 1 field(s)>
    >>> table.fields[0].missing_cycles
    ()
    """
    roles = Channels(channels)
    summaries: list[FieldSummary] = []
    folder = tempfile.TemporaryDirectory() if output is None else None
    path = Path(folder.name, "spots.tsv") if folder else Path(output or "")
    with together(), ExitStack() as opened, text_output(path) as handle:
        files = image_files([images] if isinstance(images, str | os.PathLike) else images, opened)
        labels = _label_files(files if cells is None else image_files([cells], opened), cells, cell_pattern)
        taken = {os.path.realpath(file.path) for file in labels.values()}
        if not (files := [file for file in files if os.path.realpath(file.path) not in taken]):
            raise InputError("no images were given")
        fields = fields_of(files, pattern)
        sources, names = list(field_sources(fields)), channel_names(fields)
        count = 1 + max(max(each.cycles) for each in fields)
        if tile is not None and len(sources) > 1:
            raise UsageError(f"{option('tile')} names a single field, but there are {len(sources)}")
        label_files = _labels_of(sources, labels, cell_pattern)

        def measured(source: FieldSource, label_file: InputFile | None) -> Any:
            """Write a field's rows, and return its page if pages are wanted."""
            place = (source.place[0], source.place[1] if tile is None else tile)
            cycles = read_cycles(source, count, roles, names)
            _check_cycles(cycles, place, summaries)
            first = next(filter(None, cycles), None)
            image = read_labels(label_file, first.planes[0].shape) if label_file and first else None
            measurement = measure(cycles, len(roles.measured), threads)
            _warn(place, cycles, measurement, has_labels=image is not None)
            known = {kind: name for kind, name in zip(("well", "tile"), place, strict=True) if name}
            in_cells = _cells(image, measurement) if label_file else None
            write_spots(handle, known, measurement, in_cells, roles.measured, with_header=not summaries)
            summaries.append(summary := _summary(place, measurement))
            log.info("%s%s", summary, f" ({len(summaries)} of {len(sources)})" if len(sources) > 1 else "")
            if pdf is not None:
                from seqodds.images.page import field_page

                return field_page(str(summary), cycles[measurement.frame], measurement, roles.measured)

        pages: Iterator[Any] = map(measured, sources, label_files)
        if pdf is not None:
            from seqodds.plotting import write_pdf

            write_pdf(pdf, pages, "SeqOdds spots")
        deque(pages, maxlen=0)
    return SpotTable(path, summaries, folder)


def _label_files(files: list[InputFile], cells: PathLike | None, pattern: str | None) -> dict[Place, InputFile]:
    if not pattern:
        if cells is not None and len(files) > 1:
            raise InputError(f"{cells}: holds {len(files)} images; give {option('cell_pattern', '{well}_{tile}.tif')}")
        return {} if cells is None else {("", ""): files[0]}
    labels: dict[Place, InputFile] = {}
    for file, parts in matches(files, pattern, "cell_pattern", ("well", "tile")):
        if (other := labels.setdefault(place_of(parts), file)) is not file:
            raise file.error(f"{option('cell_pattern')} takes it for the same field as {other.path}")
    return labels


def _labels_of(
    sources: list[FieldSource], labels: dict[Place, InputFile], pattern: str | None
) -> list[InputFile | None]:
    if not labels:
        return [None] * len(sources)
    if len(sources) == len(labels) == 1 and ("", "") in (*labels, sources[0].place):
        return [*labels.values()]
    if not pattern:
        example = option("cell_pattern", "{well}_{tile}.tif")
        raise InputError(f"each of the {len(sources)} fields needs its own labels; give a folder, and {example}")
    if lacking := [source.place for source in sources if source.place not in labels]:
        raise InputError(f"{option('cell_pattern', pattern)} finds no labels for {_name(lacking[0])}")
    return [labels[source.place] for source in sources]


def _check_cycles(cycles: list[Cycle | None], place: Place, earlier: list[FieldSummary]) -> None:
    if len(cycles) < 2:
        raise InputError(f"only one cycle was found; give an image of each, or put {{cycle}} in {option('pattern')}")
    if earlier and len(cycles) != len(earlier[0].transforms):
        raise InputError(f"{_name(place)} has {len(cycles)} cycles, but the first has {len(earlier[0].transforms)}")


def _warn(place: Place, cycles: list[Cycle | None], measurement: Measurement, *, has_labels: bool) -> None:
    if len(measurement.missing) == len(cycles):
        log.warning("%s: no two cycles show the same spots, so none is measured", _name(place))
        return
    for number in measurement.missing:
        cause = "lacks an image" if cycles[number - 1] is None else "will not register with the others"
        log.warning("%s: cycle %d %s, and is marked missing", _name(place), number, cause)
    if measurement.frame:
        unlabelled = ", and no spot is given a cell" if has_labels else ""
        log.warning("%s: positions are in the frame of cycle %d%s", _name(place), measurement.frame + 1, unlabelled)


def _cells(labels: np.ndarray | None, measurement: Measurement) -> np.ndarray:
    if labels is None or measurement.frame:
        return np.zeros(len(measurement.positions), int)
    x, y = np.rint(measurement.positions).astype(int).T
    return labels[y, x]


def _summary(place: Place, measurement: Measurement) -> FieldSummary:
    counts = len(measurement.positions), int(measurement.is_saturated.any(axis=(0, 1)).sum())
    return FieldSummary(*place, *counts, measurement.blur, measurement.missing, measurement.transforms)


def _name(place: Place) -> str:
    return " ".join(f"{kind} {name}" for kind, name in zip(("well", "tile"), place, strict=True) if name) or "the field"
