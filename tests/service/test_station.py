import pytest

from models.toml_file import ConfigError
from service.station import load_station

FOLDER = '[source]\nkind = "folder"\npath = "frames"\n'
CAMERA = '[source]\nkind = "genicam"\n'
ENCODER = '[position]\nkind = "trigger"\nmm_per_frame = 20\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "station.toml").write_text(text)
        return load_station(tmp_path / "station.toml")

    return load


def test_a_source_is_enough_and_paths_lie_beside_the_file(load, tmp_path):
    station, recipe = load(FOLDER)
    assert (station.data_dir, station.source.path) == (tmp_path / "data", tmp_path / "frames")
    assert (station.api.host, station.api.port, recipe.name) == ("127.0.0.1", 8000, "10-mesh")
    assert station.warnings == []


def test_a_producer_is_beside_the_file_or_left_to_the_search_path(load, tmp_path):
    (tmp_path / "here.cti").touch()
    found = [
        load(f'{CAMERA}cti = "{cti}"\n{ENCODER}')[0].source.cti for cti in ("here.cti", "a/b.cti", "c.cti")
    ]
    assert found == [str(tmp_path / "here.cti"), str(tmp_path / "a/b.cti"), "c.cti"]


def test_calibration_overrides_the_recipes_scale(load):
    station, recipe = load(CAMERA + ENCODER)
    assert (station.uncalibrated, recipe.mm_per_px) == (True, 0.086)
    station, recipe = load(f"{CAMERA}{ENCODER}[calibration]\nmm_per_px = 0.09\ndate = 2026-03-01")
    assert (station.uncalibrated, recipe.mm_per_px) == (False, 0.09)


def test_counting_frames_that_a_clock_triggers_is_warned_of(load):
    station, _ = load(f'{CAMERA}trigger = "software"\n{ENCODER}')
    assert "no encoder" in station.warnings[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "source is missing"),
        ('[source]\npath = "x"', "source.kind is missing.*folder, genicam, simulator"),
        ('[source]\nkind = "gige"', "source.kind = 'gige' is unknown.*genicam"),
        ("[source]\nkind = [1]", "source.kind = .1. is unknown"),
        ('source = "folder"', r"source.*\[source\]"),
        ('[source]\nkind = "folder"', "source.path is missing"),
        (FOLDER + "fsp = 3", "source.fsp; did you mean fps"),
        (FOLDER + "fps = 0", "source.fps = 0"),
        (FOLDER + "fps = true", "source.fps = True"),
        (FOLDER + 'data_dir = "x"', "data_dir belongs above"),
        (FOLDER + '[position]\nkind = "speed"', "position.m_per_min is missing"),
        (FOLDER + '[position]\nkind = "trigger"', "position.mm_per_frame is missing"),
        (FOLDER + '[position]\nkind = "trigger"\nmm_per_frame = nan', "position.mm_per_frame = nan"),
        (FOLDER + 'fps = 5\n[position]\nkind = "image"', "ambiguous.*source.fps to 9"),
        (FOLDER + "[api]\nport = 70000", "api.port = 70000"),
        ('database = "postgresql://localhost/mesh"\n' + FOLDER, "which `wiresight serve` starts"),
        (FOLDER + "[calibration]\nmm_per_px = 0.09", "calibration.date is missing"),
        (FOLDER + "[calibration]\nmm_per_px = 0.09\ndate = 0", "calibration.date = 0"),
        (FOLDER + "[calibration]\nmm_per_px = 86\ndate = 2026-03-01", "calibration.mm_per_px does not suit"),
        ('provider = "gpu"\n' + FOLDER, "provider = 'gpu'.*cuda"),
        ('recipe = "none.toml"\n' + FOLDER, "none.toml: No such file"),
        ('mesh_moves = "left"\n[source]\nkind = "simulator"', "remove mesh_moves"),
        (CAMERA, r"a camera needs \[position\]"),
    ],
)
def test_a_mistake_names_itself_and_the_fix(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)
