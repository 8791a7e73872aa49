import math
import random
from bisect import bisect_right
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func, insert, select, text, update

from service.records import RollDetails
from service.store import defects, listing, matching, measurements, rolls, statistics, tables
from service.store.patience import TooWide, limited
from service.store.rollups import plan, triggers
from service.store.rollups.defects import DEFECTS
from service.store.rollups.stretches import STRETCHES
from tests.service.entries import defect, entry
from tests.service.store.rollups import mixed

pytestmark = pytest.mark.both_databases


@pytest.fixture
def store(tmp_path, open_store):
    with closing(open_store(tmp_path)) as store:
        store.open_roll(RollDetails())
        yield store


def summed(pairs):
    found = Counter()
    for key, value in pairs:
        found[key] += value
    return +found


def check_statistics(connection, found, tiles, filters, chance):
    counted = [row for row in found if "review" in filters or row["review_state"] != "reject"]
    seen = [(row, area / 1e6) for row in tiles if (area := mixed.area_mm2(row, filters))]
    classes = Counter(row["review_label"] or row["label"] for row in counted)
    assert dict(statistics.by_class(connection, filters)) == classes

    survey, edges = statistics.Survey(connection, filters), [mixed.when(chance) for _ in range(9)]
    edges = sorted({edge.replace(second=0, microsecond=0) for edge in edges})
    counts, areas = survey.by_time(edges)
    assert counts == Counter(bisect_right(edges, row["first_seen"]) for row in counted)
    assert +Counter(areas) == pytest.approx(
        summed((bisect_right(edges, row["started"]), m2) for row, m2 in seen)
    )
    counts, areas = survey.by_roll()
    assert counts == Counter(row["roll_id"] for row in counted)
    assert +Counter(areas) == pytest.approx(summed((row["roll_id"], m2) for row, m2 in seen))
    strips_m2 = sum(length * (right - left) for length, left, right in survey.strips()[1]) / 1e6
    assert strips_m2 == pytest.approx(sum(m2 for _, m2 in seen))

    lane_mm = chance.choice([10, 50, 7])
    firsts = [math.floor(row["across_from_mm"] / lane_mm) for row in counted]
    lasts = [math.ceil(row["across_to_mm"] / lane_mm) - 1 for row in counted]
    assert survey.by_lanes(lane_mm) == (Counter(firsts), Counter(map(max, firsts, lasts)))
    if not filters.keys() & {"across_from_mm", "across_to_mm"}:
        times = [*(row["first_seen"] for row in counted), *(row["started"] for row, _ in seen)]
        assert survey.period() == ((min(times), max(times)) if times else None)


def check_list(connection, found, filters, newest_first):
    listed, after = [], None
    while rows := defects.page(connection, filters, after, 150, newest_first=newest_first):
        listed += [(row["first_seen"], row["id"]) for row in rows]
        after = listed[-1]
    assert listed == sorted(((row["first_seen"], row["id"]) for row in found), reverse=newest_first)


def test_sums_and_lists_equal_a_plain_scan_through_every_change(store, monkeypatch):
    chance = random.Random(7)
    mixed.fill(store, chance)
    monkeypatch.setattr(plan, "FEW_RECORDS", 300)
    monkeypatch.setattr(listing, "STRIDE", 60)
    monkeypatch.setattr(matching, "FEW", 40)
    with store.database.read() as connection:
        for table in (DEFECTS.sums, DEFECTS.changes, STRETCHES.sums, STRETCHES.changes):
            assert connection.scalar(select(func.count()).select_from(table))
        stored, tiles = (mixed.rows(connection, table) for table in (tables.defects, tables.stretches))
        for number in range(30):
            filters = mixed.any_filters(chance)
            found = [row for row in stored if mixed.matches(row, filters)]
            check_statistics(connection, found, tiles, filters, chance)
            check_list(connection, found, filters, number % 2 == 0)


def test_a_long_charts_sums_equal_its_stretches(store):
    chance = random.Random(9)
    mixed.fill(store, chance)
    with store.database.read() as connection:
        tiles = [row for row in mixed.rows(connection, tables.stretches) if not row["reason"]]
        for _ in range(12):
            filters = mixed.any_filters(chance)
            whole = [row for row in tiles if row["along_to_mm"] - row["along_from_mm"] > 99]
            whole = [row for row in whole if mixed.area_mm2(row, filters)]
            for product in measurements.products(connection, filters, 0)[0]:
                own = [row for row in whole if row["recipe"] == product["recipe"]]
                assert (product["stretches"], product["since"]) == (len(own), min(r["started"] for r in own))
                of_product = filters | {"recipe_version": product["recipe_version"], "calibrated": True}
                count, warp_mm, *_ = measurements.sums(connection, of_product, [])[0]
                assert (count, warp_mm) == pytest.approx((len(own), sum(r["warp_pitch_mm"] for r in own)))


def test_sums_made_afterwards_equal_those_that_were_kept(store):
    chance = random.Random(8)
    mixed.fill(store, chance)
    with store.database.write() as connection:
        triggers.remove(connection)
        triggers.install(connection)
        stored, tiles = (mixed.rows(connection, table) for table in (tables.defects, tables.stretches))
        for filters in {}, {"station_id": "south", "label": "hole"}, {"min_size_mm": 10}:
            found = [row for row in stored if mixed.matches(row, filters)]
            check_statistics(connection, found, tiles, filters, chance)


def test_writers_side_by_side_lose_no_count(store):
    store.commit(entry(1, [defect(0)]), {})
    with store.database.read() as connection:
        model = dict(connection.execute(select(tables.defects)).mappings().one())

    def forward(station):
        for batch in range(4):
            ids = [f"{station}-{batch}-{number}" for number in range(100)]
            with store.database.write() as connection:
                rows = [model | {"id": id_, "station_id": station} for id_ in ids]
                connection.execute(insert(tables.defects), rows)
                relabel = update(tables.defects).values(review_state="relabel", review_label="oil")
                connection.execute(relabel.where(tables.defects.c.id.in_(ids[:25])))

    with ThreadPoolExecutor(4) as stations:
        list(stations.map(forward, "abcd"))
    with store.database.read() as connection:
        assert dict(statistics.by_class(connection, {})) == {"hole": 1201, "oil": 400}
        assert dict(statistics.by_class(connection, {"station_id": "c"})) == {"hole": 300, "oil": 100}


def test_a_search_that_would_not_end_is_broken_off(store):
    endless = text("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")
    with pytest.raises(TooWide, match="narrow them"), store.database.read() as reader, limited(reader, 0.05):
        reader.execute(endless)
    with store.database.read() as connection:
        assert rolls.find(connection, 1)
