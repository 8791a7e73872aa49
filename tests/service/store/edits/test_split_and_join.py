from contextlib import closing
from dataclasses import replace

import pytest

from service.settings.storage import Storage
from service.store import Store, alarms, backup, catalogue, restore, reviews, rolls
from service.store.alarms import AlarmRecord
from service.store.edits import EditUntimely, edit
from service.store.files import StoreError
from service.store.recorder import Recorder
from service.store.tables import defects
from tests.service.entries import START, defect, entry
from tests.service.store.edits.mill import hole, missing_warp

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize("crash", [False, True])
def test_a_running_defect_is_in_both_parts_and_grows_on_in_the_open_one(mill, crash):
    one = mill(missing_warp(200, 1500), hole(900)).run(1000).commit()
    (whole, _) = one.rows(defects, 1)
    with one.store.database.write() as connection:
        reviews.add(connection, [whole.id], "relabel", label="dense_warp")
    assert one.split(1, 650) == 2
    closed = one.rolls()[0]
    if crash:
        one.crash()
    one.run(1600).commit().check()
    assert (one.found(1), one.found(2)) == ([(200, 650, False)], [(0, 850, False), (250, 260, False)])
    assert one.rolls()[0] == closed
    (first,), (second, _) = one.rows(defects, 1), one.rows(defects, 2)
    assert (first.id, second.cut_from, second.review_label) == (whole.id, whole.id, "dense_warp")
    assert first.picture != second.picture
    assert one.store.pictures.read(second.picture, "jpg")


def test_a_defect_that_is_joined_again_grows_on_though_the_line_knows_only_its_later_part(mill):
    one = mill(missing_warp(200, 1500)).run(1000).commit()
    one.split(1, 650)
    one.crash().run(1100).commit().join(1, 2)
    assert one.run(1600).commit().check().found(1) == [(200, 1500, False)]


def test_a_rejected_part_does_not_take_the_other_with_it(mill):
    one = mill(missing_warp(200, 900)).run(1000).commit()
    part_id = one.rows(defects, one.split(1, 650))[0].id
    with one.store.database.write() as connection:
        reviews.add(connection, [part_id], "reject")
    one.join(1, 2)
    assert [row.review_state for row in one.check().rows(defects, 1)] == [None, "reject"]


def test_a_gap_that_stays_with_the_earlier_part_leaves_the_later_exact(mill):
    one = mill(hole(1800), hole(2300)).run(400).lose(1000, 200).run(2000).commit()
    one.split(1, 800)
    one.run(2400).commit().check()
    assert one.found(2) == [(200, 210, False), (700, 710, False)]
    one.join(1, 2)
    assert one.check().found(1) == [(1000, 1010, True), (1500, 1510, True)]


def test_mesh_missed_between_two_rolls_stays_uninspected_when_they_are_joined(mill):
    one = mill(hole(900)).run(400).change_roll()
    with pytest.raises(EditUntimely, match="no mesh yet"):
        one.join(1, 2)
    one.books.lead_in(300, "lost", one.now)
    one.at_mm = 800
    one.run(800).run(1000).commit().join(1, 2)
    one.run(1200).commit().check()
    assert one.coverage(1) == [(None, True, 0, 500), ("lost", True, 500, 800), (None, True, 800, 1300)]
    assert one.found(1) == [(900, 910, False)]
    assert one.run(300).commit().check().coverage(1) == [(None, True, 0, 1300)]


def test_holds_and_alarms_follow_the_mesh(mill):
    one = mill(hole(200), hole(900)).run(1000).commit()
    raised = [AlarmRecord(f"a{at}", "dark", "", "fault", "", 1, at, START) for at in (100.0, 800.0)]
    with one.store.database.write() as connection:
        rolls.change(connection, 1, held=START, held_by="qa")
        alarms.write(connection, raised)
    one.split(1, 500)
    with one.store.database.write() as connection:
        alarms.write(connection, [replace(alarm, cleared=START) for alarm in raised])
        assert not list(catalogue.next_to_go(connection, 10))
        rolls.change(connection, 1, held=None, held_by=None)
        assert {row["roll_id"] for row in catalogue.next_to_go(connection, 10)} == {1}
    assert [[row.along_mm for row in one.rows(alarms.alarms, roll_id)] for roll_id in (1, 2)] == [
        [100],
        [300],
    ]
    one.join(1, 2)
    assert one.rolls()[0]["held_by"] == "qa"
    assert [row.along_mm for row in one.rows(alarms.alarms, 1)] == [100, 800]


@pytest.mark.sqlite_only
def test_a_backup_of_split_rolls_restores_with_all_their_pictures(mill, tmp_path):
    one = mill(missing_warp(200, 900), hole(800)).run(1000).commit()
    one.split(1, 650)
    before = one.rolls()
    backup.take(one.store.data_dir, tmp_path / "b.zip", {}, Storage())
    one.store.close()
    restore.restore(tmp_path / "b.zip", tmp_path / "restored")
    one.store = Store(tmp_path / "restored")
    assert one.check().rolls() == before


def test_an_edit_that_fails_changes_neither_the_books_nor_the_lines_way(mill, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    one = mill(missing_warp(200, 1500)).run(1000).commit()
    monkeypatch.setattr(edit.Edit, "recount", fail)
    with pytest.raises(StoreError):
        one.split(1, 650)
    assert one.run(1600).commit().check().found(1) == [(200, 1500, False)]
    one.store.pictures.sweep()
    assert len(list(one.store.pictures.folder.glob("*/*.png"))) == 1


def test_a_record_that_cannot_be_stored_withdraws_the_pass_where_its_mesh_now_lies(mill):
    one = mill().run(1000).commit()
    one.split(1, 500)
    with closing(Recorder(one.store)) as recorder:
        recorder.submit(entry(1, [defect(7, along_mm=(720.0, 730.0), label=None)]))
    assert ("not_stored", True, 200, 300) in one.check().coverage(2)
    assert one.coverage(1) == [(None, True, 0, 500)]
