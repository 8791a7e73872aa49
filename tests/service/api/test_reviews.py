import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from service.api import reviews
from service.store import Store, catalogue, defects, tables
from tests.service.entries import defect, entry, evidence

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def four_defects(store):
    found = [defect(0), defect(1), defect(2, needs_review=True), defect(3, merged_into="d1")]
    store.commit(entry(1, found), {"d0": store.pictures.save(1, evidence())})


def review(client, name, decision, label=None):
    body = {"decision": decision} | ({} if label is None else {"class": label})
    return client.post(f"/defects/{name}/reviews", json=body)


def state(client, name):
    found = client.get(f"/defects/{name}").json()
    return found["class"], found["final_class"], found["review_state"]


def history(client, name):
    return [one["decision"] for one in client.get(f"/defects/{name}/reviews").json()["items"]][::-1]


def counting(store):
    with store.database.read() as connection:
        return set(connection.scalars(select(tables.defects.c.id).where(defects.COUNTS)))


def test_a_confirm_agrees_with_the_class_that_is_shown_and_the_finding_stays(client, store):
    assert state(client, "d2") == ("hole", "hole", "disputed")
    steps = [
        ("relabel", " 油  污 ", "油 污", "relabelled"),
        ("confirm", None, "油 污", "relabelled"),
        ("reject", None, "油 污", "rejected"),
        ("confirm", None, "油 污", "relabelled"),
        ("relabel", "hole", "hole", "confirmed"),
    ]
    for decision, label, *expected in steps:
        assert review(client, "d2", decision, label).json()["class"] == (label and expected[0])
        store.commit(entry(1, [defect(2, needs_review=True)]), {})
        assert state(client, "d2") == ("hole", *expected)
        assert counting(store) == {"d0", "d1", "d2"} - ({"d2"} if decision == "reject" else set())
    assert history(client, "d2") == [step[0] for step in steps]


def test_a_class_that_would_mislead_is_refused(client, monkeypatch):
    review(client, "d0", "relabel", "Oil")
    assert client.get("/plant").json()["classes"][-1] == "Oil"
    monkeypatch.setattr(reviews, "MAX_CLASSES", 7)
    for decision, label, words in [
        ("relabel", None, "needs a class"),
        ("confirm", "hole", "no other decision"),
        ("relabel", "OK", "reject the defect"),
        ("relabel", " ", "no class name"),
        ("relabel", "Oil\u200b", "does not show"),
        ("relabel", "oil", "as 'Oil'"),
        ("relabel", "Missing warp", "as 'missing_warp'"),
        ("relabel", "rust", "7 classes"),
        ("reopen", None, "decision"),
    ]:
        answer = review(client, "d1", decision, label)
        assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
    assert history(client, "d1") == []


def test_a_bulk_review_is_for_all_or_none(guarded, client, bearer, store):
    def send(*ids):
        body = {"defect_ids": ids, "decision": "relabel", "class": "anomaly", "reviewer": "another"}
        return guarded.post("/reviews", json=body, headers=bearer["qa"])

    for ids, status_code, words in [
        (("d0", "d9"), 404, "'d9'; none of the 2"),
        (("d0", "d3"), 409, "merged into d1"),
        ([f"{number:036}" for number in range(1000)], 404, "and 995 more"),
        (["d0"] * 1001, 422, "1000"),
        ((), 422, "at least 1"),
    ]:
        answer = send(*ids)
        assert (answer.status_code, words in answer.json()["detail"]) == (status_code, True), answer.text
    assert history(client, "d0") == []
    answer = send("d0", "d1", "d0").json()
    assert (answer["count"], answer["review"]["reviewer"]) == (2, "the qa")
    assert history(client, "d0") == history(client, "d1") == ["relabel"]
    [logged] = client.get("/audit?action=defect.review").json()["items"]
    assert logged["detail"] == {"decision": "relabel", "class": "anomaly", "defect_ids": ["d0", "d1"]}
    with store.database.read() as connection:
        assert connection.scalars(select(catalogue.pictures.c.reviewed)).all() == [True]


@pytest.mark.parametrize("grown", [{"along_mm": (0, 16)}, {"along_mm": (-6, 10)}, {"across_mm": (20, 32)}])
def test_a_rejection_does_not_cover_what_grows_after_it(client, store, grown):
    review(client, "d0", "reject")
    store.commit(entry(1, [defect(0, along_mm=(1, 15))]), {})
    assert "d0" not in counting(store)
    for _ in range(2):
        store.commit(entry(1, [defect(0, **grown)]), {})
    assert (history(client, "d0"), state(client, "d0")[2]) == (["reject", "reopen"], "unreviewed")
    assert "d0" in counting(store)
    assert "rejected at 10 x 6 mm" in client.get("/defects/d0").json()["review"]["note"]
    assert client.get("/audit?action=defect.review").json()["items"][0]["actor"] == "wiresight"
    review(client, "d0", "reject")
    store.commit(entry(1, [defect(0, **grown)]), {})
    assert "d0" not in counting(store)


@pytest.mark.parametrize(
    ("decision", "label", "length_mm", "expected"),
    [
        ("relabel", "oil", 50, ("oil", "relabelled")),
        ("confirm", None, 50, ("hole", "confirmed")),
        ("reject", None, 12, ("hole", "rejected")),
        ("reject", None, 50, ("hole", "unreviewed")),
    ],
)
def test_a_merge_hands_the_state_on_but_a_part_does_not_reject_the_whole(
    client, store, decision, label, length_mm, expected
):
    review(client, "d0", decision, label)
    store.commit(entry(1, [defect(1, along_mm=(0, length_mm))]), {})
    store.commit(entry(1, [defect(0, merged_into="d1")]), {})
    assert state(client, "d1")[1:] == expected


def test_the_migration_takes_each_defects_latest_review(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "formats/database-0005.zip", tmp_path / "old")
    with closing(sqlite3.connect(tmp_path / "old/data/wiresight.db")) as old, old:
        [(reviewed,)] = old.execute("SELECT defect_id FROM reviews")
        later = (
            "INSERT INTO reviews (defect_id, decision, note, created) VALUES (?, 'reject', '', '2020-01-01')"
        )
        old.execute(later, [reviewed])
    with closing(Store(tmp_path / "old/data")) as store, store.database.read() as connection:
        states = dict(connection.execute(select(*tables.defects.c["id", "review_state"])).all())
        assert all(connection.scalars(select(tables.reviews.c.length_mm)))
    assert (states.pop(reviewed), set(states.values())) == ("reject", {None})
