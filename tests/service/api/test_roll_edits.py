import pytest

from service.store import rolls
from tests.service.entries import defect, entry, stretch
from tests.service.store.stock import audited


@pytest.fixture(autouse=True)
def _a_metre(store):
    """Roll 1 is a metre long, and the line stands at 900 mm."""
    store.commit(entry(1, [defect(2), defect(7)], map(stretch, range(10))), {})
    with store.database.write() as connection:
        rolls.change(connection, 1, position_mm=900.0, name="R-1", lot="L-7")


def marked(client, roll_id):
    items = client.get(f"/rolls/{roll_id}/marks").json()["items"]
    return [(mark["kind"], mark["along_from_mm"], mark["along_to_mm"]) for mark in items]


def test_marks_lie_at_the_present_or_a_typed_place_and_can_be_removed(client, store):
    for body in (
        {"kind": "leader"},
        {"kind": "splice"},
        {"kind": "splice", "along_mm": 300, "length_mm": 20},
    ):
        assert client.post("/rolls/1/marks", json=body).status_code == 201
    assert marked(client, 1) == [("leader", 0, 900), ("splice", 300, 320), ("splice", 900, 1000)]
    first = client.get("/rolls/1/marks?limit=2").json()
    assert client.get(f"/rolls/1/marks?cursor={first['next_cursor']}").json()["items"][0]["id"] == 2
    assert [client.delete("/rolls/1/marks/1").status_code for _ in range(2)] == [204, 404]
    assert len(marked(client, 1)) == 2
    (removal,) = audited(store, "roll.unmark")
    assert (removal["subject"], removal["detail"]["along_to_mm"]) == ("1", 900)


@pytest.mark.parametrize(
    ("path", "body", "status_code", "words"),
    [
        ("1/marks", {"kind": "splice"}, 409, "give along_mm"),
        ("1/marks", {"kind": "splice", "along_mm": 1001}, 422, "give 0 to 1,000 mm"),
        ("2/marks", {"kind": "leader"}, 422, "give its length"),
        ("1/split", {"at_mm": 0}, 422, "from 0 to 1,000 mm"),
        ("1/split", {"at_mm": 1000}, 422, "from 0 to 1,000 mm"),
        ("1/join", {"next_roll_id": 1}, 409, "roll 2 does"),
        ("2/join", {"next_roll_id": 1}, 409, "it is the newest"),
        ("1/join", {"next_roll_id": 9}, 404, "no roll 9"),
        ("1/anchor", {"position_mm": 900}, 409, "give its measured length_mm"),
        ("2/anchor", {"length_mm": 900}, 409, "give position_mm"),
        ("1/anchor", {}, 422, "give position_mm"),
        ("1/anchor", {"length_mm": 100}, 422, "the least that fits is 980 mm"),
    ],
)
def test_a_refusal_names_the_fix_and_changes_nothing(client, path, body, status_code, words):
    client.post("/rolls")
    before = client.get("/rolls").json()
    answer = client.post(f"/rolls/{path}", json=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status_code, True), answer.text
    assert client.get("/rolls").json() == before


def test_an_operator_changes_the_open_roll_and_qa_any(guarded, bearer, store):
    def change(role):
        renamed = guarded.patch("/rolls/1", json={"name": f"卷 {role}", "lot": None}, headers=bearer[role])
        truth = {"length_mm": 1200} if closed else {"position_mm": 1000}
        return renamed.status_code, guarded.post(
            "/rolls/1/anchor", json=truth, headers=bearer[role]
        ).status_code

    closed = False
    assert change("operator") == (200, 200)
    closed = guarded.post("/rolls", headers=bearer["operator"]).is_success
    assert (change("operator"), change("qa")) == ((403, 403), (200, 200))
    roll = guarded.get("/rolls/1", headers=bearer["viewer"]).json()
    assert (roll["name"], roll["lot"], roll["length_mm"], roll["uninspected_mm"]) == (
        "卷 qa",
        None,
        1200,
        200,
    )
    assert audited(store, "roll.rename")[-1]["detail"] == {
        "before": {"name": "R-1", "lot": "L-7"},
        "after": {"name": "卷 operator", "lot": None},
    }


def test_a_closed_rolls_later_part_takes_its_place_in_the_list_and_is_absorbed_again(client, store):
    client.post("/rolls/1/marks", json={"kind": "leader", "along_mm": 400, "length_mm": 200})
    client.post("/rolls")
    before = client.get("/rolls/1").json()
    parts = client.post("/rolls/1/split", json={"at_mm": 450, "name": "R-2"}).json()
    later = parts["later"]
    assert (later["id"], later["name"], later["lot"], later["length_mm"]) == (3, "R-2", "L-7", 550)
    assert (parts["earlier"]["closed"], later["closed"]) == (later["opened"], before["closed"])
    assert (marked(client, 1), marked(client, 3)) == ([("leader", 400, 450)], [("leader", 0, 150)])
    assert client.get("/defects/d7").json()["along_mm"] == 255
    first = client.get("/rolls?limit=2").json()
    rest = client.get(f"/rolls?cursor={first['next_cursor']}").json()
    assert [roll["id"] for roll in first["items"] + rest["items"]] == [2, 3, 1]

    assert client.post("/rolls/1/join", json={"next_roll_id": 3}).json() == before
    assert marked(client, 1) == [("leader", 400, 600)]
    assert client.get("/rolls/3").json()["joined_into"] == 1
    assert [roll["id"] for roll in client.get("/rolls").json()["items"]] == [2, 1]
    for answer in (client.get("/defects?roll_id=3"), client.post("/rolls/1/join", json={"next_roll_id": 3})):
        assert (answer.status_code, "joined into roll 1" in answer.text) == (409, True)
    for action, sizes in ("roll.split", ([1000], [450, 550])), ("roll.join", ([450, 550], [1000])):
        rows = audited(store, action)
        assert {row["subject"] for row in rows} == {"1", "3"}
        assert (
            tuple([roll["length_mm"] for roll in rows[0]["detail"][when]] for when in ("before", "after"))
            == sizes
        )
