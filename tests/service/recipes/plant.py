"""Recipes on a real database, behind the API. The line is a stand-in."""

import sqlite3
from contextlib import ExitStack, closing

from fastapi.testclient import TestClient

from service.api import create_app
from service.recipes import Recipes
from service.station import load_station
from service.status import Status
from tests.bundle_zips import upload_of
from tests.databases import quick_store
from tests.toy_nets import toy_bundle
from tests.waiting import until

MESH = "[mesh]\ncount = 10\nwire_mm = 0.5\n"


def text(name, segmenter=None):
    return f'name = "{name}"\n{MESH}' + (f"[models]\nsegmenter = '{segmenter}'\n" if segmenter else "")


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
