import json
import re
import sqlite3
import threading
from contextlib import closing, contextmanager

import anyio
import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from service.access import Role, failures, keyring
from service.api.roles import Roles, named_role
from service.settings.api import Api
from service.status import Status, Storage
from service.store import tokens
from tests.service.entries import defect, entry

ROOT = "http://line-3:8000"
OPEN = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}


@pytest.fixture(autouse=True)
def _never_stale(monkeypatch):
    monkeypatch.setattr(keyring, "FRESH_S", 0)


def routes(app):
    for route in iter_route_contexts(app.routes):
        for method in route.methods or ():
            yield method, re.sub(r"{.*?}", "1", route.path), named_role(route)


def test_every_change_names_a_role_above_viewer(guarded):
    changes = {(method, path): role for method, path, role in routes(guarded.app) if method not in "GET HEAD"}
    assert [change for change, role in changes.items() if role in (None, "viewer")] == []
    assert changes["POST", "/api/v1/defects/1/reviews"] == "qa"
    assert changes["POST", "/api/v1/inspect"] == changes["POST", "/api/v1/recipes/teach"] == "operator"


def test_no_route_is_open_by_accident(guarded):
    mounts = [route.path for route in iter_route_contexts(guarded.app.routes) if not route.methods]
    assert sorted(mounts) == ["/console", "/static-offline-docs"]
    for method, path, _ in [*routes(guarded.app), ("GET", "/nothing", None), ("POST", "/healthz", None)]:
        for sent in {method, method.replace("GET", "HEAD")}:
            answer = guarded.request(sent, ROOT + path)
            expected = 200 if path in OPEN and sent != "POST" else 401
            assert answer.status_code == expected, (sent, path)
    assert guarded.get("/status").headers["www-authenticate"] == "Bearer"
    assert guarded.get(f"{ROOT}/static-offline-docs/favicon.png").status_code == 200
    for path in ("%2e%2e/api/v1/status", "%2e%2e/core.py", "%2e%2e/__init__.py", "%00", "x" * 5000):
        assert all(guarded.get(f"{ROOT}{mount}/{path}").is_client_error for mount in mounts)


def test_every_route_lets_in_its_role_and_none_below(guarded, bearer, line):
    line.now = Status(state="stopping")  # or the event stream would never end
    for method, path, named in routes(guarded.app):
        for role in Role:
            answer = guarded.request(method, ROOT + path, headers=bearer[role])
            assert (answer.status_code == 403) == (role.rank < (named or Role.VIEWER).rank), (path, role)
            assert answer.status_code != 401


def test_a_change_that_names_no_role_is_an_admins():
    app = FastAPI()
    app.delete("/things/{number}")(lambda number: None)
    assert Roles(app).needed("DELETE", "/things/7") == "admin"


