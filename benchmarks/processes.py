"""What a whole process costs."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def cost(*command: object, folder: Path | None = None, variables: Mapping[str, object] | None = None) -> Cost:
    """Run a command quietly, and stop if it fails."""
    environment = os.environ | {name: str(value) for name, value in (variables or {}).items()}
    start = time.perf_counter()
    job = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def seqodds(*arguments: object, threads: int = 1, **options: object) -> Cost:
    return cost(sys.executable, "-m", "seqodds", *arguments, "--quiet", "--threads", threads, **options)
