"""Random records through every kind of change, and what the filters say of them, worked out in Python."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import delete, select, update

from service import plant_time
from service.records import Lane, RollDetails, Setup
from service.store import reviews, tables
from service.store.edits.split import split
from tests.service.entries import START, defect, entry, stretch

ZONE, SHIFTS = ZoneInfo("America/St_Johns"), {"day": time(6), "night": time(22, 7)}
LABELS, RECIPES = ("hole", "anomaly", "dense_warp"), ("a", "b")
REVIEWS = {"confirm": "confirmed", "reject": "rejected", "relabel": "relabelled"}
PER_ROLL = 120


def when(chance):
    """Often on a quarter of an hour, or a hair before one."""
    quarters = chance.randrange(96 * chance.choice([2, 40, 600]))
    return START + timedelta(seconds=900 * quarters + chance.choice([0, -1e-6, chance.uniform(0, 900)]))


def fill(store, chance):
    def found(number, **changes):
        left, along = (
            chance.choice([10 * chance.randrange(30), chance.uniform(-5, 300)]),
            number % PER_ROLL * 100,
        )
        sizes = [chance.choice([0, 5, 10, 20, chance.expovariate(0.1)]) for _ in range(2)]
        place = {"along_mm": (along, along + sizes[0]), "across_mm": (left, left + sizes[1])}
        kind = {"label": chance.choice(LABELS), "recipe": chance.choice(RECIPES)}
        return defect(
            number, **place, **kind, first_seen=when(chance), needs_review=number % 4 == 0, **changes
        )

    def tile(number):
        recipe, along, kind = chance.choice(RECIPES), number % PER_ROLL * 100.0, chance.randrange(6)
        given = {"along_mm": (along, along + chance.choice([100, 100, 33.3])), "started": when(chance)}
        given["setup"] = Setup(recipe, recipe + "1", "m1", 0.086, True)
        if kind == 0:
            seen = [(0.0, 110.0), (100.0, 210.0), (200.0, 300.5)]
            lanes = tuple(Lane("c", span, chance.choice([None, "dark"])) for span in seen)
            return stretch(number, "dark", lanes=lanes, **given)
        if kind == 1:
            return stretch(number, "dark", **given)
        return stretch(number, across_mm=chance.choice([(0.0, 300.0), (12.25, 280.0)]), **given)

    for roll in range(4):
        roll_id = store.open_roll(RollDetails(lot=f"L{roll % 3}", order=f"O{roll // 2}"))
        numbers = range(roll * PER_ROLL, (roll + 1) * PER_ROLL)
        store.commit(entry(roll_id, map(found, numbers), map(tile, numbers)), {})
        ids = [f"d{number}" for number in numbers]
        with store.database.write() as connection:
            for decision in REVIEWS:
                label = "hole" if decision == "relabel" else None
                reviews.add(connection, chance.sample(ids, 15), decision, label=label)
        again, merged = chance.sample(numbers[9:], 30), [found(n, merged_into=ids[0]) for n in numbers[1:9]]
        store.commit(entry(roll_id, [*map(found, again), *merged], map(tile, again[5:])), {}, [(150, 250)])
    split(store, 3, 6010.0, RollDetails(lot="L0"), "test")
    with store.database.write() as connection:
        for table in (tables.defects, tables.stretches):
            connection.execute(update(table).values(station_id="north").where(table.c.roll_id < 4))
            connection.execute(update(table).values(station_id="south").where(table.c.roll_id > 4))
            connection.execute(update(table).values(recipe="b").where(table.c.id.like("_10_")))
        connection.execute(update(tables.stretches).values(recipe_version=tables.stretches.c.recipe + "1"))
        connection.execute(delete(tables.stretches).where(tables.stretches.c.id.like("s2_0")))


def any_filters(chance):
    since, until = sorted([when(chance), when(chance)])
    size_mm, shift = chance.choice([5, 10, 20, 7.5]), chance.choice(list(SHIFTS))
    choices = [
        *({"since": since}, {"until": until}, {"since": since, "until": until}),
        {"shift": plant_time.shift_hours(shift, ZONE, SHIFTS, range(2026, 2030))},
        {"station_id": chance.choice(["north", "south"])},
        *({"roll_id": chance.randrange(2, 7)}, {"lot": "L0"}, {"order": "O1"}),
        *({name: chance.choice(LABELS)} for name in ("label", "final_class")),
        {"recipe": chance.choice(RECIPES)},
        {"review": chance.choice([*REVIEWS.values(), "unreviewed", "disputed"])},
        *({"min_size_mm": size_mm}, {"max_size_mm": size_mm}),
        chance.choice([{"across_from_mm": 205.0}, {"across_to_mm": 50.0}, {"along_from_mm": 9050.0}]),
    ]
    return {name: value for one in chance.sample(choices, chance.randrange(4)) for name, value in one.items()}


def rows(connection, table):
    query = select(table, *tables.rolls.c["lot", "order"]).join(tables.rolls)
    return [dict(row) for row in connection.execute(query).mappings()]


def _alike(row, at: datetime, filters):
    names = filters.keys() & {"station_id", "roll_id", "lot", "order", "recipe"}
    if "shift" in filters:
        start = SHIFTS[plant_time.shift_at(at, ZONE, SHIFTS)]
        if 60 * start.hour + start.minute != filters["shift"].start_min:
            return False
    in_time = filters.get("since", at) <= at and ("until" not in filters or at < filters["until"])
    return in_time and all(row[name] == filters[name] for name in names)


def matches(row, filters):
    size_mm = max(row["along_to_mm"] - row["along_from_mm"], row["across_to_mm"] - row["across_from_mm"])
    states = {REVIEWS[row["review_state"]]} if row["review_state"] else {"unreviewed"}
    states |= {"disputed"} if row["needs_review"] and not row["review_state"] else set()
    return (
        not row["merged_into"]
        and _alike(row, row["first_seen"], filters)
        and filters.get("label") in (None, row["label"])
        and filters.get("final_class") in (None, row["review_label"] or row["label"])
        and filters.get("review") in (None, *states)
        and filters.get("min_size_mm", 0) <= round(size_mm, 4) <= filters.get("max_size_mm", 1e9)
        and row["across_to_mm"] >= filters.get("across_from_mm", -1e9)
        and row["across_from_mm"] <= filters.get("across_to_mm", 1e9)
        and row["along_to_mm"] >= filters.get("along_from_mm", -1e9)
    )


def area_mm2(row, filters):
    if not _alike(row, row["started"], filters):
        return 0
    length_mm = max(0, row["along_to_mm"] - max(row["along_from_mm"], filters.get("along_from_mm", -1e9)))
    spans = [lane["across_mm"] for lane in row["lanes"] or () if not lane["reason"] and row["seen_mm"]]
    spans = spans if row["reason"] else [(row["across_from_mm"], row["across_to_mm"])]
    width_mm, reached_mm = 0, filters.get("across_from_mm", -1e9)
    for left_mm, right_mm in spans:
        width_mm += max(0, min(right_mm, filters.get("across_to_mm", 1e9)) - max(left_mm, reached_mm))
        reached_mm = max(reached_mm, right_mm)
    return length_mm * width_mm
