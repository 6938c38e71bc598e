import logging
import sys

import pytest

from seqodds import progress as module
from seqodds.progress import tracked


@pytest.fixture
def at_once(monkeypatch, caplog):
    monkeypatch.setattr(module, "FIRST_LINE", 0)
    monkeypatch.setattr(module, "BAR_DELAY", 0)
    caplog.set_level(logging.INFO, "seqodds")


def test_lines_away_from_a_terminal(at_once, caplog):
    assert list(tracked("ab", "aligning", unit="pairs")) == ["a", "b"]
    assert caplog.messages == ["aligning: 1 of 2 pairs (50%)", "aligning: 2 of 2 pairs (100%)"]


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
def test_a_bar_on_a_terminal_unless_quiet(level, at_once, caplog, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    caplog.set_level(level, "seqodds")
    list(tracked("ab", "aligning"))
    assert ("\raligning:" in capsys.readouterr().err) == (level == logging.INFO) and not caplog.messages


def test_short_work_is_silent(caplog):
    caplog.set_level(logging.INFO, "seqodds")
    assert sum(tracked(range(100), "adding")) == 4950 and not caplog.messages
