from datetime import UTC, datetime

import pytest
from sqlalchemy import insert

from service.store.marks import marks
from tests.service.entries import defect, entry, stretch

pytestmark = pytest.mark.both_databases


def test_the_map_holds_defects_as_reviewed_gaps_joined_and_marks(client, store):
    found = [defect(4), defect(0), defect(1, needs_review=True), defect(2), defect(3, merged_into="d2")]
    gaps = [
        stretch(1, "dark"),
        stretch(2, "dark"),
        stretch(3, "lost"),
        stretch(4, "lost", length_known=False),
    ]
    tiles = [stretch(-1), stretch(0), *gaps, stretch(5, across_mm=(3.0, 170.0)), stretch(6, "dark")]
    store.commit(entry(1, found, tiles), {})
    client.post("/defects/d2/reviews", json={"decision": "relabel", "class": "anomaly"})
    client.post("/defects/d4/reviews", json={"decision": "reject"})
    with store.database.write() as connection:
        made = {"roll_id": 1, "created": datetime.now(UTC), "created_by": "me"}
        connection.execute(insert(marks).values(kind="splice", along_from_mm=5, along_to_mm=25, **made))

    answer = client.get("/rolls/1/map").json()
    assert answer.pop("defects") == {
        "id": ["d0", "d1", "d2", "d4"],
        "final_class": ["hole", "hole", "anomaly", "hole"],
        "review": ["unreviewed", "disputed", "relabelled", "rejected"],
        "along_from_mm": [0, 100, 200, 400],
        "along_to_mm": [10, 110, 210, 410],
        "across_from_mm": [20] * 4,
        "across_to_mm": [26] * 4,
    }
    assert answer.pop("uninspected") == {
        "strips": [None] * 4,
        "cameras": [[]] * 4,
        "along_from_mm": [100, 300, 400, 600],
        "along_to_mm": [300, 400, 500, 700],
        "reason": ["dark", "lost", "lost", "dark"],
        "length_known": [True, True, False, True],
    }
    assert answer.pop("marks") == {"id": [1], "kind": ["splice"], "along_from_mm": [5], "along_to_mm": [25]}
    extent = {"along_from_mm": -100, "along_to_mm": 700, "seen_from_mm": 3, "seen_to_mm": 170}
    assert answer.items() >= (extent | {"length_known": False, "complete": True}).items()

    window = client.get("/rolls/1/map?along_from_mm=205&along_to_mm=350").json()
    assert (window["defects"]["id"], window["uninspected"]["reason"]) == (["d2"], ["dark", "lost"])
    assert (window["marks"]["id"], window["along_to_mm"]) == ([], 700)


def test_a_cut_is_announced_and_windows_bring_the_rest(client, store):
    tiles = [stretch(number, "dark" if number % 2 else None) for number in range(40)]
    store.commit(entry(1, map(defect, range(10)), tiles), {})
    ids, gaps_mm, query = set(), set(), {"limit": 4}
    while True:
        answer = client.get("/rolls/1/map", params=query).json()
        ids.update(answer["defects"]["id"])
        gaps_mm.update(answer["uninspected"]["along_from_mm"])
        assert len(answer["defects"]["id"]) <= 4
        if answer["complete"]:
            break
        query["along_from_mm"] = answer["next_from_mm"]
    assert (len(ids), len(gaps_mm)) == (10, 20)


def test_a_window_that_could_never_move_on_is_refused(client, store):
    store.commit(entry(1, [defect(number, along_mm=(0.0, 900.0)) for number in range(3)]), {})
    assert "raise the limit" in client.get("/rolls/1/map?limit=2&along_from_mm=0").json()["detail"]
    assert client.get("/rolls/1/map?along_from_mm=2&along_to_mm=1").status_code == 422
    assert client.get("/rolls/9/map").status_code == 404


def test_an_empty_roll_has_an_empty_map(client):
    answer = client.get("/rolls/1/map").json()
    assert (answer["along_to_mm"], answer["seen_to_mm"], answer["defects"]["id"]) == (0, None, [])
