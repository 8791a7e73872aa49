import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import event
from sqlalchemy.exc import IntegrityError

from service.records import RollDetails
from service.store import books, defects, rolls
from tests.databases import stores
from tests.service.entries import START, defect, entry, stretch
from tests.service.store.stock import steps

pytestmark = pytest.mark.both_databases


@pytest.fixture
def store(tmp_path, open_store):
    with closing(open_store(tmp_path)) as store:
        yield store


def test_a_restart_reads_back_what_was_committed(store, tmp_path, open_store):
    assert store.resume() is None
    store.open_roll(RollDetails())
    roll_id = store.open_roll(RollDetails(name="second"))
    found = (defect(0), defect(1, gauge_label=None, approximate=True))
    tiles = (stretch(0), stretch(1, "camera", length_known=False), stretch(2, mesh=None))
    changes = entry(roll_id, [*found, defect(2, merged_into="d1")], tiles[::-1])
    store.commit(replace(changes, position_mm=206.4, approximate=True), {})
    with closing(open_store(tmp_path)) as restarted:
        roll = restarted.resume()
    assert (roll.id, roll.position_mm, roll.approximate) == (roll_id, 206.4, True)
    assert (roll.defects, roll.stretches) == (found, tiles)


def test_an_entry_commits_whole_or_not_at_all(store):
    roll_id = store.open_roll(RollDetails())
    with pytest.raises(IntegrityError):
        store.commit(entry(roll_id, [defect(0)], [stretch(0), stretch(1, frames=None)]), {})
    assert (store.resume().defects, store.resume().stretches) == ((), ())


CHANGES = st.tuples(
    st.dictionaries(st.integers(0, 4), st.booleans()),  # defect: merged
    st.dictionaries(st.integers(0, 4), st.sampled_from(["inspected", "dark", "unknown", "removed"])),
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=st.lists(CHANGES, min_size=1, max_size=6))
def test_running_totals_equal_a_recount(dialect, changes):
    merged, kinds = {}, {}
    with (
        tempfile.TemporaryDirectory() as folder,
        stores(dialect) as open_store,
        closing(open_store(Path(folder))) as store,
    ):
        roll_id = store.open_roll(RollDetails())
        for new_defects, new_kinds in changes:
            merged |= new_defects
            kinds |= new_kinds
            found = [defect(n, merged_into="d9" if gone else None) for n, gone in new_defects.items()]
            tiles = [
                stretch(n, None if kind == "inspected" else kind, length_known=kind != "unknown")
                for n, kind in new_kinds.items()
                if kind != "removed"
            ]
            removed = [f"s{n}" for n, kind in new_kinds.items() if kind == "removed"]
            for _ in range(2):  # a retry may repeat a commit that went through
                store.commit(entry(roll_id, found, tiles, removed), {})
        with store.database.read() as connection:
            roll = rolls.find(connection, roll_id)
    kept = [n for n, kind in kinds.items() if kind != "removed"]
    assert roll["length_mm"] == (100 * (max(kept) + 1 - min(kept)) if kept else 0)
    assert roll["inspected_mm"] == 100 * list(kinds.values()).count("inspected")
    assert roll["unknown_gaps"] == list(kinds.values()).count("unknown")
    assert roll["defect_count"] == list(merged.values()).count(False)


@pytest.mark.parametrize("newest_first", [True, False])
@pytest.mark.parametrize(
    "filters",
    [{}, {"roll_id": 1}, {"label": "hole"}, {"roll_id": 1, "label": "hole", "along_from_mm": 5}],
    ids=str,
)
@pytest.mark.sqlite_only
def test_a_deep_page_seeks_and_never_sorts(store, filters, newest_first):
    statements = []
    with store.database.read() as connection:
        event.listen(connection, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
        defects.page(connection, filters, (START, "d5"), 100, newest_first=newest_first)
        sql, values = statements[0]
        plan = " ".join(row.detail for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values))
    assert "(first_seen,id)" in plan
    assert all(f"{name}=?" in plan for name in filters.keys() & {"roll_id", "label"})
    assert "SCAN" not in plan
    assert "TEMP B-TREE" not in plan


@pytest.mark.sqlite_only
def test_resuming_and_committing_cost_the_same_at_20_km_as_at_200_m(store):
    def costs(first, last):
        numbers = range(first, last)
        tiles = [stretch(n, along_mm=(2000.0 * n, 2000.0 * n + 2000)) for n in numbers]
        found = [defect(n, along_mm=tile.along_mm) for n, tile in zip(numbers, tiles, strict=True)]
        store.commit(replace(entry(1, found, tiles), position_mm=2000.0 * last), {})
        latest = replace(entry(1, found[-1:], tiles[-1:]), position_mm=2000.0 * last)
        with store.database.write() as connection:
            return (
                steps(connection, lambda: books.read_open_roll(connection)),
                steps(connection, lambda: books.write_entry(connection, latest, {}, [tiles[-1].along_mm])),
            )

    store.open_roll(RollDetails())
    for short, long in zip(costs(0, 100), costs(100, 10_000), strict=True):
        assert long < 1.5 * short
    assert len(store.resume().stretches) == 51
