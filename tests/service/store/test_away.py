"""The database's files are moved, replaced or deleted under an open store."""

import shutil
from contextlib import closing

import pytest

from service.data_dir import own
from service.errors import ServiceError
from service.store import Store, StoreError
from service.store.recorder import Recorder
from tests.service.entries import defect, entry, evidence
from tests.service.store.stock import PATIENCE_S, add_defects, audited, pictured
from tests.waiting import until

FILES = ("wiresight.db", "wiresight.db-wal", "wiresight.db-shm")


@pytest.fixture
def recorder(data, quick):
    add_defects(data, 1, [0])
    with closing(Recorder(data)) as recorder:
        yield recorder


def stored(folder):
    with closing(Store(folder)) as store:
        return [record.id for record in store.resume().defects]


@pytest.mark.parametrize("name", ["data", "data/wiresight.db"])
def test_what_is_moved_is_missed_even_when_idle_and_is_not_made_anew(data, recorder, tmp_path, name):
    (tmp_path / name).rename(tmp_path / "away")
    assert "put it back" in until(lambda: recorder.status().error)
    recorder.submit(entry(1, [defect(1, evidence=evidence())]))
    assert not recorder.flush(0.5)
    assert not (tmp_path / name).exists()
    (tmp_path / "away").rename(tmp_path / name)
    assert recorder.flush(PATIENCE_S)
    assert (pictured(data), recorder.status().error) == ([0, 1], None)


@pytest.mark.parametrize("names", [FILES, *([name] for name in FILES)], ids=" ".join)
def test_deleted_files_are_written_back(data, recorder, names):
    for name in names:
        (data.data_dir / name).unlink()
    recorder.submit(entry(1, [defect(1, evidence=evidence())]))
    assert recorder.close(PATIENCE_S)
    assert (pictured(data), len(audited(data, "database.write_back"))) == ([0, 1], 1)
    data.close()
    assert stored(data.data_dir) == ["d0", "d1"]


def test_a_deleted_folder_is_made_again_and_locked(data, recorder):
    shutil.rmtree(data.data_dir)
    recorder.submit(entry(1, [defect(1, evidence=evidence())]))
    assert recorder.flush(PATIENCE_S)
    with pytest.raises(ServiceError, match="another Wiresight"), own(data.data_dir):
        pass
    assert stored(data.data_dir) == ["d0", "d1"]


def test_another_file_in_its_place_is_never_touched(data, recorder, tmp_path):
    (tmp_path / "other").write_text("someone's")
    (tmp_path / "other").replace(data.database.path)
    recorder.submit(entry(1, [defect(1)]))
    assert "taken its place" in until(lambda: recorder.status().error)
    assert not recorder.close(0.5)
    recorder.close = lambda: None
    assert data.database.path.read_text() == "someone's"


def test_a_start_does_not_discard_the_log_of_a_database_that_is_away(data, tmp_path):
    add_defects(data, 1, [0])
    data.database.path.rename(tmp_path / "away")
    data.close()
    with pytest.raises(StoreError, match="Put the database back"):
        Store(data.data_dir)
    (tmp_path / "away").rename(data.database.path)
    assert stored(data.data_dir) == ["d0"]


def test_a_recorder_that_outlives_its_store_writes_nothing_back(data):
    data.close()
    before = sorted(data.data_dir.iterdir())
    data.write_back()
    assert sorted(data.data_dir.iterdir()) == before
    data.database.path.unlink()
    data.write_back()
    assert not data.database.path.exists()
