"""The code of the documentation's recurrences, so that tests and benchmarks need no copy of it."""

import re
from pathlib import Path
from types import SimpleNamespace

DOCS = Path(__file__).resolve().parents[1] / "docs"


def run_page(name, blocks=None):
    """The names that a page's Python defines. An example's first block states its model."""
    path, names = DOCS / f"{name}.md", {}
    for block in re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.M | re.S)[:blocks]:
        exec(compile(block, str(path), "exec"), names)
    return SimpleNamespace(**names)
