import datetime
import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from models.recipe import DEFAULT_RECIPE
from models.toml_file import ConfigError
from service.calibrating import station_file
from service.cli import app
from service.doctor import sources
from service.line import mounting
from service.station import Calibration, load_station

HEAD = '[source]\nkind = "genicam"\nexposure_us = 500\n[position]\nkind = "trigger"\nmm_per_frame = 20\n'
LEFT = '[[cameras]]\nname = "left"\nacross_mm = 0\ncamera = "A"\n'
RIGHT = '[[cameras]]\nname = "右"\nacross_mm = 156\ncamera = "B"\n'
SCALE = "mm_per_px = 0.09\ndate = 2027-01-01\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "station.toml").write_text(text)
        return load_station(tmp_path / "station.toml")[0]

    return load


def test_a_camera_inherits_the_source_and_keeps_its_own_scale_and_offsets(load):
    own = f'exposure_us = 300\nalong_mm = -40\nmesh_moves = "left"\n[cameras.calibration]\n{SCALE}'
    station = load(f'mesh_moves = "down"\n{HEAD}{LEFT}{RIGHT}{own}size_px = [2048, 1088]')
    assert [(view.source.exposure_us, view.mesh_moves) for view in station.views] == [
        (500, "down"),
        (300, "left"),
    ]
    left, right = mounting.mounts(station, DEFAULT_RECIPE)
    assert (left.along_mm, left.mm_per_px, right.along_mm, right.width_mm) == (40, 0.086, 0, 1088 * 0.09)
    assert station.uncalibrated
    assert station.warnings[0].startswith("uncalibrated: left;")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + LEFT, "two or more"),
        (HEAD + LEFT * 17, "17 cameras are more than the 16"),
        (HEAD + LEFT.replace("[[cameras]]", "[cameras]"), "double brackets"),
        ((HEAD + LEFT + RIGHT).replace("[[cameras]]", "[cameras]"), "double brackets"),
        ((HEAD + LEFT + RIGHT).replace("cameras", "camera"), "each with an s"),
        ('[source]\nkind = "folder"\n' + LEFT + RIGHT, "a folder of its own"),
        (HEAD + LEFT + RIGHT + "mm_per_px = 0.09", r"under \[cameras.calibration\]"),
        (LEFT + RIGHT, r"needs \[source\]"),
        (HEAD + LEFT + RIGHT.replace("右", "LEFT"), "two cameras are named left"),
        (HEAD + LEFT + RIGHT.replace("右", "a b"), "number 2: name = 'a b': give up to 32"),
        (HEAD + LEFT + RIGHT.replace('"B"', '"A"'), "left and 右 are one device"),
        (HEAD + LEFT + RIGHT.replace('"B"', "1"), "右 needs camera = "),
        (HEAD + LEFT + RIGHT.replace("156", "0"), "same offsets"),
        (HEAD + LEFT + RIGHT.replace("156", "-5"), "across_mm = -5"),
        (HEAD + LEFT + RIGHT.replace("across", "acros"), "did you mean across_mm"),
        (HEAD + LEFT + RIGHT + "gain = 1", "number 2: unknown key source.gain; did you mean gain_db"),
        (HEAD + LEFT + RIGHT + 'trigger = "free"', "trigger is the same for all"),
        (HEAD.replace("exposure_us = 500", 'trigger = "free"') + LEFT + RIGHT, "only by its pulses"),
        (f"{HEAD}{LEFT}{RIGHT}[calibration]\n{SCALE}", "each camera has its own calibration"),
        (
            f"{HEAD}{LEFT}{RIGHT}[cameras.calibration]\n{SCALE.replace('0.09', '0.9')}",
            "camera 右: a 2.54 mm pitch",
        ),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(load, text, words):
    with pytest.raises(ConfigError, match=words):
        load(text)


@pytest.mark.parametrize(
    ("across_mm", "outcome", "words"),
    [
        (156, "ok", "overlap by 20.1 mm"),
        (172, "warn", "share 7.6 mm"),
        (0.156, "warn", "in millimetres"),
        (180, "fail", "from 176.1 to 180.0 mm unseen"),
    ],
)
def test_the_doctor_says_how_the_views_meet(load, across_mm, outcome, words):
    tables = "".join(f'[[cameras]]\nname = "c{mm}"\nacross_mm = {mm}\n' for mm in (across_mm, 0))
    station = load(f'[source]\nkind = "simulator"\n{tables}')
    (check,) = sources.examine(station, DEFAULT_RECIPE, 0.4, None, False, [])
    assert (check.name, check.outcome) == ("views", outcome)
    assert words in check.found


def test_the_doctor_finds_folders_that_cannot_be_in_step(load, tmp_path):
    for path in (tmp_path / "0/a.png", tmp_path / "0/b.png", tmp_path / "1/a.png"):
        path.parent.mkdir(exist_ok=True)
        Image.new("L", (200, 8)).save(path)
    tables = "".join(f'[[cameras]]\nname = "c{n}"\nacross_mm = {8 * n}\npath = "{n}"\n' for n in (0, 1))
    checks = sources.examine(
        load(f'[source]\nkind = "folder"\n{tables}'), DEFAULT_RECIPE, 0.4, None, False, []
    )
    assert [check.found[:30] for check in checks if check.outcome != "ok"] == [
        "the folders hold 1 to 2 images"
    ]


@pytest.mark.parametrize("lane", [0, 1])
def test_a_calibration_goes_into_its_cameras_table_and_leaves_the_comments(load, tmp_path, lane):
    name = load(f"{HEAD}{LEFT}\n# The drive side\n{RIGHT}\n# For the office\n[api]\nport = 1\n").names[lane]
    for mm_per_px in (0.08, 0.09):
        calibration = Calibration(mm_per_px=mm_per_px, date=datetime.date(2027, 1, 1))
        station_file.write(tmp_path / "station.toml", calibration, name)
        text = (tmp_path / "station.toml").read_text()
        assert [view.mm_per_px for view in load(text).views] == [
            mm_per_px if n == lane else None for n in (0, 1)
        ]
    assert "# The drive side\n[[cameras]]" in text
    assert "# For the office\n[api]" in text


def test_calibrate_needs_the_cameras_name_and_measures_that_one(load, tmp_path):
    tables = "".join(f'[[cameras]]\nname = "c{mm}"\nacross_mm = {mm}\n' for mm in (0, 60))
    load(f'[source]\nkind = "simulator"\nsize_px = [800, 600]\n{tables}')
    arguments = ["calibrate", "--mesh-count", "10", "--json", "--config", str(tmp_path / "station.toml")]
    assert "give --camera, one of c0, c60" in CliRunner().invoke(app, arguments).output
    assert json.loads(CliRunner().invoke(app, [*arguments, "--camera", "c60"]).stdout)["written"]
    views = load_station(tmp_path / "station.toml")[0].views
    assert [view.mm_per_px for view in views] == [None, pytest.approx(0.086, rel=0.01)]
