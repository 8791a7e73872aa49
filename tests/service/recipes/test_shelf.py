"""Recipes and bundles on the shelf."""

import shutil
import zipfile

import pytest

from models.bundle import GRAPH, GRAPH_FP16, MANIFEST, load_bundle
from models.recipe import DEFAULT_RECIPE, load_recipe
from models.toml_file import ConfigError
from service.doctor import start
from service.errors import ServiceError
from service.station import Station, load_station
from service.store import backup
from tests.bundle_zips import upload_of
from tests.service.recipes.plant import MESH, text
from tests.toy_nets import toy_bundle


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
