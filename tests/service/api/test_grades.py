import pytest

from models.recipe import load_recipe
from models.toml_file import ConfigError
from tests.service.api.graded import ABC, choose, close, review, run, set_plant, verdict
from tests.service.entries import defect, stretch

pytestmark = pytest.mark.both_databases

POINTS = """[grade]
method = "points"
grades = { first = 100 }
points = [{from_mm = 0, points = 1}, {from_mm = 75, points = 2}, {from_mm = 230, points = 4}]
"""


def mark(client, kind, from_mm, to_mm):
    body = {"kind": kind, "along_mm": from_mm, "length_mm": to_mm - from_mm}
    client.post("/rolls/1/marks", json=body).raise_for_status()


def test_reviews_move_the_grade(client, store):
    run(store, choose(store, f'{ABC}fail_classes = ["missing_warp"]'), map(defect, range(6)))
    assert verdict(client) == ("fail", ["over_limit", "roll_open"])
    close(store)
    review(client, "d0", "reject")
    assert verdict(client) == ("B", ["within_limit"])
    review(client, "d1", "relabel", **{"class": "missing_warp"})
    assert verdict(client) == ("fail", ["failing_class"])
    for number in 1, 2, 3:
        review(client, f"d{number}", "reject")
    grade = client.get("/rolls/1/grade").json()
    assert grade["reasons"] == [{"code": "within_limit", "values": {"grade": "A", "value": 20, "limit": 20}}]
    assert (grade["provisional"], grade["seen_width_mm"], grade["inspected_m2"]) == (False, 100, 1)


@pytest.mark.parametrize(
    ("rules", "gap", "expected"),
    [
        (ABC, stretch(5, "dark"), ("withheld", ["uninspected"])),
        (f"{ABC}max_uninspected_mm = 100", stretch(5, "dark"), ("A", ["within_limit"])),
        (
            f"{ABC}max_uninspected_mm = 999",
            stretch(5, "restart", length_known=False),
            ("withheld", ["unknown_gap"]),
        ),
        (f"{ABC}fail_size_mm = 10", stretch(5, "dark"), ("fail", ["failing_size", "uninspected"])),
        ("", stretch(5), ("fail", ["over_limit", "default_rules"])),
    ],
)
def test_what_stands_in_the_way_of_a_pass(client, store, rules, gap, expected):
    run(store, choose(store, rules), [defect(1)], gaps=[gap])
    close(store)
    assert verdict(client) == expected


def test_an_empty_roll_has_no_grade_and_no_pieces(client):
    assert verdict(client) == ("withheld", ["nothing_inspected", "roll_open"])
    assert client.get("/rolls/1/report").json()["cut_plan"]["pieces"] == []


@pytest.mark.parametrize(("rules", "total", "value"), [(ABC, 21 + 1 + 1, 230), (POINTS, 10 + 2 + 1, 130)])
def test_a_running_defect_counts_by_its_length(client, store, rules, total, value):
    found = [defect(1, along_mm=(0.0, 2100.0)), defect(30, across_mm=(0.0, 75.0)), defect(40)]
    run(store, choose(store, rules), found)
    grade = client.get("/rolls/1/grade").json()
    assert (grade["total"], grade["value"], grade["outcome"]) == (total, value, "fail")


def test_a_leader_is_left_out_of_the_grade_and_cut_off(client, store):
    found = [defect(1), defect(2, along_mm=(200.0, 1050.0))]
    run(store, choose(store, f"{ABC}[cut]\nuncertainty_pct = 0"), found, gaps=[stretch(3, "no_mesh")])
    mark(client, "leader", 0, 1000)
    mark(client, "splice", 5000, 5100)
    grade = client.get("/rolls/1/grade").json()
    assert [grade[key] for key in ("name", "defects", "total", "length_mm")] == ["A", 1, 1, 9000]
    pieces = client.get("/rolls/1/cut-plan").json()["pieces"]
    assert [(one["start"]["along_mm"], one["end"]["from_end_mm"]) for one in pieces] == [
        (1100, 5050),
        (5150, 0),
    ]


