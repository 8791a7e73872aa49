from contextlib import ExitStack, closing

import pytest

from service import posix
from service.store.postgres import PostgresDatabase
from tests import postgres
from tests.databases import quick_store
from tests.service.store.edits.mill import Mill


@pytest.fixture
def connect():
    """Gives a connection of its own to the test's plant database, or to a `new` one."""
    with ExitStack() as stack:
        shared = stack.enter_context(postgres.shared().database())

        def connect(*, new=False, **options):
            settings = stack.enter_context(postgres.shared().database(**options)) if new else shared
            return stack.enter_context(closing(PostgresDatabase(settings)))

        yield connect


@pytest.fixture
def plant(connect):
    return connect()


@pytest.fixture
def mill(tmp_path, monkeypatch):
    monkeypatch.setattr(posix, "sync", lambda path: None)
    made = []

    def make(*flaws):
        made.append(Mill(tmp_path / str(len(made)), flaws, quick_store))
        return made[-1]

    yield make
    for one in made:
        one.store.close()
