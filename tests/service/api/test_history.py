import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from service.records import RollDetails
from service.settings.plant import Plant
from tests.service.entries import defect, entry

pytestmark = pytest.mark.both_databases

BERLIN = {"time_zone": "Europe/Berlin", "shifts": {"早班": "06:00", "late": "14:30", "night": "22:00"}}


@pytest.fixture(autouse=True)
def plant(client):
    def use(**values):
        client.app.state.station = client.app.state.station.model_copy(update={"plant": Plant(**values)})

    use(**BERLIN)
    return use


@pytest.fixture
def five_defects(client, store):
    store.commit(entry(1, [defect(0), defect(1, across_mm=(0.1, 30.4), needs_review=True)]), {})
    roll_id = store.open_roll(RollDetails("R-2", order="=7731", lot="批次\u2028A"))
    others = [defect(2, recipe="12-mesh"), defect(3, needs_review=True), defect(4, along_mm=(0, 2))]
    store.commit(entry(roll_id, others), {})
    for name, body in {"d2": {"decision": "reject"}, "d3": {"decision": "relabel", "class": "oil"}}.items():
        client.post(f"/defects/{name}/reviews", json=body)
    client.post("/defects/d4/reviews", json={"decision": "confirm"})


def sheet(client, **query):
    text = client.get("/defects.csv", params=query).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, "")))


def lines(client, **query):
    return [json.loads(line) for line in client.get("/defects.jsonl", params=query).text.splitlines()]


def test_each_filter_chooses_the_same_in_the_list_and_both_exports(client, five_defects):
    for query, numbers in [
        ({"class": "hole"}, "01234"),
        ({"final_class": "hole"}, "0124"),
        ({"final_class": "oil"}, "3"),
        ({"final_class": "hole", "roll_id": 2}, "24"),
        ({"recipe": "12-mesh"}, "2"),
        ({"lot": "批次\u2028A"}, "234"),
        ({"order": "=7731", "recipe": "10-mesh"}, "34"),
        ({"min_size_mm": 30.3}, "1"),
        ({"min_size_mm": 6, "max_size_mm": 6}, "4"),
        ({"review": "unreviewed"}, "01"),
        ({"review": "disputed"}, "1"),
        ({"review": "rejected"}, "2"),
        ({"review": "relabelled"}, "3"),
        ({"review": "confirmed"}, "4"),
        ({"since": "2026-03-01T07:03"}, "34"),
        ({"shift": "早班", "since": "0001-01-01", "until": "9999-12-31T23:59"}, "01234"),
        ({"shift": "night"}, ""),
    ]:
        listed = client.get("/defects", params=query).json()["items"][::-1]
        for found in (listed, sheet(client, **query), lines(client, **query)):
            assert "".join(one["id"][1] for one in found) == numbers, query


def test_a_name_that_nothing_bears_is_an_error(client, five_defects):
    for query, words in {
        "shift=Night": "早班, late, night",
        "shift=": "shift",
        "recipe=10mesh": "did you mean '10-mesh'",
        "lot=7": "no roll has the lot",
        "order=7731": "did you mean '=7731'",
        "final_class=Oil": "did you mean 'oil'",
        "class=oil": "use final_class",
        "review=confirm": "confirmed",
        "min_size_mm=-1": "min_size_mm",
        "min_size_mm=2&max_size_mm=1": "min_size_mm",
    }.items():
        for path in ("/defects", "/defects.csv", "/defects.jsonl", "/dataset.zip"):
            answer = client.get(f"{path}?{query}")
            assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text


def test_exports_add_the_plants_time_after_the_released_columns(client, five_defects):
    row, line = sheet(client)[3], lines(client)[3]
    assert list(row).index("reviewed_utc") == 22
    assert list(row.values())[23:29] == [
        "oil",
        "relabelled",
        "批次\u2028A",
        "'=7731",
        "早班",
        "2026-03-01 07:03:00",
    ]
    assert (row["class"], row["first_seen_utc"]) == ("hole", "2026-03-01 06:03:00")
    added = {"shift": "早班", "first_seen_local": "2026-03-01T07:03:00+01:00"}
    assert line == client.get("/defects/d3").json() | added


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"])
def test_shifts_follow_the_plants_clock_over_midnight_and_years(client, store, plant, zone):
    plant(time_zone=zone, shifts={"a": "02:15", "b": "06:00", "c": "22:00"})
    changes = [(2021, 3, 28), (2025, 10, 26), (2024, 3, 10), (2024, 11, 3), (2023, 4, 1), (2023, 9, 30)]
    days = [datetime(*day, tzinfo=UTC) for day in changes]
    times = [day + timedelta(minutes=15 + 30 * step) for day in days for step in range(-6, 44)]
    store.commit(entry(1, [defect(number, first_seen=seen) for number, seen in enumerate(times)]), {})
    expected = {"a": set(), "b": set(), "c": set()}
    for number, seen in enumerate(times):
        clock = f"{seen.astimezone(Plant(time_zone=zone).zone):%H:%M}"
        expected["a" if "02:15" <= clock < "06:00" else "b" if "06:00" <= clock < "22:00" else "c"].add(
            number
        )
    for shift, numbers in expected.items():
        found = lines(client, shift=shift)
        assert {(one["id"], one["shift"]) for one in found} == {(f"d{number}", shift) for number in numbers}


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("2026-03-29T02:30", "2026-03-29T01:00Z"),  # skipped
        ("2026-10-25T02:30", "2026-10-25T00:30Z"),  # twice
        ("2026-10-25T02:30+01:00", "2026-10-25T01:30Z"),
        ("2026-07-01", "2026-06-30T22:00Z"),
    ],
)
def test_a_time_with_no_zone_is_when_the_plants_clock_first_reaches_it(client, store, local, utc):
    moment = datetime.fromisoformat(utc)
    store.commit(entry(1, [defect(n, first_seen=moment + timedelta(seconds=n - 1)) for n in (0, 1)]), {})
    assert [one["id"] for one in lines(client, since=local)] == ["d1"]
    assert [one["id"] for one in lines(client, until=local)] == ["d0"]
