from dataclasses import asdict

import pytest

from tests.service.entries import MESH, entry, stretch

pytestmark = pytest.mark.both_databases


def test_opening_a_roll_closes_the_last(client):
    details = {"name": "R-7", "order": "订单 12", "lot": "'; DROP TABLE rolls", "width_mm": 1200}
    opened = client.post("/rolls", json=details)
    assert opened.status_code == 201
    assert opened.json().items() >= (details | {"id": 2, "closed": None, "length_mm": 0}).items()
    assert client.get("/rolls/1").json()["closed"] == opened.json()["opened"]
    assert client.post("/rolls").json()["id"] == 3
    first = client.get("/rolls?limit=2").json()
    rest = client.get("/rolls", params={"cursor": first["next_cursor"]}).json()
    assert ([roll["id"] for roll in first["items"] + rest["items"]], rest["next_cursor"]) == ([3, 2, 1], None)


def test_closing_twice_does_not_close_the_next_roll(client):
    closed = client.post("/rolls/1/close").json()
    assert closed["closed"]
    assert client.post("/rolls/1/close").json() == closed
    assert [roll["closed"] for roll in client.get("/rolls").json()["items"]] == [None, closed["closed"]]
    assert client.post("/rolls/9/close").status_code == 404


def test_a_roll_says_what_was_not_seen(client, store):
    tiles = [stretch(-1), stretch(0, "camera", length_known=False), stretch(1, across_mm=(6, 170))]
    store.commit(entry(1, [], tiles), {})
    store.commit(entry(1, [], [stretch(3)]), {})  # nothing is known of stretch 2
    totals = {"length_mm": 500, "uninspected_mm": 200, "length_known": False, "seen_width_mm": 164}
    assert client.get("/rolls/1").json().items() >= totals.items()

    first = client.get("/rolls/1/stretches?limit=2").json()
    rest = client.get("/rolls/1/stretches", params={"cursor": first["next_cursor"]}).json()
    assert [item["along_from_mm"] for item in first["items"] + rest["items"]] == [-100, 0, 100, 300]
    assert first["items"][0]["mesh"] == asdict(MESH)
    (gap,) = client.get("/rolls/1/stretches?inspected=false").json()["items"]
    assert (gap["inspected"], gap["reason"], gap["mesh"]) == (False, "camera", None)
    assert client.get("/rolls/9/stretches").status_code == 404
