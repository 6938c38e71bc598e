"""The one home of numba's options, and of where compiled kernels are kept."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).resolve().parent
# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning, which log-space code needs.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, inner: bool = False, inline: bool = False, fast: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, inner: bool = False, inline: bool = False, fast: bool = False) -> Any:
    """Compile on first call, without the interpreter lock, and keep the result on disk where that is safe.

    An `inner` or `inline` kernel is called only by other kernels, and allocates nothing. It needs no entry from
    Python, no reference counts and no cache of its own, which halves its compile time.
    """
    is_entry = not (inner or inline)

    def decorate(function: Function) -> Function:
        compiled = numba.njit(
            nogil=True,
            error_model="numpy",
            fastmath=_FAST_MATH if fast else False,
            forceinline=inline,
            no_cpython_wrapper=not is_entry,
            no_cfunc_wrapper=True,
            _nrt=is_entry,
        )(function)
        root = cache_root() if is_entry else None
        if root is not None and not numba.config.DISABLE_JIT and function.__module__.startswith("seqodds."):
            # numba reads this setting only here; other users of numba in the process keep their own.
            theirs = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(root / _fingerprint(function.__module__))
            try:
                compiled.enable_caching()
            finally:
                numba.config.CACHE_DIR = theirs
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)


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
    yield PACKAGE / "__pycache__"
    yield Path(sys.prefix) / "var" / "cache" / "seqodds"
    if os.environ.get("XDG_CACHE_HOME"):
        yield Path(os.environ["XDG_CACHE_HOME"]) / "seqodds"
    if os.environ.get("HOME"):
        yield Path(os.environ["HOME"]) / ".cache" / "seqodds"


def _is_private(folder: Path) -> bool:
    """A cache is code: nobody else may write to the folder, or swap it by renaming one above it."""
    own = folder.stat()
    if own.st_uid != os.getuid() or own.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return False
    for above in map(Path.stat, folder.parents):
        # Many systems give each user a group of their own, with the user's number.
        others_write = above.st_mode & stat.S_IWOTH or (above.st_mode & stat.S_IWGRP and above.st_gid != os.getuid())
        if above.st_uid not in (0, os.getuid()) or (others_write and not above.st_mode & stat.S_ISVTX):
            return False
    return True


@cache
def _fingerprint(module: str) -> str:
    """Hash a module with all of ours that it imports: numba alone misses a change in another file."""
    names, unread = {module}, [module]
    while unread:
        for parent, members in re.findall(r"^from (seqodds[\w.]*) import (\([^)]*|.*)", _source(unread.pop()), re.M):
            found = {parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))} - names
            names |= found
            unread += found
    return hashlib.sha256("".join(map(_source, sorted(names))).encode()).hexdigest()[:16]


@cache
def _source(module: str) -> str:
    path = PACKAGE.parent / (module.replace(".", "/") + ".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""
