"""Which of the files that were named, or found in a folder or archive, hold the intensities to read."""

import logging
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from seqodds.errors import InputError, option
from seqodds.intensities import names
from seqodds.intensities.formats import Format, recognise
from seqodds.intensities.positions import holds_positions
from seqodds.intensities.spots.channels import TableOptions
from seqodds.io.files import InputFile
from seqodds.io.paths import files_below, natural_order

log = logging.getLogger("seqodds")

_EXPECTED = "give CIF, Firecrest or IPAR intensities, a spot table, or a tar or zip of a run"
_ONLY_BCL = (
    "holds no intensities, only the instrument's finished calls (BCL); use bcl2fastq or BCL Convert, "
    "or give a run that kept its CIF files"
)


class Source(NamedTuple):
    file: InputFile
    format: Format


def folder_files(folder: Path, without: Path | None = None) -> list[InputFile]:
    """The files below. A broken link named like intensities is an error, not a tile silently lost."""
    paths = files_below(folder, without)
    return [InputFile.on_disk(path) for path in paths if path.is_file() or names.role(path) in names.INTENSITY_ROLES]


def named_source(file: InputFile, table: TableOptions) -> Source:
    """A file that must hold intensities."""
    # Noise files have the very format of intensities; only the name gives them away.
    if names.role(file.path) == "noise":
        raise file.error("holds noise estimates, not intensities")
    if names.role(file.path) == "finished_calls":
        raise file.error(_ONLY_BCL)
    if kind := recognise(file, table):
        return Source(file, kind)
    if not file.head.strip():
        raise file.error("empty")
    if holds_positions(file):
        raise file.error(f"holds positions, not intensities; give it with {option('positions')}")
    if table.pattern is not None:
        raise file.error(f"no columns have names that end as {option('pattern', table.pattern)} says")
    remedy = f"{_EXPECTED}. For a spot table with unusual column names, give {option('pattern')}"
    raise file.error(f"not an intensity file; {remedy}")


def found_sources(container: PurePath, files: Sequence[InputFile], table: TableOptions) -> list[Source]:
    """The intensities among the files of a folder or archive, in natural order."""
    ordered = sorted(files, key=lambda file: natural_order(file.path))
    sources = _least_processed([source for file in ordered if (source := _as_source(file, table))])
    has_bcl = any(names.role(file.path) == "finished_calls" for file in files)
    if has_bcl and all(map(_may_be_other_data, sources)):
        raise InputError(f"{container}: {_ONLY_BCL}")
    if not sources:
        raise InputError(f"{container}: holds no intensity files; {_EXPECTED}")
    # A run also holds packed logs, and tables of offsets that have the shape of intensities.
    sure = [source for source in sources if not _may_be_other_data(source)]
    for source in filter(_may_be_other_data, sources if sure else []):
        log.warning("%s: passed over; name it as an input if it holds intensities", source.file.path)
    return sure or sources


def without_copies(sources: Sequence[Source]) -> list[Source]:
    """Of a file that is there both plain and compressed, keep the plain one."""
    chosen: dict[PurePath, PurePath] = {}
    for path in sorted((source.file.path for source in sources), key=lambda path: path.name):
        chosen.setdefault(path.parent / names.plain_name(path), path)
    kept = set(chosen.values())
    return [source for source in sources if source.file.path in kept]


def _as_source(file: InputFile, table: TableOptions) -> Source | None:
    role = names.role(file.path)
    if role in names.INTENSITY_ROLES:
        return named_source(file, table)  # so that a broken one is an error, not a tile silently lost
    if role is not None:
        return None
    try:
        kind = recognise(file, table)
    except (InputError, PermissionError) as error:
        log.warning("passed over %s", error)
        return None
    return Source(file, kind) if kind else None


def _may_be_other_data(source: Source) -> bool:
    certain = source.format in (Format.CIF, Format.IPAR, Format.TILE_FILE)
    return not certain and names.role(source.file.path) is None


def _least_processed(sources: list[Source]) -> list[Source]:
    """A run may hold a tile at several stages: CIF, `_int.txt`, `_sig2.txt`."""
    stages = [(names.tile_key(source.file.path), names.role(source.file.path)) for source in sources]
    present = set(stages)
    order = names.INTENSITY_ROLES
    return [
        source
        for source, (tile, role) in zip(sources, stages, strict=True)
        if role not in order or not any((tile, earlier) in present for earlier in order[: order.index(role)])
    ]
