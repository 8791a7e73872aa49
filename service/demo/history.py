"""Runs the script's rolls through the line's own cascade, books and recorder, on a clock of its own."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import numpy as np
import typer

from models.cascade import Cascade
from service.alarms.line import ADVICE
from service.demo.frames import LENGTH_MM, Frames, Shot
from service.demo.people import follow_up
from service.demo.script import RECIPES, ROLLS, WIDTH_MM, PastRoll
from service.errors import ServiceError
from service.recipes.sheets import Sheets
from service.records import RollDetails
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.settings.position import MM_PER_S
from service.station import Station
from service.store import Store, alarms, audit, recipes, rolls
from service.store.recorder import Recorder

FRAME_TIME = timedelta(seconds=LENGTH_MM / (0.4 * MM_PER_S))  # frames lie end to end, at 0.4 m/min
ENTRY_FRAMES = 50
REFERENCE_M = 10  # the line keeps a picture a metre; saving them all would double the wait
STORE_S = 60.0


def write_history(station: Station) -> None:
    """Only into a data folder that has no roll yet."""
    with closing(Store(station.data_dir)) as store, ExitStack() as stack:
        with store.database.read() as connection:
            if rolls.page(connection, None, 1):
                return
        typer.echo(f"Simulating {len(ROLLS)} rolls of history...")
        cascades, rng = dict[str, Cascade](), np.random.default_rng(1)
        for key, text in RECIPES.items():
            recipe, _ = Sheets(station).parse(text.encode(), key)
            with store.database.write() as connection:
                recipes.add(connection, recipes.Sheet(recipe.name, text.encode(), {}), "file", audit.SERVICE)
            if any(roll.recipe == key for roll in ROLLS):
                cascades[key] = stack.enter_context(closing(Cascade(recipe, "cpu")))
        frames = Frames(rng)
        recorder = stack.enter_context(closing(Recorder(store)))
        for roll in ROLLS:
            cascade, kinds = cascades[roll.recipe], _place_flaws(roll, rng)
            roll_id = _book(store, recorder, roll, cascade, list(_shots(roll, kinds, frames, cascade)))
            follow_up(store, station, roll_id, roll, kinds)


def _frames(from_m: float, to_m: float) -> range:
    return range(round(from_m * 1000 / LENGTH_MM), round(to_m * 1000 / LENGTH_MM))


def _place_flaws(roll: PastRoll, rng: np.random.Generator) -> dict[int, str]:
    """Their kinds, by frame."""
    places = [number for number in _frames(1, roll.length_m)[::2] if number not in _frames(*roll.dark_m)]
    kinds = roll.flaws.split()
    return dict(zip(rng.choice(places, len(kinds), replace=False).tolist(), kinds, strict=True))


def _shots(roll: PastRoll, kinds: Mapping[int, str], frames: Frames, cascade: Cascade) -> Iterator[Shot]:
    count, dark = len(_frames(0, roll.length_m)), _frames(*roll.dark_m)
    for number in range(count):
        drift_pct = roll.drift_pct * (number / count) ** 2
        if number in dark:
            yield frames.dark(cascade)
        elif kind := kinds.get(number):
            yield frames.flawed(cascade, drift_pct, kind, roll.lane_mm if kind.endswith("warp") else None)
        else:
            yield frames.good(cascade, drift_pct)


def _book(store: Store, recorder: Recorder, roll: PastRoll, cascade: Cascade, shots: list[Shot]) -> int:
    now = datetime.now(UTC) - timedelta(hours=roll.hours_ago)
    roll_id = store.open_roll(RollDetails(roll.name, roll.order, roll.lot, WIDTH_MM))
    with store.database.write() as connection:  # at once, so that an interrupted demo does not go on with it
        rolls.change(connection, roll_id, opened=now, closed=now + len(shots) * FRAME_TIME)
    books = Books(Bookmark(roll_id, now), cascade.recipe, cascade.model_version, calibrated=True)
    for number, shot in enumerate(shots, 1):
        books.move(LENGTH_MM, now)
        if reason := shot.inspection.reason:
            books.missed(reason, LENGTH_MM, "between_frames", now)
        else:
            books.inspected(shot.inspection, shot.pixels, "between_frames", now)
        now += FRAME_TIME
        if last := number == len(shots):
            books.close()
        if (last or number % ENTRY_FRAMES == 0) and (entry := books.take_entry()):
            kept = tuple(one for one in entry.references if one.metre % REFERENCE_M == 0)
            recorder.submit(replace(entry, references=kept))
    if dark := _frames(*roll.dark_m):
        raised, cleared = (now - (len(shots) - number) * FRAME_TIME for number in (dark.start, dark.stop))
        when = roll_id, dark.start * LENGTH_MM, raised, 1, cleared
        alarm = alarms.AlarmRecord(uuid4().hex, "dark", "", "fault", ADVICE["dark"], *when)
        with store.database.write() as connection:
            alarms.write(connection, [alarm])
    if not recorder.flush(STORE_S):
        raise ServiceError(f"the demo's history cannot be stored: {recorder.status().error}")
    return roll_id
