"""What Illumina's file and folder names tell: lane, tile, cycle and role. Never the format."""

import re
from pathlib import PurePath

from seqodds.intensities.tile import TileIdentity

_LANE_AND_TILE = re.compile(r"(?<![a-z0-9])s_([0-9]{1,9})_([0-9]{1,9})(?![0-9])", re.I)
_CYCLE_FOLDER = re.compile(r"C([0-9]{1,5})\.[0-9]+", re.I)
_LANE_FOLDER = re.compile(r"L[0-9]{3}", re.I)
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst)$", re.I)
_ROLES = {
    "cif": r"\.cif",
    "int": r"_int(_\w*)?\.txt(\.p)?",
    "sig": r"_sig2?(_\w*)?\.txt",
    "noise": r"\.cnf|_nse(_\w*)?\.txt(\.p)?",
    "positions": r"\.c?locs|_pos(_\w*)?\.txt",
    "run_info": r"^(RunInfo|config)\.xml",
    "finished_calls": r"\.c?bcl(\.bgzf)?",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{ending})$" for role, ending in _ROLES.items()), re.I)

SHARED_POSITIONS = "s.locs"  # of a patterned flow cell, whose tiles all have the same
INTENSITY_ROLES = ("cif", "int", "sig")  # the least processed first


def plain_name(path: PurePath) -> str:
    return _COMPRESSION.sub("", path.name)


def role(path: PurePath) -> str | None:
    found = _ROLE.search(plain_name(path))
    return found.lastgroup if found else None


def identity(path: PurePath) -> TileIdentity:
    found = _LANE_AND_TILE.search(path.name)
    lane, tile = (str(int(number)) for number in found.groups()) if found else ("", "")
    return TileIdentity(lane=lane, tile=tile, source=path.name)


def tile_key(path: PurePath) -> tuple[str, str] | PurePath:
    """Equal for the files of one tile: its lane and number, or else the place and stem that they share."""
    named = identity(path)
    return (named.lane, named.tile) if named.tile else tile_folder(path) / _ROLE.sub("", plain_name(path))


def folder_cycle(path: PurePath) -> int | None:
    found = _CYCLE_FOLDER.fullmatch(path.parent.name)
    return int(found[1]) if found else None


def tile_folder(path: PurePath) -> PurePath:
    """The file's folder, or the one above if that is a cycle's."""
    return path.parent if folder_cycle(path) is None else path.parent.parent


def is_run_wide(path: PurePath) -> bool:
    return role(path) == "run_info" or path.name == SHARED_POSITIONS


def run_folders(path: PurePath) -> list[PurePath]:
    """Where a run may keep what all its tiles share, nearest first: as far up as from RUN/Data/Intensities/L001."""
    home = tile_folder(path)
    return [home, *home.parents[:3]]


def position_folders(path: PurePath) -> list[PurePath]:
    """Where a run keeps the positions of this file's tile: `L001` for `.locs`, above it for `_pos.txt`."""
    home = tile_folder(path)
    lane = home.parent if _LANE_FOLDER.fullmatch(home.name) else home / f"L{identity(path).lane:0>3}"
    return [path.parent, home, lane]
