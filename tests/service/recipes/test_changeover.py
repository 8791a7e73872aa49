"""The shelf and the changeover on a real database. The line is a stand-in, and trials run in this process."""

import shutil
import sqlite3
import time
import zipfile
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient

from models.bundle import GRAPH, GRAPH_FP16, MANIFEST, load_bundle
from models.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from models.toml_file import ConfigError
from service.api import create_app
from service.doctor import start
from service.errors import ServiceError
from service.live import ActiveAlarm, RecipeRefused, Status
from service.recipes import Recipes, changeover, probation, probes
from service.recipes.trial import Trials
from service.station import Station, load_station
from service.store import backup
from tests.bundle_zips import upload_of
from tests.databases import quick_store
from tests.toy_nets import toy_bundle

MESH = "[mesh]\ncount = 10\nwire_mm = 0.5\n"
NET_ERROR = ActiveAlarm(
    id="1", kind="net_error", subject="", severity="fault", message="NaN", raised=datetime.now(UTC)
)


def text(name, segmenter=None):
    return f'name = "{name}"\n{MESH}' + (f"[models]\nsegmenter = '{segmenter}'\n" if segmenter else "")


def until(reached):
    deadline_s = time.monotonic() + 100
    while not reached():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


class Line:
    def __init__(self, recipe):
        self.recipe, self.now, self.looks = recipe, Status(state="inspecting"), 0
        self.while_loading = lambda recipe: None

    def status(self):
        self.looks += 1
        return self.now

    def change_recipe(self, recipe):
        self.while_loading(recipe)
        self.recipe = recipe

    def watched(self):
        """Returns once the steering has acted on the present status."""
        before = self.looks
        until(lambda: self.looks > before + 1)


class Plant:
    def __init__(self, folder):
        self.folder, self.running = folder, ExitStack()

    def start(self, settings='recipe = "recipe.toml"', tables="", data_dir="data"):
        self.running.close()
        path = self.folder / "station.toml"
        path.write_text(f'{settings}\ndata_dir = "{data_dir}"\n[source]\nkind = "simulator"\n{tables}')
        station, from_file = load_station(path)
        store = self.running.enter_context(closing(quick_store(station.data_dir)))
        self.recipes = Recipes(station, from_file, store)
        self.line = Line(self.recipes.current)
        self.running.enter_context(self.recipes.steering(self.line))
        app = create_app(store, self.line, station, self.recipes)
        self.api = self.running.enter_context(TestClient(app, base_url="http://127.0.0.1/api/v1"))
        return self.recipes.current

    def edit(self, content):
        (self.folder / "recipe.toml").write_text(content)

    def add(self, content):
        answer = self.api.post("/recipes", content=content)
        assert answer.is_success, answer.text
        return answer.json()["number"]

    def run(self, content):
        answer = self.api.post(f"/recipes/{self.add(content)}/activate")
        assert answer.is_success, answer.text
        return answer.json()

    def upload(self, gain=1.0, name="net", **fields):
        bundle = toy_bundle(self.folder / "trained" / name, gain=gain, **fields)
        assert self.api.post("/bundles", content=upload_of(bundle)).is_success
        return bundle.version

    def runs(self):
        """The recipe's name, on which the line and the database must agree."""
        with self.recipes._changing, closing(sqlite3.connect(self.folder / "data" / "wiresight.db")) as db:
            query = "SELECT name FROM choices JOIN recipes USING (number) ORDER BY id DESC"
            assert db.execute(query).fetchone()[0] == self.line.recipe.name == self.recipes.current.name
            return self.line.recipe.name

    def alarms(self):
        return [condition.kind for condition in self.recipes.conditions()]

    def audited(self):
        items = self.api.get("/audit").json()["items"]
        return [(item["action"], item["subject"], item["actor"]) for item in reversed(items)]

    def locker(self):
        path = self.folder / "data" / "wiresight.db"
        connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        return self.running.enter_context(closing(connection))


