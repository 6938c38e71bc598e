import csv
from types import SimpleNamespace

import pytest

from seqodds.calls.store import write_calls


@pytest.fixture
def assign(seqodds, tmp_path):
    """Run the command on these tiles and library lines, and read every table."""

    def assign(tiles, library, *options, status=0):
        write_calls(tmp_path / "calls.h5", tiles, {})
        (tmp_path / "library.txt").write_text("\n".join(library))
        paths = {name: tmp_path / f"{name}.tsv" for name in ("output", "cells", "summary", "unlisted")}
        outputs = [f"--{name}={path}" for name, path in paths.items()]
        inputs = [tmp_path / "calls.h5", "--library", tmp_path / "library.txt"]
        printed = seqodds("barcodes", *inputs, *outputs, *options, status=status)
        if status:
            return printed
        reads, cells, (summary,), unlisted = (
            list(csv.DictReader(path.read_text().splitlines(), delimiter="\t")) for path in paths.values()
        )
        return SimpleNamespace(reads=reads, cells=cells, summary=summary, unlisted=unlisted, err=printed.err)

    return assign
