import io
import json
import zipfile

import pytest

from models.recipe import load_recipe
from service.records import RollDetails
from tests.service.api.graded import choose, close, review, verdict
from tests.service.bridge import Bridge, row
from tests.service.ledger import RECIPE

pytestmark = pytest.mark.both_databases

HOLE = ("hole", 1150, 1162, 400, 412)
SIEVE = 'name = "sieve"\nmm_per_px = 0.1\n[mesh]\ncount = 10\nwire_mm = 0.5\n'


@pytest.fixture
def recipe(store, tmp_path):
    choose(store, "[grade]\ngrades = { A = 20 }\nmax_uninspected_mm = 400\n")
    (path := tmp_path / "sieve.toml").write_text(SIEVE)
    return load_recipe(path)


@pytest.fixture
def bridge(store, recipe):
    """2 m by 0.5 m, of which the middle camera missed 300 to 600 mm."""
    bridge = Bridge(row(), [HOLE], recipe=recipe).run(range(0, 300, 100), read=False)
    bridge.books.lane_down(1, "source_down", bridge.now)
    bridge.run(range(300, 600, 100), (0, 2), read=False).run(range(600, 2000, 100), read=False)
    bridge.commit(store)
    return bridge


def gaps(client, roll_id=1):
    found = client.get(f"/rolls/{roll_id}/map").json()["uninspected"]
    names = "along_from_mm", "along_to_mm", "reason", "strips", "cameras"
    return list(zip(*(found[name] for name in names), strict=True))


def test_a_lane_that_was_missed_shows_in_the_books_the_grade_and_the_report(client, store, bridge):
    roll = client.get("/rolls/1").json()
    assert (roll["length_mm"], roll["uninspected_mm"], roll["seen_width_mm"]) == (2000, 300, 500)
    stretch = client.get("/rolls/1/stretches?inspected=false").json()["items"][0]
    assert (stretch["seen_mm"], [lane["reason"] for lane in stretch["lanes"]]) == (
        360,
        [None, "source_down", None],
    )
    assert [one["camera"] for one in client.get("/defects").json()["items"]] == ["c2"]
    assert gaps(client) == [(300, 600, "source_down", [[180, 320]], ["c1"])]

    close(store)
    client.post("/rolls/1/release").raise_for_status()
    report = client.get("/rolls/1/report").json()
    assert (report["provisional"], report["grade"]["name"]) == (False, "A")
    assert report["grade"]["inspected_m2"] == pytest.approx(1.7 * 0.5 + 0.3 * 0.36)
    assert report["grade"]["uninspected_by_camera_mm"] == {"c1": 300}
    assert [gap["cameras"] for gap in report["coverage"]["gaps"]] == [["c1"]]
    assert [lane["across_mm"] for lane in report["map"]["partly_seen"]] == [[0, 180], [320, 500]]
    assert report["coverage"]["edge"] is None
    assert all(piece["start"]["along_mm"] > 600 for piece in report["cut_plan"]["pieces"])


@pytest.mark.sqlite_only
def test_points_from_partly_seen_mesh_are_held_against_that_mesh_too(client, store, tmp_path):
    rules = '[grade]\nmethod = "points"\ngrades = { A = 100 }\npoints = [{from_mm = 0, points = 1}]\n'
    setup = choose(store, rules)
    (path := tmp_path / "sieve.toml").write_text(SIEVE + rules)
    bridge = Bridge(row(), [HOLE], recipe=load_recipe(path)).run([0], read=False)
    bridge.books.lane_down(1, "source_down", bridge.now)
    bridge.run(range(100, 2100, 100), (0, 2), read=False).commit(store)
    grade = client.get("/rolls/1/grade").json()
    assert (grade["outcome"], grade["rules"]["recipe"]) == ("withheld", setup.recipe)
    assert grade["value"] == pytest.approx(100 / (0.1 + 1.9 * 360 / 500), abs=0.01)


def test_the_map_tells_one_dead_camera_from_the_next(client, store, recipe):
    bridge = Bridge(row(4), recipe=recipe).run([0], read=False)
    for dead, places in (1, range(100, 400, 100)), (2, range(400, 700, 100)):
        bridge.books.lane_down(dead, "source_down", bridge.now)
        bridge.run(places, {0, 1, 2, 3} - {dead}, read=False)
    bridge.run([700], read=False).commit(store)
    assert gaps(client) == [
        (100, 400, "source_down", [[180, 320]], ["c1"]),
        (400, 700, "source_down", [[340, 480]], ["c2"]),
    ]


def test_a_lost_finding_takes_the_pass_from_every_lane(client, store, bridge):
    bridge.run([2000], read=False).commit(store, [(550, 650)])
    assert gaps(client)[1:] == [(500, 700, "not_stored", None, [])]
    assert client.get("/rolls/1").json()["uninspected_mm"] == 400


@pytest.mark.sqlite_only
def test_a_split_and_a_join_keep_the_lanes(client, bridge):
    before = gaps(client)
    client.post("/rolls/1/split", json={"at_mm": 450}).raise_for_status()
    assert gaps(client) + gaps(client, 2) == [(300, 450, *before[0][2:]), (0, 150, *before[0][2:])]
    client.post("/rolls/1/join", json={"next_roll_id": 2}).raise_for_status()
    assert gaps(client) == before


@pytest.mark.sqlite_only
def test_an_anchor_moves_the_lanes_with_their_mesh(client, bridge):
    client.post("/rolls/1/anchor", json={"position_mm": 1881}).raise_for_status()
    assert gaps(client) == [(297, 594, "source_down", [[180, 320]], ["c1"])]
    assert client.get("/rolls/1/grade").json()["uninspected_by_camera_mm"] == {"c1": 297}


def test_a_reference_picture_is_cut_by_its_own_cameras_place_and_scale(client, bridge):
    review(client, client.get("/defects").json()["items"][0]["id"], "confirm")
    sources = zipfile.ZipFile(io.BytesIO(client.get("/dataset.zip?references=5").content)).read(
        "sources.jsonl"
    )
    assert [json.loads(line).get("left_out") for line in sources.splitlines()] == [None] * 3
    assert [one["camera"] for one in client.get("/rolls/1/references").json()["items"]] == ["c0", "c1"]


@pytest.mark.parametrize(("width_mm", "expected"), [(260, "within_limit"), (480, "narrow")])
def test_a_roll_that_is_narrower_than_given_gets_no_pass(client, store, recipe, width_mm, expected):
    client.patch("/rolls/1", json={"width_mm": width_mm}).raise_for_status()
    bridge = Bridge(row(), recipe=recipe)
    bridge.go(0)
    bridge.show(0, seen_mm=(25, 180), edges_mm=(20, None))
    bridge.show(1, seen_mm=(0, 115), edges_mm=(None, 120))
    bridge.spoil(2, "no_mesh")
    bridge.commit(store)
    assert verdict(client)[1][0] == expected


def test_what_an_upstream_camera_found_past_the_rolls_end_does_not_fail_it(client, store):
    bridge = Bridge(row(along_mm=(0, 0, 200)), [HOLE], recipe=RECIPE).run(range(0, 1000, 100), read=False)
    bridge.books.close()
    bridge.commit(store)
    store.open_roll(RollDetails())
    assert (client.get("/rolls/1").json()["defect_count"], verdict(client)[0]) == (1, "pass")
