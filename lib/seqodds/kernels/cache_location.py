"""Where compiled kernels are kept: a private folder, and in it one for each version of their source."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_NOBODY = 65534
# Only imports at the top level can bind the names that a kernel uses. Parsing each module would slow every start.
_IMPORT = re.compile(r"^(?:from ((?:seqodds|\.)[\w.]*) import (\([^)]*|.*)|import (seqodds[\w.]*))", re.M)


@cache
def cache_root() -> Path | None:
    """The first lasting folder that only this user can write to. With none, every process compiles afresh."""
    for base in _cache_candidates():
        folder = base / f"kernels-{os.getuid()}"
        try:
            base.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            if os.access(folder, os.W_OK) and _is_private(folder.resolve()):
                return folder.resolve()
        except OSError:
            continue
    return None


def _cache_candidates() -> Iterator[Path]:
    for variable in ("SEQODDS_CACHE_DIR", "NUMBA_CACHE_DIR"):
        if os.environ.get(variable):
            yield Path(os.environ[variable])
    # An environment outlasts a copy of the library that was made for one job.
    if sys.prefix != sys.base_prefix or Path(sys.prefix, "conda-meta").is_dir():
        yield Path(sys.prefix, "var", "cache", "seqodds")
    yield PACKAGE / "__pycache__"
    if os.environ.get("XDG_CACHE_HOME"):
        yield Path(os.environ["XDG_CACHE_HOME"]) / "seqodds"
    if os.environ.get("HOME"):
        yield Path(os.environ["HOME"]) / ".cache" / "seqodds"


def _is_private(folder: Path) -> bool:
    """A cache is code: nobody else may write to the folder, or swap it by renaming one above it."""
    own = folder.stat()
    if own.st_uid != os.getuid() or own.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return False
    owners = {0, os.getuid()}
    for inner, parent in pairwise([folder, *folder.parents]):
        above = parent.stat()
        if inner.is_mount():  # the folders around a container's volume are its image's, whose root shows as nobody
            owners.add(_NOBODY)
        # Many systems give each user a group of their own, with the user's number.
        others_write = above.st_mode & stat.S_IWOTH or (above.st_mode & stat.S_IWGRP and above.st_gid != os.getuid())
        if above.st_uid not in owners or (others_write and not above.st_mode & stat.S_ISVTX):
            return False
    return True


@cache
def fingerprint(module: str) -> str:
    """Hash a module with all of ours that it imports: numba alone misses a change in another file."""
    names, unread = {module}, [module]
    while unread:
        found = _imports(unread.pop()) - names
        names |= found
        unread += found
    return hashlib.sha256("".join(map(_source, sorted(names))).encode()).hexdigest()[:16]


@cache
def _imports(module: str) -> frozenset[str]:
    """What a module imports from, and each name that it takes there, since that may be a module too."""
    package = module if _folder(module).is_dir() else module.rpartition(".")[0]
    names = set()
    for source, members, whole in _IMPORT.findall(_source(module)):
        parent = resolve_name(source or whole, package)
        names |= {parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))}
    return frozenset(names)


def _folder(module: str) -> Path:
    return PACKAGE.parent / module.replace(".", "/")


@cache
def _source(module: str) -> str:
    for path in (_folder(module).with_suffix(".py"), _folder(module) / "__init__.py"):
        if path.is_file():
            return path.read_text(encoding="utf-8")
    return ""
