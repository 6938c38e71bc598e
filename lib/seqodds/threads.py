"""Threads for kernels that release the interpreter lock.

Work is cut into pieces that do not depend on the number of threads, and results come back in order, so that
the answer is the same on any number of them.
"""

import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(work: Callable[[Piece], Result], pieces: Iterable[Piece], threads: int | None) -> Iterator[Result]:
    """`map` on `threads` threads (None: every usable core), holding only a few results ahead of the consumer."""
    threads = threads or usable_cores()
    if threads == 1:
        yield from map(work, pieces)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for piece in pieces:
            pending.append(pool.submit(work, piece))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # an interrupt must not wait for a long piece


def spans(count: int, size: int) -> list[slice]:
    """Cut `count` items into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def random_stream(seed: int, purpose: str, *piece: int) -> np.random.Generator:
    """An independent stream, so that no draw depends on the threads or on what else was drawn."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *piece)))
