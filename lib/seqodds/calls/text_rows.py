"""Text for many clusters at once: a row of bytes each, in which zero bytes are padding."""

from collections.abc import Sequence
from urllib.parse import quote_from_bytes

import numpy as np

from seqodds.calls.store import utf8

Column = bytes | np.ndarray  # the same text in every row, or (rows, width) uint8

_ESCAPES = np.array([b"", *(quote_from_bytes(bytes([byte])).encode() for byte in range(1, 256))], "S3")


def side_by_side(columns: Sequence[Column], rows: int) -> np.ndarray:
    arrays = [np.frombuffer(column, np.uint8) if isinstance(column, bytes) else column for column in columns]
    return np.concatenate([np.broadcast_to(array, (rows, array.shape[-1])) for array in arrays], axis=1)


def unpadded(rows: np.ndarray) -> bytes:
    return rows.tobytes().replace(b"\0", b"")


def decimal(numbers: np.ndarray) -> np.ndarray:
    """(rows,) integers -> (rows, width) digits."""
    left = np.where(numbers < 0, -numbers.astype(np.int64), 0).astype(np.uint64) + numbers.clip(0).astype(np.uint64)
    width = len(str(left.max(initial=0)))
    text = np.empty((width + 1, len(numbers)), np.uint8)
    text[0] = (numbers < 0) * ord("-")
    for place in range(width, 0, -1):
        higher = left // 10
        text[place] = (left - higher * 10 + ord("0")) * ((left > 0) | (place == width))
        left = higher
    return (text if text[0].any() else text[1:]).T


def escaped(values: np.ndarray) -> np.ndarray:
    """(rows,) integers or text -> (rows, width), percent-encoded as in a URL, so with no space or line break."""
    if values.dtype.kind in "iu":
        return decimal(values)
    text = utf8(values)
    rows = _ESCAPES.take(text[:, None].view(np.uint8)).view(np.uint8)
    return rows[:, rows.any(axis=0)]
