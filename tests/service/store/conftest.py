from contextlib import closing

import pytest

from service.records import RollDetails
from service.store import recorder, retention, sqlite
from tests.databases import quick_store


@pytest.fixture
def quick(monkeypatch):
    """Shortens the waits between tries."""
    monkeypatch.setattr(sqlite, "BUSY_TIMEOUT_S", 0.2)
    monkeypatch.setattr(recorder, "RETRY_S", 0.02)
    monkeypatch.setattr(recorder, "WRITE_BACK_S", 0.2)
    monkeypatch.setattr(retention, "CHECK_S", 0.02)
    monkeypatch.setattr(retention, "BREATH_S", 0.005)


@pytest.fixture
def data(tmp_path):
    """A store in `tmp_path / "data"`, with roll 1 open."""
    with closing(quick_store(tmp_path / "data")) as store:
        store.open_roll(RollDetails())
        yield store
