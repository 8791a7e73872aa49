from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from models.findings import Finding, Inspection
from models.recipe import DEFAULT_RECIPE
from service.access import Role
from service.api import create_app
from service.line.tally import Tally
from service.live import LineUnavailable
from service.recipes import Recipes
from service.records import RollDetails
from service.settings.api import Api
from service.station import Station
from service.status import Status
from service.store import tokens
from tests.service.entries import MESH


class StillLine:
    """A line with no camera, whose one finding is the whole upload."""

    def __init__(self, store):
        self.now = Status(state="idle", provider="cpu")
        self.counts, self.still = Tally(), None
        self.switch_roll = store.open_roll

    def status(self):
        return self.now

    def settle(self):
        """Tests commit their entries themselves."""

    def clear_stop(self, actor):
        """It never asks for one."""

    def tally(self):
        return self.counts

    def latest(self, lane=0):
        still, self.still = self.still, None
        return still

    def inspect(self, pixels):
        if self.now.state == "starting":
            raise LineUnavailable("the nets are loading")
        finding = Finding("hole", 0.9, (0, 0, *pixels.shape[::-1]), None, "hole", "anomaly", "a void")
        return Inspection("fail", 3.1, None, (finding,), MESH, elapsed_ms=8.2)


@pytest.fixture
def store(tmp_path, open_store):
    """With roll 1 open."""
    with closing(open_store(tmp_path)) as store:
        store.open_roll(RollDetails())
        yield store


@pytest.fixture
def line(store):
    return StillLine(store)


@pytest.fixture
def make_app(store, line, tmp_path):
    station = Station(data_dir=tmp_path, source={"kind": "simulator"})
    return lambda api: create_app(
        store, line, station.model_copy(update={"api": api}), Recipes(station, DEFAULT_RECIPE, store)
    )


@pytest.fixture
def client(make_app):
    with TestClient(make_app(Api()), base_url="http://127.0.0.1:8000/api/v1") as client:
        yield client


@pytest.fixture
def bearer(store):
    """By role, the header of a token named `the ROLE`."""
    with store.database.write() as connection:
        secrets = {role: tokens.create(connection, f"the {role}", role, "shell:test") for role in Role}
    return {role: {"authorization": f"Bearer {secret}"} for role, secret in secrets.items()}


@pytest.fixture
def guarded(make_app, bearer):
    """A client, with no token of its own, of a station that needs one."""
    with TestClient(make_app(Api(require_token=True)), base_url="http://line-3:8000/api/v1") as client:
        yield client
