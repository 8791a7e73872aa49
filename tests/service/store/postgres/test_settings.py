import pytest
from pydantic import model_validator

from models.toml_file import ConfigError, Section, check_values
from service.settings.database import Address, DatabaseSettings, refuse_misshapen
from service.settings.pictures import PictureKeeping


class File(Section):
    database: DatabaseSettings

    @model_validator(mode="before")
    @classmethod
    def _check(cls, values):
        refuse_misshapen(values, "database")
        return values


@pytest.mark.parametrize(
    ("url", "address", "encrypted"),
    [
        ("postgresql://u@127.0.0.1/d", ("u", "127.0.0.1", 5432, "d"), False),
        (" postgres://u@[::1]:6/d ", ("u", "::1", 6, "d"), False),
        ("postgresql://u@/d?host=/run/postgresql", ("u", "/run/postgresql", 5432, "d"), False),
        ("postgresql://u%40x@DB.plant.example/线", ("u@x", "db.plant.example", 5432, "线"), True),
    ],
)
def test_tls_is_on_wherever_the_server_is_another_machine(url, address, encrypted):
    settings = DatabaseSettings(url=url)
    assert (settings.address, settings.encrypted, settings.warnings) == (Address(*address), encrypted, [])
    assert bool(DatabaseSettings(url=url, tls=False).warnings) == encrypted


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"url": "postgresql://u:hunter2@h/d"}, "takes no password"),
        ({"url": "postgresql://u:hunter2/#?@@h/d"}, "takes no password"),
        ({"url": ["postgresql://u:hunter2@h/d"]}, "takes no password"),
        ({"url": "postgresql://u@h/d?password=hunter2"}, "takes no password"),
        ({"url": "host=h password=hunter2"}, "takes no password"),
        ({"url": "postgresql://u@h/d", "password": "hunter2"}, "takes no password"),
        ({"url": "postgresql://u:hunter2/d"}, "no fit host or port"),
        ({"url": "u:hunter2@h/d"}, "no fit host or port"),
        ({"url": "postgresql://u@h/d?sslmode=hunter2"}, "TLS has the keys"),
        ({"url": "postgresql://u@127.0.0.1/d?host=/elsewhere"}, "takes no options"),
        ({"url": "postgresql://h/d"}, "not whole"),
        ({"url": "mysql://u@h/d"}, "not whole"),
        ({"url": "postgresql://u@h/d%00"}, "not whole"),
        ({"url": "postgresql://u@h/d", "tls": False, "tls_ca": "ca.pem"}, "remove one or the other"),
        ("postgresql://u:hunter2@h/d", r"write \[database\]"),
        ([{"url": "postgresql://u:hunter2@h/d"}], r"write \[database\]"),
        ({}, "database.url is missing"),
    ],
)
def test_a_wrong_section_is_explained_and_never_quoted(section, cause):
    with pytest.raises(ConfigError, match=cause) as error:
        check_values({"database": section}, File, "plant.toml")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("others", [{}, {"keep_pictures_days": 31}])
def test_reviewed_pictures_cannot_be_set_to_go_first(others):
    with pytest.raises(ConfigError, match="go last"):
        check_values({"keep_reviewed_days": 30} | others, PictureKeeping, "plant.toml")
