"""Simulated years of a mill, written by the database itself."""

import json
import random
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection, insert

from models.recipe import DEFAULT_RECIPE
from service.lanes import lanes_json
from service.records import Lane
from service.store import tables
from service.store.alarms import alarms

ZONE = "Europe/Berlin"
START, YEARS = datetime(2023, 1, 2, tzinfo=UTC), 4
DEFECTS, STRETCHES, STRETCH_S = 2000, 1000, 15  # of a roll: 100 m at 0.4 m/min
SIDE_BY_SIDE = 4  # of the plant's stations
CUMULATIVE_SHARES = {"anomaly": 0.45, "hole": 0.75, "dense_weft": 0.9, "dense_warp": 0.97}
CUMULATIVE_SHARES["missing_weft"] = 0.9999
PRIME = 2**31 - 1


def write(connection: Connection, defects: int, stations: int) -> None:
    """With no stations, it is one station's own database, with one camera. A plant's lines are 2 m wide."""
    _write_rolls(connection, defects // DEFECTS, stations)
    sql = _Spelling(connection.dialect.name == "sqlite")
    width_mm = 2000 if stations else 176
    for statement in (_defects(sql, width_mm), _stretches(sql, width_mm), _REVIEWS):
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def _write_rolls(connection: Connection, count: int, stations: int) -> None:
    chance, together, rows = random.Random(0), SIDE_BY_SIDE if stations else 1, []
    apart, lasts = timedelta(days=365 * YEARS) / count, timedelta(seconds=STRETCHES * STRETCH_S)
    for number in range(count):
        opened = START + number // together * together * apart + chance.random() * timedelta(hours=2)
        station = f"{number % stations + 1:032x}" if stations else None
        rows.append(
            {"name": f"R-{number + 1}", "lot": f"L-{number // 5}", "order": f"O-{number // 40}"}
            | {"opened": opened, "closed": opened + lasts, "updated": opened + lasts, "turn": number + 1}
            | dict.fromkeys(("position_mm", "length_mm"), 100.0 * STRETCHES)
            | {
                "inspected_mm": 99.0 * STRETCHES,
                "defect_count": DEFECTS,
                "replay_key": _recipe(number, count),
            }
            | {"station_id": station, "station_roll_id": station and number // stations + 1}
        )
    connection.execute(insert(tables.rolls), rows)
    raised = [
        {"id": UUID(int=chance.getrandbits(128)).hex, "roll_id": number, "station_id": row["station_id"]}
        | {"kind": "dark", "subject": "", "severity": "warning", "message": "dark", "times": 1}
        | dict.fromkeys(("raised", "cleared", "acknowledged"), row["opened"])
        for number, row in enumerate(rows, 1)
        for _ in range(20)
    ]
    connection.execute(insert(alarms), raised)
    plant = {"name": None, "line": None, "time_zone": ZONE, "camera_to_cutter_mm": 0}
    for number in range(1, stations + 1):
        known = {"id": f"{number:032x}", "name": f"line-{number}", "heard": START, "waiting": 0}
        connection.execute(insert(tables.stations), known | {"plant": plant, "outfit": {"plant": plant}})


def _recipe(number: int, count: int) -> str:
    """One was tried on a single early roll, and one given up after the first year."""
    if number == 3:
        return "trial"
    others = ("8-mesh" if number < count // YEARS else "12-mesh", "16-mesh", "20-mesh")
    return "10-mesh" if number // 5 % 2 else others[number // 10 % 3]


class _Spelling:
    def __init__(self, sqlite: bool) -> None:
        self.sqlite = sqlite

    def id(self, number: str) -> str:
        return f"printf('%032x', {number})" if self.sqlite else f"lpad(to_hex({number}), 32, '0')"

    def after_opening(self, seconds: str) -> str:
        if self.sqlite:
            return f"strftime('%Y-%m-%d %H:%M:%f000', julianday(opened) + ({seconds}) / 86400.0)"
        return f"opened + ({seconds}) * interval '1 second'"

    def each(self, count: int, *draws: str) -> str:
        """`count` rows for each roll, with a number n and each of the `draws` from 0 to 1."""
        seeds = (f"((id * {count} + i) * {48271 + 1_000_003 * at} % {PRIME})" for at in range(len(draws)))
        drawn = ", ".join(
            f"CAST({seed} * {seed} % {PRIME} * 16807 % {PRIME} AS DOUBLE PRECISION) / {PRIME} AS {name}"
            for seed, name in zip(seeds, draws, strict=True)
        )
        steps = (
            f"WITH RECURSIVE steps(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM steps WHERE i < {count - 1})"
        )
        inner = (
            f"({steps} SELECT i FROM steps) AS steps"
            if self.sqlite
            else f"LATERAL generate_series(0, {count - 1} + 0 * id) AS i"
        )
        # The limit keeps the draws from being worked out again for each use.
        return f"""(
            SELECT id AS roll, opened, station_id, replay_key AS recipe, i, id * {count} + i AS n, {drawn}
            FROM rolls CROSS JOIN {inner} LIMIT {2**40} OFFSET 0
        ) AS drawn"""


def _version(recipe: str) -> str:
    return f"CASE {recipe} WHEN '10-mesh' THEN '{DEFAULT_RECIPE.version}' ELSE {recipe} || '-1' END"


def _defects(sql: _Spelling, width_mm: int) -> str:
    """Classes and sizes are skewed. One in ten is reviewed, and one in fifty merged."""
    whens = (f"WHEN kind < {share} THEN '{label}'" for label, share in CUMULATIVE_SHARES.items())
    label = f"CASE {' '.join(whens)} ELSE 'missing_warp' END"
    along_mm, seen = (
        f"i * {100 * STRETCHES / DEFECTS}",
        sql.after_opening(f"i * {STRETCHES * STRETCH_S / DEFECTS}"),
    )
    length_mm = "CASE WHEN kind < 0.9 THEN 2 + 18 * long * long ELSE 5 / (long + 0.002) END"
    left_mm = f"place * {width_mm - 16}"
    return f"""
        INSERT INTO defects (id, roll_id, station_id, label, gauge_label, net_label, confidence,
            along_from_mm, along_to_mm, across_from_mm, across_to_mm, first_seen, last_seen, needs_review,
            detail, approximate, recipe, recipe_version, model_version, merged_into, review_state,
            review_label)
        SELECT {sql.id("n")}, roll, station_id, {label}, {label}, {label}, 0.9,
            {along_mm}, {along_mm} + {length_mm}, {left_mm}, {left_mm} + 2 + 14 * wide * wide, {seen}, {seen},
            fate > 0.95, 'spacing 3.1 mm', false, recipe, {_version("recipe")}, 'm1',
            CASE WHEN fate BETWEEN 0.5 AND 0.52 AND i > 0 THEN {sql.id("n - i")} END,
            CASE WHEN fate < 0.07 THEN 'confirm' WHEN fate < 0.09 THEN 'reject'
                WHEN fate < 0.1 THEN 'relabel' END,
            CASE WHEN fate >= 0.09 AND fate < 0.1 THEN CASE WHEN fate < 0.0902 THEN 'oil' ELSE 'knot' END END
        FROM {sql.each(DEFECTS, "kind", "long", "wide", "place", "fate")}"""


def _stretches(sql: _Spelling, width_mm: int) -> str:
    """One in a hundred is uninspected; on a wide line, half of those were seen by some cameras."""
    lanes = json.dumps(lanes_json([Lane("left", (0, 1010)), Lane("right", (990, 2000), "dark")]))
    partly = f"fate < {0.005 if width_mm > 176 else 0}"
    stored = f"'{lanes}'" if sql.sqlite else f"CAST('{lanes}' AS JSON)"
    return f"""
        INSERT INTO stretches (id, roll_id, station_id, along_from_mm, along_to_mm, across_from_mm,
            across_to_mm, started, ended, reason, length_known, frames, warp_pitch_mm, weft_pitch_mm,
            warp_aperture_mm, weft_aperture_mm, warp_wire_mm, weft_wire_mm, warp_skew_deg, weft_skew_deg,
            light, apertures, recipe, recipe_version, model_version, mm_per_px, calibrated, lanes, seen_mm)
        SELECT {sql.id("n")}, roll, station_id, i * 100, i * 100 + 100,
            CASE WHEN fate >= 0.01 THEN roll % 3 + edge END,
            CASE WHEN fate >= 0.01 THEN {width_mm} - edge END,
            {sql.after_opening(f"i * {STRETCH_S}")}, {sql.after_opening(f"(i + 1) * {STRETCH_S}")},
            CASE WHEN fate < 0.01 THEN 'dark' END, true, 5, 2.53 + warp / 50, 2.53 + weft / 50,
            2.03 + warp / 50, 2.03 + weft / 50, 0.5, 0.5, 0.1, 0.1, 'front', 2400,
            recipe, {_version("recipe")}, 'm1', 0.086, true,
            CASE WHEN {partly} THEN {stored} END, CASE WHEN {partly} THEN 1010 END
        FROM {sql.each(STRETCHES, "fate", "edge", "warp", "weft")}"""


_REVIEWS = """
    INSERT INTO reviews (defect_id, decision, label, note, reviewer, created)
    SELECT id, review_state, review_label, '', 'qa', last_seen FROM defects WHERE review_state IS NOT NULL"""