def test_a_roll_keeps_the_rules_that_it_ran_under(client, store):
    strict = choose(store, "[grade]\ngrades = { A = 5 }")
    run(store, strict, [defect(1)])
    close(store)
    assert choose(store, ABC) == strict
    run(store, strict, [defect(2)], roll_id=2)
    assert [verdict(client, roll_id)[0] for roll_id in (1, 2)] == ["fail", "A"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [("[grade]\ngrades = { ok = 10 }", "within_limit"), ("", "other_recipe"), (None, "no_recipe")],
)
def test_a_pass_needs_every_recipe_that_ran(client, store, other, expected):
    run(store, None if other is None else choose(store, other, "other"), numbers=range(10))
    run(store, choose(store, ABC), [defect(50)], numbers=range(10, 100))
    name, reasons = verdict(client)
    assert (name, reasons[0]) == ("A" if expected == "within_limit" else "withheld", expected)


def test_a_roll_is_what_lies_between_two_cuts(client, store):
    setup = choose(store, f"{ABC}[cut]\nuncertainty_pct = 0")
    run(store, setup, [defect(10), defect(90)], position_mm=9900.0)
    run(store, setup, [defect(40)], roll_id=close(store), position_mm=9900.0)
    close(store)
    set_plant(client, camera_to_cutter_mm=2000)
    first, second = (client.get(f"/rolls/{roll_id}/report").json() for roll_id in (1, 2))
    assert [one["id"] for one in first["defects"]] == ["d10"]
    assert first["coverage"]["uninspected_by_reason_mm"] == {"before_camera": 2000}
    assert (second["grade"]["name"], second["coverage"]["length_mm"]) == ("B", 9900)
    assert [(one["id"], *one["place"].values()) for one in second["defects"]] == [
        ("d90", -895, 1105, 8795, 1105),
        ("d40", 4005, 6005, 3895, 6005),
    ]
    assert [cut["place"]["counter_mm"] for cut in second["cut_plan"]["cuts"]] == [
        50,
        1050,
        1160,
        5950,
        6060,
        9850,
    ]


def test_nothing_is_lost_where_two_books_overlap(client, store):
    setup = choose(store, ABC)
    last_view = [defect(98), defect(97, along_mm=(9850.0, 9860.0), across_mm=(60.0, 66.0))]
    run(store, setup, last_view, gaps=[stretch(99, "dark")], position_mm=9800.0)
    again = defect(0, along_mm=(30.0, 40.0), across_mm=(61.0, 66.0))
    run(store, setup, [again], roll_id=close(store))
    set_plant(client, camera_to_cutter_mm=1000)
    report = client.get("/rolls/2/report").json()
    assert [one["id"] for one in report["defects"]] == ["d98", "d0"]
    assert [report["coverage"][f"{key}_mm"] for key in ("length", "inspected", "uninspected")] == [
        11e3,
        10_900,
        100,
    ]


def test_the_query_overrules_the_recipe(client, store):
    run(store, choose(store, "[cut]\nmax_piece_mm = 3000\nmargin_mm = 0\nuncertainty_pct = 0"), [defect(40)])

    def pieces(query):
        return [
            (one["length_mm"], one["tolerated"])
            for one in client.get(f"/rolls/1/cut-plan?{query}").json()["pieces"]
        ]

    assert pieces("min_piece_mm=2500") == [(3000, 0), (2995, 0), (2995, 0)]
    assert pieces("max_piece_mm=0&tolerate_classes=anomaly, hole") == [(10_000, 1)]
    for query, cause in ("min_piece_mm=4000", "max_piece_mm is less"), ("tolerate_classes=holes", '"hole"'):
        assert cause in client.get(f"/rolls/1/cut-plan?{query}").json()["detail"]
    for route in "grade", "cut-plan", "report", "reports":
        assert client.get(f"/rolls/1/{route}?margin=1").status_code == 422
        assert client.get(f"/rolls/9/{route}").status_code == 404


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ('fail_classes = ["Holes"]', 'did you mean "hole"'),
        ('fail_classes = "hole"', "give a list"),
        ("grades = { A = 1, B = 1 }", "same limit"),
        ('method = "points"', "go together"),
        ('method = "points"\npoints = [{from_mm = 5, points = 1}]', "from_mm = 0"),
        ('method = "points"\npoints = [{from_mm = 0, points = 2}, {from_mm = 9, points = 1}]', "no fewer"),
        ("margin_mm = 5", r"belongs under \[cut\]"),
    ],
)
def test_wrong_rules_are_refused(tmp_path, rules, cause):
    (path := tmp_path / "recipe.toml").write_text(f"[mesh]\ncount = 10\nwire_mm = 0.5\n[grade]\n{rules}")
    with pytest.raises(ConfigError, match=cause):
        load_recipe(path)