@pytest.fixture
def plant(tmp_path, monkeypatch):
    def run(_, subject, line):
        if not isinstance(subject, Recipe):
            probes.try_bundle(subject, "cpu")

    monkeypatch.setattr(Trials, "run", run)
    monkeypatch.setattr(changeover, "POLL_S", 0.01)
    monkeypatch.setattr(changeover, "FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr(changeover, "LONGEST_PAUSE_S", 0.05)
    monkeypatch.setattr("service.store.sqlite.BUSY_TIMEOUT_S", 0.3)
    plant = Plant(tmp_path)
    plant.edit(text("file"))
    with plant.running:
        plant.start()
        yield plant


def test_a_recipe_is_kept_as_typed_and_numbered_once(plant):
    typed = f'\ufeff# für Kunde <b>\nname = "十目"\n{MESH}'.replace("\n", "\r\n").encode()
    first = plant.api.post("/recipes", files={"file": ("r.toml", typed)})
    again = plant.api.post("/recipes", content=typed, headers={"content-type": "text/plain"})
    assert (first.status_code, again.status_code, first.json()) == (201, 200, again.json())
    assert plant.api.get("/recipes/2/file").content == typed
    page = plant.api.get("/recipes?limit=1").json()
    items = page["items"] + plant.api.get(f"/recipes?cursor={page['next_cursor']}").json()["items"]
    assert [(r["number"], r["name"], r["origin"], r["active"]) for r in items] == [
        (1, "file", "file", True),
        (2, "十目", "api", False),
    ]
    for method, path in ("GET", "/recipes/3"), ("GET", "/recipes/3/file"), ("POST", "/recipes/3/activate"):
        assert plant.api.request(method, path).status_code == 404


def test_the_built_in_recipe_is_on_the_shelf(plant):
    plant.start(settings="", data_dir="fresh")
    assert plant.recipes.shelf.take(1) == DEFAULT_RECIPE


@pytest.mark.parametrize(
    "content", [b"", b"[mesh]\ncuont = 10", b"count = 0,5", MESH.encode("utf-16"), b"a = " + b"[" * 5000]
)
def test_an_upload_has_the_errors_of_the_file(plant, content):
    (path := plant.folder / "r.toml").write_bytes(content)
    with pytest.raises(ConfigError) as caught:
        load_recipe(path)
    answer = plant.api.post("/recipes", files={"file": ("r.toml", content)})
    assert (answer.status_code, answer.json()["detail"]) == (
        422,
        str(caught.value).replace(str(path), "r.toml"),
    )


def test_a_request_with_no_one_file_says_how_to_send_it(plant):
    form = {"content-type": "multipart/form-data; boundary=b"}
    for request in (
        {"files": [("file", ("a", MESH)), ("file", ("b", MESH))]},
        {"files": {"file": (None, MESH)}},
        {"content": b"--b\r\nno header", "headers": form},
        {"content": b"", "headers": form},
        {"content": MESH, "headers": {"content-type": "multipart/form-data"}},
    ):
        answer = plant.api.post("/recipes", **request)
        assert (answer.status_code, "curl -F file=@" in answer.text) == (422, True)
    assert plant.api.post("/recipes", content=b"#" * (1 << 20) + b"#").status_code == 413
    assert not list((plant.folder / "data" / "bundles" / ".incoming").iterdir())


def test_the_stations_scale_and_speed_count(plant):
    fine = "[mesh]\ncount = 40\nwire_mm = 0.2"
    assert "7.38 px" in plant.api.post("/recipes", content=fine).text
    calibration = "[calibration]\nmm_per_px = 0.02\ndate = 2026-03-01\n"
    plant.start(tables=calibration)
    assert plant.run(fine)["version"] == plant.line.recipe.version
    assert plant.line.recipe.mm_per_px == 0.02
    with pytest.raises(ServiceError, match=r"(?s)7\.38 px.*any edit to that file"):
        plant.start()
    plant.edit(text("file") + "\n")
    plant.start(tables=f'fps = 10\n{calibration}[position]\nkind = "image"')
    assert "ambiguous" in plant.api.post("/recipes/2/activate").text
    assert plant.api.get("/recipes/2").json()["version"] is None


def test_a_recipe_names_only_the_stations_bundles(plant):
    version = plant.upload()
    plant.upload(task="classifier", name="namer")
    on_host = plant.folder / "trained" / "net"
    for name in (
        on_host,
        "trained/net",
        f"../bundles/{version}",
        plant.folder / "data" / "bundles" / version,
    ):
        assert "no such bundle" in plant.api.post("/recipes", content=text("x", name)).text
    assert "is a classifier" in plant.api.post("/recipes", content=text("x", "namer")).text
    for name in ("net", "./net/", version):
        assert plant.run(text("x", name))["bundles"] == {"segmenter": version}


def test_a_recipe_keeps_the_bundle_that_it_came_with(plant):
    old = plant.upload()
    first = plant.add(text("x", "net"))
    new = plant.upload(gain=2)
    second = plant.add(text("x", "net"))
    plant.api.post(f"/bundles?name={old}", content=upload_of(load_bundle(plant.folder / "trained" / "net")))
    third = plant.add(text("x", old))
    kept = [plant.api.get(f"/recipes/{number}").json()["bundles"] for number in (first, second, third)]
    assert kept == [{"segmenter": version} for version in (old, new, old)]


def test_the_files_bundle_can_be_named_and_outlives_its_retraining(plant):
    old = toy_bundle(plant.folder / "nets" / "own").version
    plant.edit(text("own", "nets/own"))
    assert plant.start().models.segmenter == plant.folder / "nets" / "own"
    assert plant.api.post("/recipes", content=text("y", "nets/own")).json()["bundles"] == {"segmenter": old}
    new = toy_bundle(plant.folder / "nets" / "own", gain=2).version
    assert load_bundle(plant.start().models.segmenter).version == new
    assert plant.api.post("/recipes/rollback").is_success
    assert load_bundle(plant.line.recipe.models.segmenter).version == old


def test_a_moved_data_folder_keeps_its_choice_and_drops_leftovers(plant):
    version = plant.upload()
    plant.run(text("chosen", "net"))
    plant.running.close()
    moved = (plant.folder / "data").rename(plant.folder / "moved")
    toy_bundle(moved / "bundles" / ".incoming" / "half")
    assert plant.start(data_dir="moved").models.segmenter == moved / "bundles" / version
    assert [path.name for path in (moved / "bundles").iterdir()] == [version]


def test_a_damaged_bundle_is_never_run_or_stood_in_for_and_an_upload_mends_it(plant):
    stored = plant.folder / "data" / "bundles" / plant.upload()
    number = plant.add(text("chosen", "net"))
    (stored / GRAPH).write_bytes(b"rot")
    assert "damaged" in plant.api.post(f"/recipes/{number}/activate").text
    plant.upload()
    assert plant.run(text("chosen", "net"))["number"] == number
    assert "bundle.repair" in [action for action, _, _ in plant.audited()]
    shutil.rmtree(stored)
    with pytest.raises(ServiceError, match="missing or damaged"):
        plant.start()
    plant.edit(text("file") + "# go\n")
    assert (plant.start().name, plant.alarms()) == ("file", ["recipe_file_edited"])


def test_the_doctor_and_a_backup_know_the_chosen_recipe_and_its_damage(plant):
    station, from_file = load_station(plant.folder / "station.toml")
    assert start.recipe(station, from_file)[1] is from_file
    version = plant.upload()
    plant.run(text("chosen", "net"))
    check, recipe = start.recipe(station, from_file)
    assert (check.outcome, recipe) == ("ok", plant.recipes.current)
    assert backup.take(station.data_dir, plant.folder / "a.zip", {}, station.storage).damaged_bundles == ()

    (station.data_dir / "bundles" / version / GRAPH).unlink()
    check, _ = start.recipe(station, from_file)
    assert (check.outcome, version in check.found) == ("fail", True)
    taken = backup.take(station.data_dir, plant.folder / "b.zip", {}, station.storage)
    assert taken.damaged_bundles == (version,)

    plant.edit(text("edited"))
    assert (
        start.recipe(*load_station(plant.folder / "station.toml"))[1].name == plant.start().name == "edited"
    )


def test_a_detector_with_trainings_other_files_is_shelved_rolled_back_to_and_backed_up(plant):
    bundle = toy_bundle(plant.folder / "boxes", "detector")
    for name in "report.html", "seen.json", "checkpoint-0.ckpt":
        (bundle.path / name).write_text("no part of the net")
    named = "name = 'boxes'\n[models]\ndetector = 'boxes'\n"
    plant.edit(named)
    plant.start()  # copies it in
    uploaded = plant.api.post("/bundles?name=again", content=upload_of(bundle)).json()
    assert (uploaded["task"], uploaded["version"]) == ("detector", bundle.version)
    shutil.rmtree(bundle.path)

    plant.run(text("mesh"))
    assert plant.api.post("/recipes/rollback").json()["bundles"] == {"detector": bundle.version}
    shelved = plant.line.recipe.models.detector
    assert {path.name for path in shelved.iterdir()} == {GRAPH, GRAPH_FP16, MANIFEST}
    station = Station(source={"kind": "simulator"})
    assert (
        backup.take(plant.folder / "data", plant.folder / "a.zip", {}, station.storage).damaged_bundles == ()
    )
    with zipfile.ZipFile(plant.folder / "a.zip") as archive:
        assert f"bundles/{bundle.version}/{GRAPH}" in archive.namelist()
    assert "name it as models.detector" in plant.api.post("/recipes", content=text("b", "again")).text


def test_a_generator_is_not_shelved(plant):
    answer = plant.api.post("/bundles", content=upload_of(toy_bundle(plant.folder / "gan", "generator")))
    assert (answer.status_code, "a generator inspects nothing" in answer.text) == (422, True)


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
