import importlib
import pkgutil
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import service.store
from service.records import RollDetails
from service.store import Store, StoreError
from service.store.postgres.store import PlantStore
from service.store.tables import metadata
from tests import postgres

FIXTURES = sorted((Path(__file__).parents[2] / "formats").glob("database-*.zip"))


def differences(store):
    for module in pkgutil.walk_packages(service.store.__path__, "service.store."):
        if ".migrations" not in module.name:
            importlib.import_module(module.name)
    with store.database.read() as connection:
        return compare_metadata(MigrationContext.configure(connection), metadata)


@pytest.mark.parametrize("fixture", [None, *FIXTURES], ids=lambda path: path.stem if path else "new")
@pytest.mark.filterwarnings("ignore:.*expression-based index")  # Alembic cannot compare those
def test_migrations_make_the_tables(tmp_path, fixture):
    if fixture:
        shutil.unpack_archive(fixture, tmp_path)
    with closing(Store(tmp_path / "data")) as store:
        assert differences(store) == []


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_migrations_make_the_tables_on_postgresql():
    with postgres.shared().database() as settings, closing(PlantStore(settings)) as store:
        assert differences(store) == []


def test_commits_are_durable_and_keys_are_checked(tmp_path):
    with closing(Store(tmp_path)) as store, store.database.read() as connection:
        names = ("journal_mode", "synchronous", "foreign_keys")
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in names] == ["wal", 2, 1]


def test_any_folder_name_reopens(tmp_path):
    folder = tmp_path / "线 100%?#" / "data"
    with closing(Store(folder)) as store:
        roll_id = store.open_roll(RollDetails())
    with closing(Store(folder)) as store:
        assert store.resume().id == roll_id
    assert (folder / "wiresight.db").is_file()


def test_a_newer_database_is_refused_and_left_alone(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "wiresight.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "wiresight.db").read_bytes()
    with pytest.raises(StoreError, match=r"newer Wiresight.*9999"):
        Store(tmp_path)
    assert (tmp_path / "wiresight.db").read_bytes() == before


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "wiresight.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"wiresight\.db: file is not a database"):
        Store(tmp_path)


def test_a_data_folder_that_is_a_file_is_named(tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(StoreError, match="check data_dir"):
        Store(tmp_path / "data")
