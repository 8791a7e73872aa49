import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from service.api import exports
from service.heat import HeatCut
from service.records import RollDetails
from tests.service.entries import START, defect, entry, evidence

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def six_defects(store):
    first = [
        defect(0),
        defect(1, label="dense_warp", across_mm=(90, 95)),
        defect(2),
        defect(3, label="scratch"),
    ]
    store.commit(entry(1, first), {"d0": store.pictures.save(1, evidence())})
    store.commit(entry(store.open_roll(RollDetails("第2卷")), [defect(4), defect(5)]), {})


def ids(page):
    return [item["id"] for item in page["items"]]


def sheet(client, query=""):
    return list(
        csv.DictReader(io.StringIO(client.get(f"/defects.csv?{query}").content.decode("utf-8-sig"), ""))
    )


def test_a_defect_has_its_centre_size_and_evidence(client):
    expected = {"roll_id": 1, "class": "hole", "along_mm": 5, "across_mm": 23, "length_mm": 10, "width_mm": 6}
    item = client.get("/defects/d0").json()
    assert item.items() >= (expected | {"first_seen": "2026-03-01T06:00:00Z", "has_image": True}).items()
    assert client.get("/defects").json()["items"][-1] == item
    image, mask = client.get("/defects/d0/image"), client.get("/defects/d0/mask")
    assert (image.headers["content-type"], image.content[:2]) == ("image/jpeg", b"\xff\xd8")
    assert (mask.headers["content-type"], mask.content[:4]) == ("image/png", b"\x89PNG")


def test_a_missing_picture_or_defect_is_not_found(client, tmp_path):
    next(tmp_path.rglob("*.jpg")).unlink()
    for path in ("d0/image", "d1/image", "d9", "d9/mask", "d9/reviews"):
        assert client.get(f"/defects/{path}").status_code == 404


def test_a_picture_replaced_during_a_request_is_still_served(client, store, monkeypatch):
    def replace_first(name, part):
        monkeypatch.undo()
        store.commit(entry(1, [defect(0)]), {"d0": store.pictures.save(1, evidence(200))})
        return store.pictures.read(name, part)

    monkeypatch.setattr(store.pictures, "read", replace_first)
    assert client.get("/defects/d0/image").status_code == 200


def test_filters_choose_the_same_defects_in_list_and_sheet(client):
    for query, numbers in {
        "roll_id=2": "45",
        "class=hole&roll_id=1": "02",
        "class=scratch": "3",
        "class=missing_weft": "",
        "since=2026-03-01T06:02:00Z&until=2026-03-01T06:04:00Z": "23",
        "since=2026-03-01T14:04:00+08:00": "45",
        "until=2026-03-01 06:01:00.000%2B00:00": "0",
        "along_from_mm=109&along_to_mm=201": "12",
        "across_from_mm=80&across_to_mm=91": "1",
    }.items():
        expected = [f"d{number}" for number in numbers]
        assert ids(client.get(f"/defects?{query}").json()) == expected[::-1], query
        assert [row["id"] for row in sheet(client, query)] == expected, query


def test_a_mistyped_filter_is_an_error_that_names_it(client):
    for query, named in {
        "roll=1": "roll",
        "label=hole": "label",
        "class=holes": "holes",
        "class=": "class",
        "class=hole&class=anomaly": "repeated",
        "roll_id=7": "roll 7",
        "roll_id=": "roll_id",
        "since=2026": "since",
        "since=01/03/2026": "since",
        "along_from_mm=nan": "along_from_mm",
        "along_from_mm=9&along_to_mm=1": "along_from_mm",
        "limit=1001": "limit",
        "cursor=abc": "cursor",
    }.items():
        for path in ("/defects", "/defects.csv"):
            answer = client.get(f"{path}?{query}")
            assert answer.status_code in (404, 422), query
            assert named in answer.json()["detail"], query


def test_paging_is_stable_under_inserts_ties_and_updates(client, store):
    store.commit(entry(2, [defect(n, first_seen=START) for n in range(10, 15)]), {})
    expected, seen, query = ids(client.get("/defects").json()), [], {"limit": 2, "until": "2030-01-01"}
    for turn in range(len(expected)):
        page = client.get("/defects", params=query).json()
        seen += ids(page)
        if not page["next_cursor"]:
            break
        query["cursor"] = page["next_cursor"]
        store.commit(entry(2, [defect(20 + turn), defect(5, first_seen=START)]), {})
    assert seen == expected


