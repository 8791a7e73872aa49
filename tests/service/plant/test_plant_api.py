"""The plant's API over what two stations have forwarded."""

import csv
import io
import re
import zipfile
from contextlib import closing
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from pypdf import PdfReader

from service.api.station_app import LINE
from service.grading import release
from service.plant.app import plant_app
from service.plant.config import Central
from service.plant.pulse import Pulse
from service.store.postgres.store import PlantStore
from tests import postgres
from tests.service.api.graded import review, verdict
from tests.service.plant.floor import Floor


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """The tests share it, and each leaves the rolls' grades as it found them."""
    server = postgres.shared()
    with (
        server.database() as settings,
        Floor(tmp_path_factory.mktemp("floor"), settings) as floor,
        closing(PlantStore(settings)) as store,
        closing(Pulse(store)) as pulse,
        TestClient(
            plant_app(store, pulse, Central(database=settings)), base_url="http://127.0.0.1/api/v1"
        ) as api,
    ):
        ids = {roll["name"]: roll["id"] for roll in api.get("/rolls").json()["items"]}
        yield SimpleNamespace(
            api=api, floor=floor, ids=ids, sql=lambda text: server.sql(text, settings.address.database)
        )


def paged(api, path, field, **filters):
    """One item to a page."""
    found, cursor = [], {}
    while True:
        page = api.get(path, params={"limit": 1} | filters | cursor).raise_for_status().json()
        found += [item[field] for item in page["items"]]
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}


def stations(api):
    return {one["name"]: one for one in api.get("/stations").json()["items"]}


def test_lists_are_in_the_order_of_time_whoever_forwarded_first(plant):
    api = plant.api
    assert paged(api, "/rolls", "name") == ["line-2/R2", "line-2/R1", "line-1/R2", "line-1/R1"]
    assert paged(api, "/rolls", "station_roll_id", station="line-1") == [2, 1]
    assert paged(api, "/alarms", "id", active=False) == ["line-1.a10", "line-2.a20", "line-1.a30"]
    assert paged(api, "/alarms", "station", station="line-2") == ["line-2"]
    assert paged(api, "/audit", "station", station="line-2", action="roll.open") == ["line-2"] * 2
    assert api.get("/plant").json()["stations"] == ["line-1", "line-2"]
    for path in "/rolls", "/alarms", "/audit":
        answer = api.get(path, params={"station": "Line-2"})
        assert (answer.status_code, "did you mean 'line-2'" in answer.text) == (422, True)


def test_the_overview_puts_the_worst_first_and_a_silent_station_is_never_healthy(plant):
    two, seen = plant.floor.two, stations(plant.api)["line-1"]
    assert (seen["health"], seen["line"], seen["roll"]["name"]) == ("ok", "Loom 1", "line-1/R2")
    assert seen["recent"] == {"defects": 3, "area_m2": 1.2, "per_m2": 2.5}
    alarm = asdict(two.alarm("dark", 0))
    for status, health in (
        ({"state": "uninspectable", "alarms": [alarm]}, "fault"),
        ({"state": "idle", "alarms": [alarm | {"severity": "quality"}]}, "warning"),
        ({"storage": {"error": "the disk is full"}}, "fault"),
        ({"state": "stopping"}, "stopped"),
    ):
        two.send(**status)
        first = next(iter(stations(plant.api).values()))
        assert (first["name"], first["health"]) == ("line-2", health)
    two.send()
    for change, health in ("waiting = 101", "warning"), ("heard = heard - interval '31 s'", "silent"):
        plant.sql(f"UPDATE stations SET {change} WHERE name = 'line-2'")
        assert stations(plant.api)["line-2"]["health"] == health
    assert stations(plant.api)["line-2"]["state"] == "silent"


def test_a_roll_is_graded_and_cut_as_its_own_station_does(plant):
    for mill, grade in (plant.floor.one, "A"), (plant.floor.two, "withheld"):
        for number in 1, 2:
            there = release.current(mill.store, mill.station, number).report.model_dump(mode="json")
            here = plant.api.get(f"/rolls/{plant.ids[f'{mill.name}/R{number}']}/report").json()
            for part in "grade", "cut_plan":
                assert here[part] | {"roll_id": number} == there[part]
            assert (here["plant"]["station"], here["roll"]["station_roll_id"]) == (mill.name, number)
        assert verdict(plant.api, plant.ids[f"{mill.name}/R1"])[0] == grade


