import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from service.api import grades
from service.grading import drafting, release, sections
from service.grading.report import Report
from service.settings.storage import Storage
from service.store import Store, backup, catalogue, restore
from tests.formats.test_formats import within
from tests.service.api.graded import ABC, choose, close, review, run, set_plant
from tests.service.entries import defect, stretch
from tests.service.store.stock import add_defects, audited

pytestmark = pytest.mark.both_databases

FORMATS = Path(__file__).parents[2] / "formats"


def released(client, roll_id=1):
    return client.post(f"/rolls/{roll_id}/release").json()["report"]


def test_a_release_freezes_and_a_change_supersedes(client, store):
    run(store, choose(store, ABC), map(defect, range(3)))
    assert released(client) is None
    close(store)
    assert released(client) == released(client) == {"number": 1, "outcome": "pass", "grade": "B"}
    first = client.get("/reports/1").json()
    assert client.get("/rolls/1/report").json() == first
    assert (first["provisional"], first["release"]["revision"]) == (False, 1)

    client.post("/rolls/1/hold")
    assert client.get("/rolls/1/report").json()["provisional"]
    assert released(client)["number"] == 1

    review(client, "d0", "reject")
    draft = client.get("/rolls/1/report").json()
    assert [draft[key] for key in ("provisional", "release", "outdates", "rejected")] == [True, None, 1, 1]
    assert released(client) == client.get("/rolls").json()["items"][1]["report"]
    second = client.get("/rolls/1/report").json()
    assert [second["release"][key] for key in ("number", "revision", "supersedes")] == [2, 2, 1]
    assert client.get("/reports/1").json() == first
    listed = client.get("/rolls/1/reports").json()["items"]
    assert [(one["number"], one["grade"], one["superseded_by"]) for one in listed] == [
        (2, "A", None),
        (1, "B", 2),
    ]
    assert {row["detail"].get("report") for row in audited(store, "roll.release")} == {1, None, 2}
    assert client.get("/reports/3").status_code == 404


def test_new_names_need_a_new_report(client, store):
    run(store, choose(store, ABC))
    close(store)
    released(client)
    client.patch("/rolls/1", json={"lot": "批次 7"}).raise_for_status()
    assert released(client)["number"] == 2
    set_plant(client, name="安平")
    assert client.get("/rolls/1/report").json()["plant"]["name"] is None
    assert released(client)["number"] == 3


def test_releases_at_once_leave_no_gap_and_no_twin(client, store):
    for _ in range(3):
        close(store)
    with ThreadPoolExecutor(6) as pool:
        numbers = list(pool.map(lambda roll_id: released(client, roll_id)["number"], [1, 2, 3] * 2))
    assert sorted(numbers) == [1, 1, 2, 2, 3, 3]


@pytest.mark.sqlite_only
def test_its_pictures_outlast_retention_and_travel_in_a_backup(client, store, tmp_path_factory):
    run(store, choose(store, ABC))
    add_defects(store, 1, [1], side=800)
    close(store)
    released(client)
    with store.database.write() as connection:
        catalogue.retire(connection, [row["name"] for row in catalogue.next_to_go(connection, 9)])
    store.pictures.sweep()
    choose(store, "[grade]\ngrades = { none = 0 }")
    kept = release.current(store, client.app.state.station, 1)
    assert (kept.report.provisional, kept.report.pictures) == (False, ["d1"])
    for data in kept.pictures["d1"].jpeg, kept.pictures["d1"].mask_png:
        assert cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE).shape == (640, 640)
    folder = tmp_path_factory.mktemp("elsewhere")
    backup.take(store.data_dir, folder / "backup.zip", {}, Storage())
    restore.restore(folder / "backup.zip", folder / "data")
    with closing(Store(folder / "data")) as restored:
        assert release.released(restored, 1) == kept


def test_what_a_report_holds(client, store):
    found = [defect(1), defect(70, label="missing_weft", across_mm=(15.08, 95.08))]
    setup = choose(store, ABC)
    run(store, setup, found, numbers=range(50), gaps=[stretch(8, "dark"), stretch(9, "dark")])
    run(store, setup, numbers=range(50, 100), across_mm=(15.08, 100.0))
    report = client.get("/rolls/1/report").json()
    coverage, pitch = report["coverage"], report["measurements"][0]
    assert [(gap["start"]["from_end_mm"], gap["length_mm"]) for gap in coverage["gaps"]] == [(9200, 200)]
    assert (coverage["seen_width_mm"], coverage["edge"]) == (84.92, "left")
    assert [one["from_edge_mm"] for one in report["defects"]] == [None, 45.08]
    assert [pitch[key] for key in ("mean", "low", "high", "within")] == [2.54, 2.413, 2.667, True]
    assert (report["calibrated"], report["model_versions"], report["recipes"][0]["name"]) == (
        True,
        ["m1"],
        "sieve",
    )


def test_the_right_edge_is_known_from_the_size_of_the_view(client, store):
    run(store, choose(store), [defect(1)])
    report = client.get("/rolls/1/report").json()
    assert (report["coverage"]["edge"], report["defects"][0]["from_edge_mm"]) == ("right", 82.08)


def test_a_crowded_roll_lists_the_worst_and_maps_all(client, store):
    found = [defect(n, along_mm=(3.0 * n, 3.0 * n + (50 if n == 2400 else 1))) for n in range(2500)]
    run(store, choose(store), found)
    report = client.get("/rolls/1/report").json()
    assert (len(report["defects"]), report["defects"][-1]["number"]) == (drafting.MAX_DEFECTS, 2401)
    boxes = report["map"]["defects"]
    assert len(boxes) < sections.MAX_BOXES
    assert sum(box["count"] for box in boxes) == report["classes"][0]["count"] == 2500


@pytest.mark.parametrize("number", range(1, Report.model_fields["format"].default + 1))
def test_every_format_opens(number):
    text = (FORMATS / f"report-{number}.json").read_text()
    assert within(json.loads(text), Report.model_validate_json(text).model_dump(mode="json"))


def test_an_absorbed_roll_keeps_its_report_and_gets_no_new_one(client, store, line):
    line.settle = lambda: None
    setup = choose(store, ABC)
    run(store, setup)
    run(store, setup, roll_id=close(store))
    close(store)
    assert [released(client, roll_id)["number"] for roll_id in (1, 2)] == [1, 2]
    client.post("/rolls/1/join", json={"next_roll_id": 2}).raise_for_status()
    assert client.get("/rolls/1/report").json()["outdates"] == 1
    assert client.post("/rolls/2/release").status_code == client.get("/rolls/2/grade").status_code == 409
    assert [one["number"] for one in client.get("/rolls/2/reports").json()["items"]] == [2]


def test_grades_reports_and_releases_share_one_queue(client, monkeypatch):
    monkeypatch.setattr(grades.SURVEYS, "most", 1)
    with grades.SURVEYS.take():
        refused = [client.get(f"/rolls/1/{route}") for route in ("grade", "cut-plan", "report")]
        assert {answer.status_code for answer in (*refused, client.post("/rolls/1/release"))} == {429}
        assert client.get("/rolls/1").status_code == 200
    assert client.get("/rolls/1/grade").status_code == 200
