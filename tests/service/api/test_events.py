"""The event stream, on a real socket."""

import json
import socket
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import httpx2
import pytest

from service.alarms import Condition
from service.alarms.book import AlarmBook
from service.api import changes, connections, events, server
from service.events import feed, journal
from service.settings.api import Api
from service.status import Status
from service.store import StoreError, audit, tokens
from service.store.changes import MAX_KEYS
from tests.service.entries import defect, entry, stretch
from tests.waiting import until


@dataclass
class Event:
    name: str
    id: str | None
    data: dict


class Stream:
    def __init__(self, response):
        self.response, self._lines = response, response.iter_lines()

    def __iter__(self):
        fields = {}
        for line in self._lines:
            if line:
                fields.update([line.split(": ", 1)])
            else:
                yield Event(fields["event"], fields.get("id"), json.loads(fields["data"]))
                fields = {}

    def next(self, *names):
        return next(event for event in self if event.name in names)


@contextmanager
def serving(app, store):
    with (
        server.listen(api := Api(port=0), store) as listener,
        server.answering(app, listener, api) as answering,
        httpx2.Client(base_url=f"{answering.url}/api/v1", trust_env=False, timeout=60) as http,
    ):
        yield http


@pytest.fixture
def app(make_app, monkeypatch):
    monkeypatch.setattr(feed, "BEAT_S", 0.02)
    monkeypatch.setattr(changes, "ROLL_S", 0.05)
    return make_app(Api())


@pytest.fixture
def http(app, store, caplog):
    with serving(app, store) as http:
        yield http
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
def listen(http):
    with ExitStack() as stack:

        def listen(last_id=None, headers=()):
            headers = dict(headers) | ({"last-event-id": last_id} if last_id else {})
            return Stream(stack.enter_context(http.stream("GET", "/events", headers=headers)))

        yield listen


def test_each_change_arrives_as_its_route_gives_it(app, http, listen, store):
    store.commit(entry(1, [defect(9)]), {})  # old news
    stream = listen()
    assert stream.next("ready", "reset").name == "ready"
    assert stream.next("status") == Event("status", None, http.get("/status").json())
    store.commit(entry(1, [defect(0), defect(1, detail="a\nb\r\n\n网")], [stretch(0)]), {})
    for path in ("defects/d0", "defects/d1", "rolls/1"):
        assert stream.next("defect", "roll").data == http.get(path).json()
    store.commit(entry(1, [], [stretch(1)]), {})
    assert stream.next("roll").data["length_mm"] == 200
    store.commit(entry(1, [defect(1, merged_into="d0")]), {})
    assert [stream.next("defect").data["merged_into"] for _ in range(2)] == ["d0", None]
    http.post("/reviews", json={"defect_ids": ["d0"], "decision": "reject"})
    assert stream.next("defect").data["review"]["decision"] == "reject"
    assert stream.next("roll").data["id"] == 1
    http.post("/rolls/1/hold")
    assert stream.next("roll").data["hold"]
    http.post("/rolls", json={"name": "R-2"})
    assert [stream.next("roll").data for _ in range(2)] == http.get("/rolls").json()["items"][::-1]

    book = AlarmBook(store)
    book.update([Condition("dark", "warning", "no light")], Status(state="idle", roll_id=2))
    book.close()
    http.post(f"/alarms/{stream.next('alarm').data['id']}/acknowledge")
    assert stream.next("alarm").data["acknowledged_by"] == "local"

    app.state.recipes.choice = replace(app.state.recipes.choice, on_probation=True)
    assert stream.next("recipe").data == http.get("/recipes/current").json()
    with store.database.write() as connection:
        audit.add(connection, "local", "roll.split", 1)
    assert stream.next("reset").data == {"reason": "bulk_change"}


def test_a_client_resumes_with_nothing_missed_or_is_told_to_reload(app, listen, store, monkeypatch):
    first = listen()
    ready = first.next("ready")
    first.response.close()
    until(lambda: not app.state.feed.streams)
    store.commit(entry(1, [defect(number) for number in range(200)]), {})
    again = listen(ready.id)
    found = [again.next("defect", "reset") for _ in range(200)]
    assert [event.data["id"] for event in found] == [f"d{number}" for number in range(200)]
    assert listen(found[120].id).next("defect", "reset") == found[121]
    for foreign in ("0badf00d-1", f"{ready.id}999", ready.id + "9" * 5000, "-"):
        assert listen(foreign).next("ready", "reset").data == {"reason": "unknown_id"}

    monkeypatch.setattr(journal, "MAX_BYTES", 10_000)
    store.commit(entry(1, [defect(200)]), {})
    last = again.next("defect")
    assert listen(ready.id).next("defect", "reset").data == {"reason": "too_old"}
    store.changes.note("defect", map(str, range(MAX_KEYS + 1)))
    assert listen(last.id).next("defect", "reset").data == {"reason": "bulk_change"}


def test_the_status_goes_on_and_changes_wait_while_the_database_fails(listen, store, monkeypatch):
    stream, failures = listen(), []

    def fail(*_):
        failures.append(1)
        raise StoreError("away")

    with monkeypatch.context() as away:
        away.setattr(changes.records.defects, "find", fail)
        store.commit(entry(1, [defect(0)]), {})
        while len(failures) < 3:
            assert stream.next("status", "defect", "reset").name == "status"
    assert stream.next("defect", "reset").data["id"] == "d0"


def test_a_record_that_cannot_be_read_costs_one_reload(app, store):
    read = changes.ChangeReader(store, app.state.recipes)
    with store.database.write() as connection:
        audit.add(connection, "local", "roll.hold", "no number")
    assert [read(), read()] == [[changes.RELOAD], []]


def test_streams_are_capped_and_end_with_their_token(app, http, listen, store, bearer, monkeypatch):
    monkeypatch.setattr(events, "MAX_STREAMS", 2)
    viewer, other = listen(headers=bearer["viewer"]), listen(headers=bearer["qa"])
    assert http.get("/events").status_code == 429
    with store.database.write() as connection:
        tokens.revoke(connection, "the viewer", "shell:test")
    assert {event.name for event in viewer} <= {"ready", "status"}
    until(lambda: app.state.feed.streams == 1)
    assert http.get("/events?since=1").status_code == 422
    store.commit(entry(1, [defect(0)]), {})
    assert other.next("defect").id


def test_a_client_that_does_not_read_delays_neither_others_nor_a_stop(app, store, line, monkeypatch, caplog):
    line.now = Status(state="idle", warnings=["x" * 100_000])
    monkeypatch.setattr(connections, "STOP_S", -1)

    def stall(http):
        client = sockets.enter_context(socket.create_connection((http.base_url.host, http.base_url.port)))
        client.sendall(b"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")

    with ExitStack() as sockets, serving(app, store) as http, http.stream("GET", "/events") as response:
        stream = Stream(response)
        stall(http)
        until(lambda: stream.next("status") and app.state.feed.streams == 2)
        with monkeypatch.context() as impatient:
            impatient.setattr(connections, "READ_S", 0.5)
            until(lambda: stream.next("status") and app.state.feed.streams == 1)
        stall(http)
        assert all(stream.next("status") for _ in range(30))
        line.now = Status(state="stopping")
        assert list(stream)[-1].data["state"] == "stopping"
    assert app.state.feed.streams == 0
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []
