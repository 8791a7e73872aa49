from contextlib import closing

import pytest

from service.store.postgres.store import PlantStore
from tests import postgres


@pytest.fixture
def server():
    return postgres.shared()


@pytest.fixture
def settings(server):
    with server.database() as settings:
        yield settings


@pytest.fixture
def plant(settings):
    with closing(PlantStore(settings)) as store:
        yield store
