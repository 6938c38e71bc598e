"""Honest odds on sequence data: on each base called from raw intensities, and on each alignment."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seqodds.calls.reader import open_calls

__all__ = ["__version__", "open_calls"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Load numpy and HDF5 only when they are wanted, so that importing the package is instant."""
    if name == "open_calls":
        from seqodds.calls.reader import open_calls

        return open_calls
    raise AttributeError(f"module 'seqodds' has no attribute {name!r}")