@pytest.mark.parametrize("late", ["line-1/R1", "line-1/R0"])
def test_a_roll_that_has_not_arrived_neither_passes_nor_is_released(plant, late):
    """Nor does one whose first metres are in the books of such a roll."""
    api, one = plant.api, plant.ids["line-1/R1"]
    if late == "line-1/R0":
        columns = "opened, closed, updated, position_mm, approximate, length_mm, inspected_mm, unknown_gaps"
        columns += ", defect_count, station_id"
        plant.sql(
            f"INSERT INTO rolls (name, {columns}) SELECT '{late}', {columns} FROM rolls WHERE id = {one}"
        )
    plant.sql(f"UPDATE rolls SET arrived = false WHERE name = '{late}'")
    try:
        assert api.get(f"/rolls/{one}").json()["arrived"] == (late != "line-1/R1")
        assert verdict(api, one) == ("withheld", ["not_arrived", "within_limit"])
        refused = api.post(f"/rolls/{one}/release")
        assert (refused.status_code, "yet to arrive from line-1" in refused.text) == (409, True)
        assert "not_arrived" not in verdict(api, plant.ids["line-2/R1"])[1]
    finally:
        plant.sql("UPDATE rolls SET arrived = true; DELETE FROM rolls WHERE name = 'line-1/R0'")


def test_qa_reviews_holds_releases_and_exports(plant):
    api, roll = plant.api, f"/rolls/{plant.ids['line-1/R1']}"
    review(api, "line-1.1.d20", "confirm", note="seen")
    both = {"decision": "confirm", "defect_ids": ["line-1.1.d80", "line-2.1.d80"]}
    assert api.post("/reviews", json=both).json()["count"] == 2
    assert api.post(f"{roll}/hold", json={"reason": "ask"}).json()["hold"]["reason"] == "ask"
    released = api.post(f"{roll}/release").json()
    assert (released["hold"], released["report"]["grade"]) == (None, "A")
    assert api.post(f"{roll}/release").json()["report"] == released["report"]
    pdf = api.get(f"/reports/{released['report']['number']}/pdf").raise_for_status().content
    assert "line-1, where it is roll record 1" in PdfReader(io.BytesIO(pdf)).pages[0].extract_text()
    rows = csv.DictReader(io.StringIO(api.get("/defects.csv?station=line-2").text))
    assert [row["station"] for row in rows] == ["line-2"] * 3
    names = zipfile.ZipFile(io.BytesIO(api.get("/dataset.zip").raise_for_status().content)).namelist()
    assert sum(name.endswith(".jpg") for name in names) >= 3
    assert api.get("/statistics/pareto?station=line-1").json()["total"] == 3


def test_a_report_that_a_station_released_holds_at_the_plant_and_names_it(plant):
    two, roll = plant.floor.two, f"/rolls/{plant.ids['line-2/R1']}"
    two.send()  # which also takes the plant's reviews to it
    release.release(two.store, two.station, 1, "anna", None)
    two.send()
    report = plant.api.get(f"{roll}/report").json()
    assert (report["release"]["by"], report["plant"]["station"]) == ("anna", "line-2")
    plant.api.post(f"{roll}/release").raise_for_status()
    assert paged(plant.api, f"{roll}/reports", "station_number") == [1]


def test_each_of_the_lines_routes_says_where_it_is_done(plant):
    known = {"roll_id": plant.ids["line-1/R1"], "alarm_id": "line-1.a10"}
    for route in (route for router in LINE for route in router.routes if route.path != "/status"):
        path = re.sub(r"{(\w+)}", lambda name: str(known.get(name[1], 1)), route.path)
        answer = plant.api.request(*route.methods, path)
        where = "at its station, line-1" if re.search("{(roll|alarm)_id}", route.path) else "at each station"
        assert (path, answer.status_code, where in answer.text) == (path, 409, True)
    assert plant.api.post(f"/rolls/{known['roll_id']}/split").text.endswith('where this one is roll 1"}')
    for path in "/rolls/99/close", "/rolls/x/close", f"/rolls/{10**30}/close", "/alarms/x%00/acknowledge":
        assert plant.api.post(path).status_code == 404
