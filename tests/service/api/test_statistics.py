from datetime import UTC, datetime, timedelta

import pytest

from service.api import statistics
from service.records import RollDetails, Setup
from service.settings.plant import Plant
from tests.service.entries import START, defect, entry, stretch

pytestmark = pytest.mark.both_databases

HOUR = timedelta(hours=1)
TEN = Setup("10-mesh", "r1", "m1", 0.086, True)


def square(number, started=START, **changes):
    """A tenth of a square metre."""
    return stretch(number, **{"across_mm": (0.0, 1000.0), "started": started, "ended": started} | changes)


def in_zone(client, zone, **more):
    state = client.app.state
    state.station = state.station.model_copy(update={"plant": Plant(time_zone=zone, **more)})


def get(client, path):
    answer = client.get(f"/statistics/{path}")
    assert answer.status_code == 200, answer.text
    return answer.json()


def column(items, name):
    return [item[name] for item in items]


def test_pareto_counts_the_final_class_of_what_stands(client, store):
    labels = ["hole"] * 4 + ["missing_warp"] * 2
    found = [defect(number, label=label) for number, label in enumerate(labels)]
    store.commit(entry(1, [*found, defect(9, merged_into="d0")]), {})
    client.post("/defects/d0/reviews", json={"decision": "reject"})
    client.post("/defects/d1/reviews", json={"decision": "relabel", "class": "missing_warp"})
    assert get(client, "pareto") == {
        "total": 5,
        "items": [
            {"class": "missing_warp", "count": 3, "share": 0.6, "cumulative_share": 0.6},
            {"class": "hole", "count": 2, "share": 0.4, "cumulative_share": 1},
        ],
    }
    assert get(client, "pareto?review=rejected")["total"] == 1
    assert (get(client, "density")["defects"], get(client, "lanes")["defects"]) == (5, 5)


def test_no_records_make_no_figures(client):
    assert get(client, "pareto") == {"total": 0, "items": []}
    assert get(client, "density").items() >= {"per_m2": None, "points": []}.items()
    assert get(client, "lanes")["lanes"] == []
    assert get(client, "control").items() >= {"product": None, "charts": []}.items()


def test_density_is_over_inspected_area_and_null_without_any(client, store):
    in_zone(client, "UTC")
    tiles = [square(number, START + HOUR * (0 if number < 90 else 2)) for number in range(100)]
    found = [defect(number, first_seen=START + HOUR * (0 if number < 18 else 2)) for number in range(40)]
    store.commit(entry(1, found, [*tiles, stretch(100, "dark", started=START + HOUR)]), {})
    answer = get(client, "density")
    points = answer["points"]
    assert (answer["bucket"], answer["area_m2"], answer["per_m2"]) == ("hour", 10, 4)
    assert column(points, "per_m2") == [2, None, 22]
    # 4 ± 3 √(4/9), and 4 ± 3 √(4/1)
    assert (column(points, "lower_limit"), column(points, "upper_limit")) == ([2, None, 0], [6, None, 10])
    assert column(points[1:], "out_of_control") == [False, True]


@pytest.mark.parametrize(
    ("query", "defects", "area_m2"),
    [
        ("", 3, 0.7),
        ("roll_id=2", 1, 0.4),
        ("lot=L", 1, 0.4),
        ("order=7", 1, 0.4),
        ("shift=late", 1, 0.4),
        ("since=2026-03-01T12:00", 1, 0.4),
        ("until=2026-03-01T12:00", 2, 0.3),
        ("recipe=12-mesh", 1, 0.4),
        ("recipe=10-mesh", 1, 0.2),  # without the defect on the stretch that names no recipe
        ("class=anomaly", 1, 0.7),
        ("roll_id=1&along_from_mm=150&across_to_mm=500", 1, 0.075),
    ],
)
def test_filters_restrict_the_area_too(client, store, query, defects, area_m2):
    in_zone(client, "UTC")
    later, late = START + timedelta(minutes=1), START + 9 * HOUR
    tiles = [square(0), square(1, later, setup=TEN), square(2, later, setup=TEN)]
    store.commit(entry(1, [defect(0), defect(2, label="anomaly")], tiles), {})
    store.open_roll(RollDetails(lot="L", order="7"))
    tiles = [square(number, late, setup=Setup("12-mesh", "r2", "m1", 0.086, True)) for number in range(3, 7)]
    store.commit(entry(2, [defect(4, first_seen=late, recipe="12-mesh")], tiles), {})
    for bucket in ("auto", "shift", "roll"):
        answer = get(client, f"density?bucket={bucket}&{query}")
        assert (answer["defects"], answer["area_m2"]) == (defects, pytest.approx(area_m2))
    across = get(client, f"lanes?{query}")
    assert (across["defects"], sum(column(across["lanes"], "area_m2"))) == (defects, pytest.approx(area_m2))


