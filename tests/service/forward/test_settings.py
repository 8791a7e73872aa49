import pytest

from models.toml_file import ConfigError
from service.settings.forward import Forward
from service.station import load_station

URL = 'url = "postgresql://line3@plant.example/wiresight"'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"[forward]\n{URL}", "forward.name"),
        (f'[forward]\n{URL}\nname = "a/b"', '"line-3"'),
        ('[forward]\nname = "a"\nurl = "postgresql://u:hunter2@h/d"', "takes no password"),
        ('forward = "postgresql://u:hunter2@h/d"', r"write \[forward\]"),
    ],
)
def test_a_bad_section_says_what_to_write_and_quotes_no_password(tmp_path, text, words):
    (tmp_path / "station.toml").write_text(f'{text}\n[source]\nkind = "simulator"')
    with pytest.raises(ConfigError, match=words) as caught:
        load_station(tmp_path / "station.toml")
    assert "hunter2" not in str(caught.value)


def test_a_name_is_the_same_however_its_accents_are_stored():
    assert Forward(url="postgresql://a@h/d", name="Sa\u0308le 2").name == "S\u00e4le 2"