def test_the_spec_says_how_to_sign_in(guarded):
    spec = guarded.get(f"{ROOT}/openapi.json").json()
    assert spec["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    for path, operations in spec["paths"].items():
        assert all(("security" in one) == (path not in OPEN) for one in operations.values()), path
    assert spec["paths"]["/api/v1/inspect"]["post"]["security"] == [{"token": ["operator"]}]
    refusal = spec["paths"]["/api/v1/defects.csv"]["get"]["responses"]["4XX"]
    assert list(refusal["content"]) == ["application/json"]


def test_a_refused_body_is_never_read(make_app, bearer):
    app, sent = make_app(Api(require_token=True)), []

    async def receive():
        pytest.fail("the body was read")

    async def send(message):
        sent.append(message.get("status"))

    for headers in ({}, bearer["viewer"]):
        for path in ("/api/v1/rolls", "/api/v1/inspect", "/api/v1/bundles"):
            pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
            scope = {"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": pairs}
            anyio.run(app, scope | {"client": None, "scheme": "http"}, receive, send)
    assert sent[::2] == [401] * 3 + [403] * 3


def test_a_token_counts_only_in_its_header(guarded, bearer):
    secret = bearer["qa"]["authorization"].split()[1]
    me = guarded.get("/me", headers={"authorization": f"bearer  {secret}"})
    assert me.json() == {"name": "the qa", "role": "qa"}
    wrong = (secret, f"Basic {secret}", f"Bearer {secret}0", f"Bearer {tokens.digest(secret)}", "Bearer \xe9")
    for header in wrong:
        assert guarded.get("/me", headers={b"authorization": header.encode("latin-1")}).status_code == 401
    assert guarded.get("/me", params={"access_token": secret}).status_code == 401


@pytest.mark.both_databases
def test_loopback_needs_no_token_but_honours_one(client, bearer):
    assert client.get("/me").json() == {"name": "local", "role": "admin"}
    assert client.get("/me", headers={"authorization": "Bearer a-proxys-own"}).json()["name"] == "local"
    assert client.post("/rolls", headers=bearer["viewer"]).status_code == 403
    assert client.get("/me", headers={"authorization": f"Bearer {tokens.PREFIX}0"}).status_code == 401


def test_the_probes_tell_a_stranger_no_reason(guarded, bearer, line):
    line.now = Status(state="fault", reason="no camera", storage=Storage(error="/var/lib/x is full"))
    for headers in ({}, {"authorization": "Bearer wrong"}):
        answer = guarded.get(f"{ROOT}/readyz", headers=headers)
        assert (answer.status_code, answer.json()) == (503, {"detail": "not ready"})
    assert "no camera" in guarded.get(f"{ROOT}/readyz", headers=bearer["viewer"]).text


@pytest.mark.both_databases
def test_a_body_cannot_forge_the_reviewer(guarded, client, bearer, store):
    store.commit(entry(1, [defect(0)]), {})
    review = {"decision": "reject", "reviewer": "the admin"}
    signed = guarded.post("/defects/d0/reviews", json=review, headers=bearer["qa"])
    assert signed.json()["reviewer"] == "the qa"
    assert client.post("/defects/d0/reviews", json=review).json()["reviewer"] == "the admin"
    logged = client.get("/audit?action=defect.review").json()["items"]
    assert [(one["actor"], one["subject"]) for one in logged] == [("local", "d0"), ("the qa", "d0")]


@pytest.mark.both_databases
def test_the_audit_log_is_paged_and_holds_no_secret(guarded, bearer):
    guarded.post("/rolls", json={"name": "R-2"}, headers=bearer["operator"])
    first = guarded.get("/audit?limit=2", headers=bearer["qa"]).json()
    rest = guarded.get("/audit", params={"cursor": first["next_cursor"]}, headers=bearer["qa"]).json()
    changes = first["items"] + rest["items"]
    assert [one["id"] for one in changes] == list(range(len(changes), 0, -1))
    assert [one["action"] for one in changes].count("token.create") == 4
    assert (changes[0]["actor"], changes[0]["detail"]["name"]) == ("the operator", "R-2")
    assert not re.search("[0-9a-f]{64}", json.dumps(changes))


@pytest.mark.both_databases
def test_revoking_the_last_token_opens_nothing(guarded, bearer, store):
    assert guarded.get("/status", headers=bearer["admin"]).status_code == 200
    with store.database.write() as connection:
        for role in Role:
            tokens.revoke(connection, f"the {role}", "shell:test")
    assert [guarded.get("/status", headers=one).status_code for one in ({}, *bearer.values())] == [401] * 5


def test_a_locked_database_still_checks_tokens(guarded, bearer, tmp_path):
    with closing(sqlite3.connect(tmp_path / "wiresight.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert guarded.get("/rolls", headers=bearer["viewer"]).status_code == 200
        assert guarded.get("/rolls", headers={"authorization": "Bearer wrong"}).status_code == 401


def test_a_failing_database_leaves_known_tokens_only_the_status(guarded, bearer, store, caplog):
    def answers(headers):
        reads = [guarded.get(path, headers=headers) for path in ("/status", "/me")]
        return [one.status_code for one in (*reads, guarded.post("/inspect", headers=headers))]

    moved = store.database.path.rename(store.data_dir / "moved.db")
    assert answers(bearer["operator"]) == [200, 200, 503]
    assert answers({}) == answers({"authorization": "Bearer wrong"}) == [401] * 3
    moved.rename(store.database.path)
    assert caplog.text.count("tokens cannot be checked") == 1
    assert answers(bearer["operator"]) == [200, 200, 422]


def test_a_hung_database_does_not_hide_the_status(guarded, bearer, store, monkeypatch):
    back, read = threading.Event(), store.database.read

    @contextmanager
    def hung():
        back.wait()
        with read() as connection:
            yield connection

    monkeypatch.setattr(store.database, "read", hung)
    try:
        assert guarded.get("/status", headers=bearer["operator"]).json()["state"] == "idle"
    finally:
        back.set()


def test_wrong_tokens_are_limited_and_lock_nobody_out(guarded, bearer, caplog):
    answers = [guarded.get("/me", headers={"authorization": "Bearer guess"}) for _ in range(32)]
    assert [answer.status_code for answer in answers] == [401] * 30 + [429] * 2
    assert 0 < int(answers[-1].headers["retry-after"]) <= 60
    assert guarded.get("/me", headers=bearer["viewer"]).status_code == 200
    assert (caplog.text.count("wrong or revoked"), "guess" in caplog.text) == (1, False)


def test_failures_from_many_addresses_are_counted_together_and_forgotten():
    counted = failures.Failures()
    waits_s = [counted.add(f"address {number}", 0) for number in range(1000)]
    assert waits_s == [0] * 130 + [60] * 870
    assert counted.add("address 999", 60) == 0
