"""A candidate that inspects less of the width than the baseline."""

import cv2

from models.teaching.lesson import teach
from service.launch import launch
from tests import materials
from tests.service.replaying.conftest import POSITION, SOURCE, Plant
from tests.service.replaying.test_replay import sql
from tests.service.running import finished, station, write_frames


def test_a_defect_beside_the_candidates_width_is_missed(tmp_path):
    pictures = [materials.picture("plain_fabric", seed, (320, 192)) for seed in range(9)]
    toml = teach([(str(seed), pictures[seed]) for seed in range(6)], "cloth", 0.086, 0.01).toml
    (tmp_path / "recipe.toml").write_text(toml)
    (tmp_path / "narrow.toml").write_text(toml.replace("across_pct = [0.0,", "across_pct = [30.0,"))
    for pixels, x in zip(pictures[7:], (40, 200), strict=True):
        cv2.circle(pixels, (x, 96), 5, 20, -1)
    write_frames(tmp_path, pictures[6:])
    with launch(*station(tmp_path, f'recipe = "recipe.toml"\n{SOURCE}{POSITION}')) as service:
        finished(service)
        service.wait_for(lambda _: service.get("/api/v1/rolls/1/references")["items"])
        defects = service.get("/api/v1/defects")["items"]
    ids = {"left" if defect["across_mm"] < 8 else "inside": defect["id"] for defect in defects}
    plant = Plant(tmp_path, ids)
    code, _, found = plant.json("--recipe", tmp_path / "narrow.toml")
    assert (code, found["left"], found["inside"]) == (1, "unreviewed_missed", "unchanged")

    for file in (tmp_path / "data/pictures/1").glob("*.jpg"):
        if not file.with_suffix(".png").exists():
            file.unlink()
    code, _, found = plant.json("--recipe", tmp_path / "narrow.toml")
    assert (code, found["left"]) == (2, "place_unknown")


def test_a_wider_selvedge_brings_a_note(plant):
    wider, same = (
        plant.json("--limit", 1, "--recipe", plant.recipe(more))[1] for more in ("selvedge_mm = 12", "")
    )
    assert ["selvedge" in " ".join(document["notes"]) for document in (wider, same)] == [True, False]


def test_each_picture_is_judged_at_its_own_cameras_scale(plant):
    cameras = "".join(
        f'[[cameras]]\nname = "{name}"\nacross_mm = {at}\npath = "{name}"\n'
        f"[cameras.calibration]\nmm_per_px = {scale}\ndate = 2026-03-01\n"
        for name, at, scale in (("a", 0, 0.12), ("b", 30, 0.086))
    )
    (plant.folder / "station.toml").write_text(f'recipe = "recipe.toml"\n{SOURCE}{POSITION}{cameras}')
    sql(plant, "UPDATE reference_pictures SET camera = 'b'")
    sql(plant, "UPDATE defects SET camera = CASE id WHEN ? THEN 'gone' ELSE 'b' END", plant.ids["gap"])
    found = plant.json("--recipe", plant.recipe("[limits]\nspacing_pct = 40"))[2]
    assert [found[name] for name in ("clean", "real", "gap")] == [
        "unchanged",
        "confirmed_missed",
        "camera_unknown",
    ]
