"""Changing the recipe, probation and rolling back."""

from datetime import UTC, datetime

import pytest

from service.live import RecipeRefused
from service.recipes import probation
from service.status import ActiveAlarm
from tests.service.recipes.plant import text
from tests.waiting import until

NET_ERROR = ActiveAlarm(
    id="1", kind="net_error", subject="", severity="fault", message="NaN", raised=datetime.now(UTC)
)


def test_each_roll_back_undoes_one_change_and_all_is_audited(plant):
    plant.run(text("b"))
    assert plant.run(text("c"))["previous"] == plant.run(text("c"))["previous"] == 2
    for name in "b", "file":
        assert plant.api.post("/recipes/rollback").json()["name"] == plant.runs() == name
    assert plant.api.post("/recipes/rollback").status_code == 409
    assert plant.audited() == [
        *((f"recipe.{verb}", "1", "wiresight") for verb in ("add", "activate")),
        *((f"recipe.{verb}", n, "local") for n in "23" for verb in ("add", "request", "activate")),
        *((f"recipe.{verb}", n, "local") for n in "21" for verb in ("request", "rollback")),
    ]


def test_the_later_of_an_edit_and_a_choice_wins_at_the_start(plant):
    plant.edit(text("edited"))
    assert (plant.start().name, plant.alarms()) == ("edited", [])
    assert plant.audited()[-2:] == [("recipe.add", "2", "wiresight"), ("recipe.activate", "2", "wiresight")]
    plant.edit(text("overruled"))
    plant.run(text("chosen"))
    assert (plant.start().name, plant.start().name, plant.alarms()) == ("chosen", "chosen", [])
    assert plant.api.get("/recipes/4").json()["name"] == "overruled"
    plant.edit(text("last"))
    assert (plant.start().name, plant.start().name) == ("last", "last")
    assert plant.alarms() == ["recipe_file_edited"]
    assert plant.api.post("/recipes/5/activate").json()["previous"] == 3
    assert plant.alarms() == []


def test_a_locked_database_leaves_the_line_as_it_is_stored(plant):
    number, locker = plant.add(text("b")), plant.locker()
    locker.execute("BEGIN IMMEDIATE")
    assert (plant.api.post(f"/recipes/{number}/activate").status_code, plant.runs()) == (503, "file")
    locker.rollback()
    plant.line.while_loading = lambda recipe: recipe.name == "b" and locker.execute("BEGIN IMMEDIATE")
    assert (plant.api.post(f"/recipes/{number}/activate").status_code, plant.runs()) == (503, "file")


def test_a_change_that_can_be_neither_stored_nor_undone_is_an_alarm_until_it_is_stored(plant):
    number, locker = plant.add(text("b")), plant.locker()

    def while_loading(recipe):
        if recipe.name == "file":
            raise RecipeRefused("its bundle is gone")
        locker.execute("BEGIN IMMEDIATE")

    plant.line.while_loading = while_loading
    assert "runs, but that is not stored" in plant.api.post(f"/recipes/{number}/activate").text
    until(lambda: plant.alarms() == ["recipe_stuck"])
    locker.rollback()
    until(lambda: not plant.alarms())
    assert plant.runs() == "b"


def test_what_the_line_refuses_or_a_kill_cuts_short_is_not_stored(plant):
    def refuse(recipe):
        raise RecipeRefused("no memory")

    plant.line.while_loading = refuse
    assert plant.api.post(f"/recipes/{plant.add(text('b'))}/activate").status_code == 422
    assert plant.runs() == plant.start().name == "file"


def test_probation_goes_on_over_a_restart_and_waits_for_the_database(plant):
    plant.run(text("b"))
    plant.start()
    (locker := plant.locker()).execute("BEGIN IMMEDIATE")
    plant.line.now.alarms = [NET_ERROR]
    until(lambda: plant.alarms() == ["recipe_stuck"])
    plant.line.now.alarms = []
    assert plant.runs() == "b"
    locker.rollback()
    until(lambda: plant.alarms() == ["recipe_rolled_back"])
    assert (plant.runs(), plant.audited()[-1]) == ("file", ("recipe.rollback", "1", "wiresight"))
    assert (plant.start().name, plant.alarms()) == ("file", ["recipe_rolled_back"])


def test_only_the_new_recipes_own_failure_rolls_it_back(plant, monkeypatch):
    monkeypatch.setattr(probation, "LINGER_S", 1000)
    plant.line.now.restarts.inspection, plant.line.now.alarms = 3, [NET_ERROR]
    plant.run(text("b"))
    plant.line.watched()
    plant.line.now.alarms = [NET_ERROR.model_copy(update={"kind": "dark"})]
    plant.line.now.state, plant.line.now.verdict, plant.line.now.restarts.source = "uninspectable", "fail", 2
    plant.line.now.restarts.inspection += 1
    plant.line.watched()
    assert plant.runs() == "b"
    plant.line.now.restarts.inspection += 1
    until(plant.alarms)
    assert plant.runs() == "file"


def test_probation_counts_only_inspecting_and_then_ends_for_good(plant, monkeypatch):
    monkeypatch.setattr(probation, "PROBATION_S", 0.001)
    plant.line.now.state = "idle"
    plant.run(text("b"))
    plant.line.watched()
    assert plant.api.get("/recipes/current").json()["on_probation"]
    plant.line.now.state = "inspecting"
    until(lambda: not plant.recipes.choice.on_probation)
    plant.start()
    assert not plant.api.get("/recipes/current").json()["on_probation"]


def test_a_bundle_path_that_the_system_refuses_is_a_clear_error(plant):
    plant.edit(text("long", "n" * 300))
    with pytest.raises(RecipeRefused, match="File name too long"):
        plant.start()