@pytest.mark.parametrize(
    ("zone", "bucket", "starts", "counts"),
    [
        ("Europe/Berlin", "day", ["03-27T23:00", "03-28T23:00", "03-29T22:00"], [1, 2, 1]),
        ("Europe/Berlin", "week", ["03-22T23:00", "03-29T22:00"], [3, 1]),
        ("Europe/Berlin", "shift", ["03-28T21:07", "03-29T01:00", "03-29T20:07"], [2, 0, 2]),
        ("Asia/Kathmandu", "day", ["03-28T18:15", "03-29T18:15"], [2, 2]),
    ],
)
def test_buckets_follow_the_plants_clock_through_its_change(client, store, zone, bucket, starts, counts):
    in_zone(client, zone, shifts={"day": "02:30", "night": "22:07"})
    times = ["28T22:59:59", "28T23:00", "29T21:59:59", "29T22:00"]
    found = [defect(n, first_seen=datetime.fromisoformat(f"2026-03-{at}Z")) for n, at in enumerate(times)]
    store.commit(entry(1, found), {})
    points = get(client, f"density?bucket={bucket}")["points"]
    assert column(points, "since") == [f"2026-{start}:00Z" for start in starts]
    assert column(points, "defects") == counts
    assert column(points, "shift")[:2] == (["night", "day"] if bucket == "shift" else [None, None])


def test_long_periods_get_long_buckets_and_never_too_many(client, store):
    store.commit(entry(1, [defect(0), defect(1, first_seen=START + timedelta(days=100))]), {})
    assert get(client, "density")["bucket"] == "day"
    assert "more than 2000 hours" in client.get("/statistics/density?bucket=hour").json()["detail"]
    store.commit(entry(1, [defect(2, first_seen=datetime(1970, 1, 1, tzinfo=UTC))]), {})
    assert get(client, "density")["bucket"] == "roll"


def test_a_defect_counts_in_every_lane_that_it_touches(client, store):
    spans_mm = [(20.0, 30.0), (25.0, 41.0), (-0.4, 3.0), (62.0, 63.0)]
    found = [defect(number, across_mm=span) for number, span in enumerate(spans_mm)]
    store.commit(
        entry(1, found, [stretch(0, across_mm=(15.0, 50.0)), stretch(1, across_mm=(20.0, 50.0))]), {}
    )
    answer = get(client, "lanes?lane_mm=10")
    assert (answer["defects"], column(answer["lanes"], "defects")) == (4, [1, 0, 2, 1, 1, 0, 1])
    assert column(answer["lanes"], "seen_share") == [0, 0.25, 1, 1, 1, 0, 0]
    assert column(answer["lanes"], "per_m2") == [None, 0, 1000, 500, 500, None, None]
    assert get(client, "lanes")["lane_mm"] == 2
    assert "the limit is 500" in client.get("/statistics/lanes?lane_mm=0.1").json()["detail"]


def test_a_slip_is_an_error(client):
    for path in ("pareto?lot=L", "density?bucket=year", "control?class=hole", "control?recipe_version=x"):
        assert client.get(f"/statistics/{path}").status_code == 422
    assert client.get("/statistics/control?since=2027-01-02&until=2027-01-01").status_code == 422
    assert client.get("/statistics/control?roll_id=9").status_code == 404


def test_absurd_places_are_answered(client, store):
    store.commit(entry(1, [defect(0)], [square(0)]), {})
    assert get(client, "density?along_to_mm=5e-324&across_to_mm=5e-324")["area_m2"] == 0
    assert get(client, "density?along_from_mm=-1e308&across_to_mm=1e308")["area_m2"] == 0.1


def test_a_station_that_is_not_there_is_an_error(client, dialect):
    wanted = "holds only its own records" if dialect == "sqlite" else "no station has the name 'line-9'"
    for path in ("/defects", "/defects.csv", "/statistics/density", "/statistics/control"):
        assert wanted in client.get(f"{path}?station=line-9").json()["detail"]


def test_a_full_queue_refuses_and_a_refusal_frees_its_place(client, monkeypatch):
    monkeypatch.setattr(statistics.SUMS, "most", 1)
    assert client.get("/statistics/pareto?roll_id=9").status_code == 404
    with statistics.SUMS.take():
        assert client.get("/statistics/pareto").status_code == 429


def test_a_recipes_area_is_left_out_with_its_defects_while_any_stretch_names_no_recipe(client, store):
    """As where one station of a plant was upgraded later than another."""
    tiles = [
        square(0, setup=TEN),
        square(1, START + HOUR, setup=None),
        square(2, START + 2 * HOUR, setup=TEN),
    ]
    found = [defect(n, recipe="10-mesh", first_seen=START + n * HOUR) for n in (0, 2)]
    store.commit(entry(1, found, tiles), {})
    answer = get(client, "density?recipe=10-mesh")
    assert (answer["defects"], answer["area_m2"]) == (1, 0.1)
