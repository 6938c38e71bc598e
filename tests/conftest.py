import os
from pathlib import Path

import pytest
from hypothesis import settings

from seqodds.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Public data and yardsticks, kept beside the checkout because they belong to others."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        # A skip in CI would pass for a check that never ran.
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("../shared, with the public data, is absent")
    return folder


@pytest.fixture
def seqodds(capsys):
    """Run a command in this process, check its status, and return what it printed (`.out`, `.err`)."""

    def run(*arguments, status=0):
        actual = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return run
