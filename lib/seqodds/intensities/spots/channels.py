"""Which channel shows which base: from the channels' names, from the user, or from a dye map."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.errors import InputError, UsageError, option
from seqodds.intensities.spots.column_names import compile_pattern
from seqodds.io.letters import BASES
from seqodds.io.paths import natural_key
from seqodds.io.table_header import plain

_DYE = re.compile(r"(?:(\d+\.?\d*|\.\d+)\s*\*)?(.+)")
_DYES_EXAMPLE = "A=red+green,C=red,G=dark,T=green"


@dataclass(frozen=True)
class TableOptions:
    """What the header of a spot table does not say."""

    channels: str | None = None  # C,A,T,G for numbered channels, with - for one to leave out; or Cy3=G,Cy5=A,...
    dyes: str | None = None  # A=red+green,C=red,G=dark,T=green
    measure: str | None = None  # in a wide table with several values per channel, the text before the cycle
    pattern: str | None = None  # in a wide table with other names, how they end: {channel}_C{cycle}.tif

    def __post_init__(self) -> None:
        if self.channels is not None and self.dyes is not None:
            raise UsageError(f"give {option('channels')} or {option('dyes')}, not both")
        if self.channels is not None:
            _parse_channels(self.channels)
        if self.dyes is not None:
            parse_dyes(self.dyes)
        if self.pattern is not None:
            compile_pattern(self.pattern)
        if self.pattern is not None and self.measure is not None:
            raise UsageError(f"give {option('pattern')} or {option('measure')}, not both")


NAMED_CHANNELS = TableOptions()


def choose_channels(found: Iterable[str], options: TableOptions) -> tuple[list[str], np.ndarray | None]:
    """Of the plain names found, those to read, in order; and the dye map, unless they show A, C, G and T."""
    names = sorted(set(found), key=natural_key)
    if options.dyes is not None:
        chosen, dyes = parse_dyes(options.dyes)
        return [_find(name, names) for name in chosen], dyes
    given = [] if options.channels is None else _parse_channels(options.channels)
    if given and given[0][0]:
        name_of = {base: name for name, base in given}
        return [_find(name_of[base], names) for base in BASES], None
    by_base = [[name for name in names if _short(name) == base.lower()] for base in BASES]
    if all(len(matches) == 1 for matches in by_base):
        return [name for (name,) in by_base], None
    numbered = len(set(map(_without_number, names))) == 1
    if numbered and len(given) == len(names):
        name_of = {base: name for name, (_, base) in zip(names, given, strict=True)}
        return [name_of[base] for base in BASES], None
    raise InputError(f"its channels are {', '.join(names[:12])}, {_remedy(names, numbered)}")


def channel_columns(names: Sequence[str], options: TableOptions) -> list[str]:
    """Of the plain names of a table's columns, those that are channels: as the user names them, bases, or numbered."""
    named = [name for name, _ in _parse_channels(options.channels) if name] if options.channels else []
    wanted = set(map(_short, parse_dyes(options.dyes)[0] if options.dyes else named or BASES.lower()))
    if len(found := [name for name in names if _short(name) in wanted]) > 1:
        return found
    families = Counter(_without_number(name) for name in names if re.search("[0-9]", name))
    largest = [family for family, count in families.most_common(1) if count > 1]
    return [name for name in names if _without_number(name) in largest]


def parse_dyes(text: str) -> tuple[list[str], np.ndarray]:
    """From A=red+0.5*green,C=red,G=dark,T=green: the channels, and (4, channels) how each base lights them."""
    parts = [part.partition("=") for part in text.split(",")]
    mixes = {base.strip().upper(): mix for base, _, mix in parts}
    if sorted(mixes) != list(BASES) or len(parts) != len(BASES) or not all(equals for _, equals, _ in parts):
        raise UsageError(f"{option('dyes')} must name each base once, as in {_DYES_EXAMPLE}, not {text!r}")
    weights = {
        (base, plain(dye[2])): float(dye[1] or 1)
        for base, mix in mixes.items()
        for dye in map(_DYE.fullmatch, map(str.strip, mix.split("+")))
        if dye and plain(dye[2]) not in ("", "dark", "none")
    }
    channels = sorted({name for _, name in weights}, key=natural_key)
    dyes = np.array([[weights.get((base, name), 0.0) for name in channels] for base in BASES])
    if not 2 <= len(channels) <= 4:
        raise UsageError(f"{option('dyes')} must use two to four channels, not {len(channels)}")
    colours = dyes / np.maximum(dyes.sum(axis=1, keepdims=True), 1e-9)
    if len(np.unique(colours.round(6), axis=0)) < len(BASES):
        raise UsageError(f"{option('dyes')} gives two bases the same colour, so they could not be told apart")
    return channels, dyes


def _parse_channels(text: str) -> list[tuple[str, str]]:
    """Each channel's name, which may be empty, and its base."""
    parts = [part.rpartition("=") for part in (text.split(",") if "," in text else text.strip())]
    given = [(plain(name), base.strip().upper()) for name, _, base in parts]
    names = {name for name, _ in given}
    named_well = names == {""} or (len(names) == len(given) and "" not in names)
    if sorted(base for _, base in given if base != "-") != list(BASES) or not named_well:
        raise UsageError(
            f"{option('channels')} must name each base once, as in C,A,T,G or Cy3=G,A594=T,Cy5=A,Cy7=C, not {text!r}"
        )
    return given


def _short(name: str) -> str:
    return re.sub(r"^(intensity)?(channel|ch|base)?|intensity$", "", name)


def _without_number(name: str) -> str:
    return re.sub(r"[0-9]+", "0", name)


def _find(wanted: str, names: list[str]) -> str:
    for name in [wanted, *(name for name in names if _short(name) == _short(wanted))]:
        if name in names:
            return name
    raise InputError(f"has no channel {wanted!r}; its channels are {', '.join(names[:12])}")


def _remedy(names: list[str], numbered: bool) -> str:
    if len(names) < len(BASES):
        return f"fewer than the four bases; if none is lost, give {option('dyes')}, as in {_DYES_EXAMPLE}"
    if numbered:
        how = "with the base of each in that order or - for none, as in C,A,T,G"
        return f"which name no bases; give {option('channels')}, {how}"
    example = ",".join(f"{name}={base}" for name, base in zip(names, BASES, strict=False))
    return f"which name neither bases nor an order; give {option('channels')} by name, in the form {example}"
