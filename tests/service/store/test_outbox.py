import shutil
from contextlib import closing

import pytest
from sqlalchemy import func, select, update

from service.lifetimes import on_record
from service.records import RollDetails
from service.settings.storage import Storage
from service.store import Store, backup, catalogue, outbox, reviews
from service.store.edits.split import split
from service.store.restore import restore
from tests.service.entries import defect, entry, evidence, stretch

KINDS = ("defect", "review", "alarm", "roll", "report", "action")


def write(store, step, *arguments, **options):
    with store.database.write() as connection:
        return step(connection, *arguments, **options)


def unread(store, name="a", kinds=KINDS):
    with store.database.read() as connection:
        return outbox.read(connection, kinds, outbox.cursor_of(connection, name), 1000)


def told(store, *reader):
    return [(change.kind, change.key) for change in unread(store, *reader)]


def catch_up(store, name="a", kinds=KINDS):
    write(store, outbox.advance, name, unread(store, name, kinds)[-1].sequence)


def size(store):
    return write(store, lambda connection: connection.scalar(select(func.count()).select_from(outbox.outbox)))


@pytest.fixture
def linked(data):
    write(data, outbox.enrol, "a", KINDS)
    catch_up(data)
    return data


def test_with_no_reader_nothing_is_entered(linked):
    linked.commit(entry(1, [defect(1)]), {})
    assert write(linked, outbox.dismiss, "a") == 1
    linked.commit(entry(1, [defect(2)]), {})
    assert size(linked) == 0
    with linked.database.read() as connection:
        triggers = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%outbox%'"
        assert not connection.exec_driver_sql(triggers).all()


def test_an_entry_commits_with_its_change_or_not_at_all(linked):
    assert linked.accepts(entry(1, [defect(1)]))
    assert told(linked) == []
    linked.commit(entry(1, [defect(1)], [stretch(1)]), {})
    assert told(linked) == [("defect", "d1")]


def test_a_growing_defect_keeps_one_entry_which_moves_to_the_end(linked):
    linked.commit(entry(1, [defect(1), defect(2)]), {})
    first = unread(linked)[0]
    for end_mm in range(120, 140):
        linked.commit(entry(1, [defect(1, along_mm=(100, end_mm))]), {})
    assert (told(linked), size(linked)) == ([("defect", "d2"), ("defect", "d1")], 2)
    last = unread(linked)[-1]
    assert (last.new, last.id != first.id, last.sequence > first.sequence) == (True, True, True)
    catch_up(linked)
    linked.commit(entry(1, [defect(1, along_mm=(100, 139)), defect(2, merged_into="d1")]), {})
    assert [(change.key, change.new) for change in unread(linked)] == [("d2", False)]


def test_reviews_and_edits_are_entered_and_a_removed_picture_is_not(linked):
    picture = linked.pictures.save(1, evidence())
    linked.commit(entry(1, [defect(0), defect(2)], map(stretch, range(3))), {"d0": picture})
    catch_up(linked)
    write(linked, catalogue.retire, [picture])
    assert told(linked) == []
    for _ in range(2):
        write(linked, reviews.add, ["d0"], "confirm")
    assert told(linked) == [("review", "1"), ("review", "2"), ("defect", "d0")]
    catch_up(linked)
    split(linked, 1, 150, RollDetails(), "qa")
    assert told(linked)[:3] == [("roll", "2"), ("defect", "d2"), ("roll", "1")]
    assert {kind for kind, _ in told(linked)[3:]} == {"action"}


def test_an_entry_stays_until_all_who_want_it_have_passed(linked):
    write(linked, outbox.enrol, "b", ["defect"])
    linked.commit(entry(1, [defect(1)]), {})
    linked.open_roll(RollDetails())
    catch_up(linked)
    assert (told(linked), told(linked, "b", ["defect"]), size(linked)) == ([], [("defect", "d1")], 1)
    catch_up(linked, "b", ["defect"])
    assert size(linked) == 0


@pytest.mark.parametrize("history", [False, True])
def test_a_new_reader_begins_with_the_open_roll_or_the_history(data, history):
    data.commit(entry(1, [defect(1)]), {})
    data.commit(entry(data.open_roll(RollDetails()), [defect(2)]), {})
    write(data, outbox.enrol, "a", ["defect", "roll"], history=history)
    everything = [("defect", "d1"), ("defect", "d2"), ("roll", "1"), ("roll", "2")]
    assert told(data) == (everything if history else everything[1::2])
    catch_up(data)
    write(data, outbox.enrol, "a", ["defect", "roll"], history=history)
    assert told(data) == []


def test_a_restore_keeps_the_identity_and_repeats_no_id_or_sequence(linked, tmp_path):
    linked.commit(entry(1, [defect(1)]), {})
    backup.take(linked.data_dir, tmp_path / "backup.zip", {}, Storage(min_free_gb=0))
    ahead = update(outbox.identity).values(
        sequence=2 * outbox.identity.c.sequence
    )  # as a wrong clock leaves it
    write(linked, lambda connection: connection.execute(ahead))
    linked.commit(entry(1, [defect(2)]), {})
    (kept, lost), station_id = unread(linked), write(linked, outbox.station_id)
    restore(tmp_path / "backup.zip", shutil.copytree(linked.data_dir, tmp_path / "copy"))
    with closing(Store(tmp_path / "copy")) as restored, closing(Store(tmp_path / "other")) as other:
        restored.commit(entry(1, [defect(2)]), {})
        again, notice, later = unread(restored)
        assert (again, notice.kind) == (kept, "action")
        assert (later.id != lost.id, later.sequence > lost.sequence) == (True, True)
        assert write(restored, outbox.station_id) == station_id != write(other, outbox.station_id)


def test_a_restore_to_before_the_link_is_told_and_an_old_one_is_not(data, tmp_path):
    backup.take(data.data_dir, tmp_path / "backup.zip", {}, Storage(min_free_gb=0))
    restore(tmp_path / "backup.zip", tmp_path / "copy")
    for notices in (1, 0):
        with closing(Store(tmp_path / "copy")) as restored, on_record(restored):
            write(restored, outbox.enrol, "a", ["action"])
            assert write(restored, outbox.dismiss, "a") == notices
