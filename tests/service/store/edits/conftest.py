import pytest

from service import posix
from tests.service.store.edits.mill import Mill


@pytest.fixture
def mill(tmp_path, monkeypatch, open_store):
    """Makes one, given its flaws."""
    monkeypatch.setattr(posix, "sync", lambda path: None)
    made = []

    def make(*flaws):
        made.append(Mill(tmp_path / str(len(made)), flaws, open_store))
        return made[-1]

    yield make
    for one in made:
        one.store.close()