def test_a_merged_defect_leaves_lists_and_counts_but_answers(client, store):
    store.commit(entry(1, [defect(0, merged_into="d2")]), {})
    assert "d0" not in ids(client.get("/defects").json()) + [row["id"] for row in sheet(client)]
    assert client.get("/rolls/1").json()["defect_count"] == 3
    assert client.get("/defects/d0").json()["merged_into"] == "d2"
    assert client.get("/defects/d0/image").status_code == 200
    refusal = client.post("/defects/d0/reviews", json={"decision": "reject"})
    assert (refusal.status_code, "d2" in refusal.text) == (409, True)


def test_reviews_follow_a_defect_into_the_one_it_is_merged_with(client, store):
    for name, note in (("d0", "first"), ("d0", "second"), ("d4", "older"), ("d5", "newer")):
        client.post(f"/defects/{name}/reviews", json={"decision": "confirm", "note": note})
    for _ in range(2):
        store.commit(entry(1, [defect(1, merged_into="d2"), defect(0, merged_into="d1")]), {})
    store.commit(entry(2, [defect(4, merged_into="d5")]), {})
    assert {row["id"]: row["note"] for row in sheet(client)} == {"d2": "second", "d3": "", "d5": "newer"}
    assert [review["note"] for review in client.get("/defects/d2/reviews").json()["items"]] == [
        "second",
        "first",
    ]


def test_reviews_add_up_and_outlive_the_defects_growth(client, store):
    for decision, note in (("reject", "dust"), ("confirm", "torn")):
        assert (
            client.post("/defects/d0/reviews", json={"decision": decision, "note": note}).status_code == 201
        )
    store.commit(entry(1, [defect(0, along_mm=(0, 50))]), {})
    assert [review["note"] for review in client.get("/defects/d0/reviews").json()["items"]] == [
        "torn",
        "dust",
    ]
    assert client.get("/defects/d0").json()["review"]["decision"] == "confirm"
    assert [row["note"] for row in sheet(client)] == ["torn", "", "", "", "", ""]
    for body in ({"decision": "maybe"}, {"decision": "reject", "notes": "x"}, {}):
        assert client.post("/defects/d0/reviews", json=body).status_code == 422
    assert "Content-Type" in client.post("/defects/d0/reviews", data={"decision": "reject"}).text


def test_the_sheet_is_whole_and_fit_for_excel(client, store, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_PER_READ", 2)
    store.commit(entry(1, [defect(-1)]), {})
    assert client.get("/defects.csv").content.startswith(b"\xef\xbb\xbfid,roll_id,")
    rows = sheet(client, "since=2020-01-01")
    assert [row["id"] for row in rows] == [f"d{n}" for n in range(-1, 6)]
    assert (rows[0]["along_mm"], rows[0]["first_seen_utc"]) == ("-95.0", "2026-03-01 05:59:00")
    assert rows[-1]["roll_name"] == "第2卷"


def test_notes_stay_text_in_the_sheet(client):
    guarded = [
        "=1+1",
        "+x",
        "-2",
        "@SUM(A1)",
        " =1",
        "\t=1",
        "007",
        "1.10",
        "3-4",
        "1E5",
        "123456789012345678",
        *(
            "TRUE",
            "5%",
            "1,200",
            "(3)",
            "SEP2",
            "1-Mar",
            "3月4日",
            "6:00 AM",
            "1 1/2",
            "#N/A",
            "\uff11\uff12",
        ),
    ]
    for note in [*guarded, '破洞, "large"\r\nsecond line', "a=b", "42", "10-mesh", "May", "2 marks"]:
        client.post("/defects/d0/reviews", json={"decision": "confirm", "note": note})
        assert sheet(client)[0]["note"] == (f"'{note}" if note in guarded else note)
        assert client.get("/defects/d0").json()["review"]["note"] == note


def test_an_anomaly_links_to_its_heat_map_and_others_say_that_they_have_none(client, store):
    heat = HeatCut.of(np.full((6, 8), 200, np.uint8), (48, 64), (0, 0, 64, 48))
    store.commit(entry(1, [defect(7)]), {"d7": store.pictures.save(1, replace(evidence(), heat=heat))})
    assert [client.get(f"/defects/{one}").json()["heat_url"] for one in ("d7", "d0", "d1")] == [
        "/api/v1/defects/d7/heat",
        None,
        None,
    ]
    grey, coloured = (
        Image.open(io.BytesIO(client.get(f"/defects/d7/heat{query}").content))
        for query in ("", "?overlay=true")
    )
    assert (grey.format, grey.size, grey.getextrema()) == ("PNG", (64, 48), (200, 200))
    red, _, blue = coloured.getpixel((5, 5))
    assert (coloured.size, red > 100 > blue) == ((64, 48), True)
    missing = client.get("/defects/d0/heat?overlay=true")
    assert (missing.status_code, "no heat map" in missing.json()["detail"]) == (404, True)
    assert client.get("/defects/d7/heat?colour=1").status_code == 422
