"""Progress of long work: a bar on a terminal, and occasional lines elsewhere.

Nothing is shown for short work, or unless the logger `seqodds` shows INFO, as it does in a command without --quiet.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

log = logging.getLogger("seqodds")

Item = TypeVar("Item")
Advance = Callable[[float], object]

BAR_DELAY = 1.0  # seconds
FIRST_LINE, LONGEST_SILENCE = 10.0, 300.0  # seconds; the wait between lines doubles from one to the other


@contextmanager
def progress(what: str, total: float | None, unit: str = "") -> Iterator[Advance]:
    """Yields a function to call, from any thread, with each amount of the `total` that is done."""
    if not log.isEnabledFor(logging.INFO):
        yield lambda _: None
    elif sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        scaled = total is None or total >= 10_000
        with tqdm(desc=what, total=total, unit=f" {unit}", unit_scale=scaled, delay=BAR_DELAY, leave=False) as bar:
            yield _locked(bar.update)
    else:
        yield _locked(_Lines(what, total, unit).advance)


def tracked(items: Iterable[Item], what: str, total: int | None = None, unit: str = "") -> Iterator[Item]:
    """The same items, with the progress through them shown."""
    with progress(what, len(items) if total is None and isinstance(items, Sized) else total, unit) as advance:
        for item in items:
            yield item
            advance(1)


def _locked(advance: Advance) -> Advance:
    lock = threading.Lock()

    def safely(amount: float) -> None:
        with lock:
            advance(amount)

    return safely


class _Lines:
    def __init__(self, what: str, total: float | None, unit: str) -> None:
        self._what, self._total, self._unit = what, total, unit
        self._done, self._wait, self._last = 0.0, FIRST_LINE, time.monotonic()

    def advance(self, amount: float) -> None:
        self._done += amount
        if (now := time.monotonic()) - self._last >= self._wait:
            self._last, self._wait = now, min(2 * self._wait, LONGEST_SILENCE)
            of_total = f" of {self._total:,.0f}" if self._total else ""
            share = f" ({self._done / self._total:.0%})" if self._total else ""
            log.info("%s: %s%s", self._what, f"{self._done:,.0f}{of_total} {self._unit}".rstrip(), share)
