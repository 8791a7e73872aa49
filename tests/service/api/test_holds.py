import pytest

from service.access import Role
from service.store import catalogue
from tests.service.store.stock import add_defects, audited, reference

pytestmark = pytest.mark.both_databases


def test_qa_holds_and_releases_a_roll(guarded, bearer, store):
    assert guarded.post("/rolls/1/hold", headers=bearer[Role.OPERATOR]).status_code == 403
    guarded.headers.update(bearer[Role.QA])
    held = guarded.post("/rolls/1/hold", json={"reason": "投诉 17"}).json()
    assert (held["hold"]["by"], held["hold"]["reason"]) == ("the qa", "投诉 17")
    assert guarded.post("/rolls/1/hold").json() == guarded.get("/rolls").json()["items"][0] == held
    assert guarded.post("/rolls/1/release", headers=bearer[Role.OPERATOR]).status_code == 403
    assert [guarded.post("/rolls/1/release").json()["hold"] for _ in range(2)] == [None, None]
    for action, reason in ("roll.hold", "投诉 17"), ("roll.release", None):
        (row,) = audited(store, action)
        assert (row["actor"], row["subject"], row["detail"]) == ("the qa", "1", {"reason": reason})
    assert guarded.post("/rolls/9/hold").status_code == guarded.post("/rolls/9/release").status_code == 404


def test_a_removed_picture_says_when(client, store):
    add_defects(store, 1, [0])
    store.add_reference(1, reference(0))
    assert client.get("/defects/d0").json()["image_removed"] is None
    with store.database.write() as connection:
        catalogue.retire(connection, [row["name"] for row in catalogue.next_to_go(connection, 9)])
    for record, path in (
        (client.get("/defects/d0").json(), "/defects/d0/image"),
        (client.get("/rolls/1/references").json()["items"][0], "/rolls/1/references/0/image"),
    ):
        answer = client.get(path)
        assert (record["has_image"], answer.status_code) == (False, 404)
        assert f"removed at {record['image_removed'][:19]}" in answer.json()["detail"]
    assert client.get("/rolls/1").json()["pictures_removed"] == 2
