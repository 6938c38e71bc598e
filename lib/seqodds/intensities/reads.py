"""How a run's cycles divide into reads."""

import re

from seqodds.errors import UsageError


def parse_reads(text: str) -> list[tuple[int, bool]]:
    """From text such as 37,I8,37: each read's cycles, and whether it is an index."""
    parts = [part.strip().upper() for part in text.split(",")]
    if not all(re.fullmatch(r"I?[1-9][0-9]{0,8}", part) for part in parts):
        raise UsageError(f"reads must look like 36 or 37,I8,37, not {text!r}")
    return [(int(part.removeprefix("I")), part.startswith("I")) for part in parts]
