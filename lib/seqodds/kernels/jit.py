"""The one home of numba's options, and of where compiled kernels are kept."""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import caching
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).resolve().parents[1]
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
        if is_entry and function.__module__.startswith("seqodds.") and _may_cache():
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)


@dataclass
class _Locator:
    """Finds a kernel by the content of its source.

    numba goes by the source's path and date, which are new in each job that Pulsar sends the library to.
    """

    fingerprint: str
    line: int

    @classmethod
    def from_function(cls, function: Any, path: str) -> "_Locator":
        return cls(_fingerprint(function.__module__), function.__code__.co_firstlineno)

    def get_cache_path(self) -> str:
        return f"{cache_root()}/{self.fingerprint}"

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(mode=0o700, parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self.fingerprint

    def get_disambiguator(self) -> str:
        return str(self.line)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first set up its whole compiler, scipy.linalg included. A loaded kernel needs only the runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next job its compile time, not this job its result
            super().save_overload(signature, compiled)


def _may_cache() -> bool:
    # Locators that the user names would replace ours, and with it the checks on who can write there.
    overridden = numba.config.DISABLE_JIT or getattr(numba.config, "CACHE_LOCATOR_CLASSES", "")
    return not overridden and cache_root() is not None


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
