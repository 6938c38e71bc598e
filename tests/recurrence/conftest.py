import pytest


@pytest.fixture
def sampled(monkeypatch):
    """Estimate p-values even where there are few enough inputs to sum over."""
    monkeypatch.setattr("seqodds.boltzmann.models.recurrence.model.ENUMERATION_SECONDS", 0)
