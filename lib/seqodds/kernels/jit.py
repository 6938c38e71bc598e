"""The one home of numba's options."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning, which log-space code needs.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
# What using numba's private names raises, in a release that has moved or changed them.
_INTERNALS_CHANGED = (ImportError, AttributeError, TypeError, RuntimeError)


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
            **({} if is_entry else _without_reference_counts()),
        )(function)
        if is_entry and function.__module__.startswith("seqodds."):
            with suppress(*_INTERNALS_CHANGED):
                from seqodds.kernels.numba_cache import keep_on_disk

                keep_on_disk(compiled)
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)


def _without_reference_counts() -> dict[str, bool]:
    with suppress(*_INTERNALS_CHANGED):
        if hasattr(numba.core.cpu.CPUTargetOptions, "_nrt"):
            return {"_nrt": False}
    return {}
