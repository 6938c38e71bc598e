"""numba's disk cache, pointed at our folders. It builds on private names, so kernels must run without it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from seqodds.kernels.cache_location import cache_root, fingerprint


def keep_on_disk(compiled: Any) -> None:
    # Locators that the user names would replace ours, and with it the checks on who can write there.
    overridden = numba.config.DISABLE_JIT or getattr(numba.config, "CACHE_LOCATOR_CLASSES", "")
    if not overridden and cache_root() is not None:
        compiled._cache = _Cache(compiled.py_func)


@dataclass
class _Locator:
    """Finds a kernel by the content of its source.

    numba goes by the source's path and date, which are new in each job that Pulsar sends the library to.
    """

    fingerprint: str
    line: int

    @classmethod
    def from_function(cls, function: Any, path: str) -> "_Locator":
        return cls(fingerprint(function.__module__), function.__code__.co_firstlineno)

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
    """Whatever goes wrong here costs a compilation, never a result. Unpickling a damaged file can raise anything."""

    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with suppress(Exception):
            # numba would first set up its whole compiler, scipy.linalg included. Loading needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(signature, target_context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            try:
                super().save_overload(signature, compiled)
            except Exception:  # saving reads the index first, so a damaged one must be emptied
                self.flush()
                super().save_overload(signature, compiled)
