"""Which file belongs to which field, cycle and channel."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from seqodds.errors import InputError, UsageError, option
from seqodds.images.formats import is_image
from seqodds.io import archives
from seqodds.io.files import InputFile
from seqodds.io.paths import files_below, natural_key, natural_order
from seqodds.outputs import PathLike, protect_input

MAX_CYCLES = 100

Place = tuple[str, str]  # well and tile

_NUMBERED = r"[^/]*?[0-9][^/]*?"
_PARTS = {"well": "[^/]+?", "tile": "[^/]+?", "cycle": _NUMBERED, "channel": "[^/]+?", "z": _NUMBERED}
_IMAGE_NAME = re.compile(r"\.(tiff?|nd2)$", re.I)


@dataclass
class FieldFiles:
    """For each cycle from 0, the files of each channel: one, or its z-planes. The channel '' stands for all."""

    place: Place
    cycles: dict[int, dict[str, list[InputFile]]] = field(default_factory=dict)


def image_files(paths: Sequence[PathLike], opened: ExitStack) -> list[InputFile]:
    """The files that are named, and the images in folders and archives, which stay readable until `opened` closes."""
    files = []
    for path in map(Path, paths):
        if path.is_dir():
            inner = [InputFile.on_disk(each) for each in files_below(path) if each.is_file() or _is_named_image(each)]
        elif archives.is_archive(file := InputFile.on_disk(path)):
            inner = opened.enter_context(archives.members(file))
        else:
            files.append(file)
            continue
        # A broken image must be an error, not a cycle silently lost.
        if not (images := [each for each in inner if _is_named_image(each.path) or is_image(each)]):
            raise InputError(f"{path}: holds no TIFF or ND2 images")
        files += images
    for file in files:
        if isinstance(file.path, Path):
            protect_input(file.path)
    return sorted(files, key=lambda file: natural_order(file.path))


def _is_named_image(path: object) -> bool:
    return bool(_IMAGE_NAME.search(str(path)))


def matches(
    files: Sequence[InputFile], pattern: str, argument: str, allowed: Sequence[str] = tuple(_PARTS)
) -> list[tuple[InputFile, dict[str, str]]]:
    """The files whose path ends in the pattern, each with its parts. `argument` names the pattern in messages."""
    expression, seen = "", set()
    for piece in re.split(r"(\{[^{}]*\}|\*+)", pattern.strip().replace("\\", "/").removeprefix("./")):
        if piece.startswith("{"):
            if (name := piece.strip("{}").lower()) not in allowed:
                known = ", ".join(f"{{{each}}}" for each in allowed)
                raise UsageError(f"{option(argument)} may hold {known} and *, but not {piece}")
            expression += f"(?P={name})" if name in seen else f"(?P<{name}>{_PARTS[name]})"
            seen.add(name)
        else:
            expression += "[^/]*" if piece.startswith("*") else re.escape(piece)
    search = re.compile(f"{expression}$", re.I).search
    found = [(file, match.groupdict()) for file in files if (match := search(file.path.as_posix()))]
    if not found:
        example = f", such as {files[0].path}" if files else ""
        raise InputError(f"{option(argument, pattern)} fits the end of no image's path{example}")
    return found


def place_of(parts: dict[str, str]) -> Place:
    return parts.get("well", ""), parts.get("tile", "")


def fields_of(files: Sequence[InputFile], pattern: str | None) -> list[FieldFiles]:
    """In natural order. Without a pattern there is one field, and each file is a cycle."""
    found = matches(files, pattern, "pattern") if pattern else [(f, {"cycle": f.path.as_posix()}) for f in files]
    numbers = _cycle_numbers({parts.get("cycle", "") for _, parts in found})
    if len(numbers) > MAX_CYCLES:
        example = option("pattern", "{well}_{tile}_{cycle}.tif")
        raise InputError(f"{len(numbers)} cycles are over the limit of {MAX_CYCLES}; for many fields give {example}")
    fields: dict[Place, FieldFiles] = {}
    seen: dict[tuple[str, ...], InputFile] = {}
    for file, parts in found:
        if (other := seen.setdefault(tuple(parts.values()), file)) is not file:
            remedy = f"add {{tile}}, {{channel}} or {{z}} to {option('pattern')}" if pattern else "give it once"
            raise file.error(f"is the same image as {other.path}; {remedy}")
        cycles = fields.setdefault(place_of(parts), FieldFiles(place_of(parts))).cycles
        channels = cycles.setdefault(numbers[parts.get("cycle", "")], defaultdict(list))
        channels[parts.get("channel", "")].append(file)
    return sorted(fields.values(), key=lambda each: [natural_key(part) for part in each.place])


def _cycle_numbers(names: set[str]) -> dict[str, int]:
    """From 0, in natural order. Where the names count up by one but for a gap, the gap is a missing cycle."""
    ordered = sorted(names, key=natural_key)
    if len({re.sub("[0-9]+", "0", name) for name in ordered}) == 1:
        for column in zip(*(map(int, re.findall("[0-9]+", name)) for name in ordered), strict=True):
            steps = [after - before for before, after in pairwise(column)]
            if steps and min(steps) == 1 and column[-1] - column[0] < 1.5 * len(column):
                return {name: number - column[0] for name, number in zip(ordered, column, strict=True)}
    return {name: number for number, name in enumerate(ordered)}
