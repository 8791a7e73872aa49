"""Runs the line, keeps its books and alarms, and answers the API for it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.alarms import Condition, Watch
from service.alarms.book import AlarmBook
from service.alarms.line import LineWatch
from service.errors import ServiceError
from service.line import mounting
from service.line.changeover import Changeover
from service.line.keeper import Keeper
from service.line.processes import Processes
from service.line.report import Report
from service.line.status import line_status
from service.line.tally import Tally
from service.line.uploads import Uploads
from service.live import LineUnavailable, Sight, Still
from service.plc.levels import levels
from service.plc.status import plc_status
from service.records import RollDetails
from service.station import Folder, Station
from service.status import ActiveAlarm, Status
from service.store import Store, audit

SWITCH_S, COMMIT_S = 15.0, 5.0  # the first outlasts a hung process, until the watchdog has ended it
STAND_IN_S = 10.0  # a quicker restart of the inspection goes on counting, so its gap has a known length
STALLED_S = 15.0

log = logging.getLogger(__name__)


class Supervisor:
    """The API's `Line`. `run` belongs to the main thread."""

    def __init__(self, station: Station, from_file: Recipe, recipe: Recipe, store: Store) -> None:
        """A replay is known again by the recipe `from_file`, whatever `recipe` was chosen since."""
        self._station, self._store = station, store
        self._keeper = Keeper(station, from_file, store)
        self._processes = Processes(station, recipe, self._keeper, self._take)
        self.board = self._processes.board
        self._changeover = Changeover(self._processes, self._adopt)
        self._adopt(recipe)
        self._alarms, self._watch = AlarmBook(store), LineWatch(station)
        self._report: Report | None = None
        self._turned = threading.Condition()
        self._turned_s = self._booked_s = time.monotonic()
        self.annotators: list[Callable[[Status], None]] = []  # links add their part of the status
        self._warnings = station.warnings + mounting.warnings(mounting.mounts(station, recipe), recipe)
        if (replayed := self._keeper.latest.bookmark.replayed) and replayed.frames:
            self._warnings.append(
                f"the folder's first {replayed.frames} frames are on the open roll already and add nothing; "
                "to book them anew, close the roll and restart"
            )
        for warning in self._warnings:
            log.warning("%s", warning)

    def run(self, go_on: Callable[[Status], bool], watches: Sequence[Watch]) -> None:
        """Asks `go_on` at each turn, and drains at its first no. Raises `ServiceError`."""
        with ExitStack() as stack:
            for last_step in (self._alarms.close, self._store_the_rest, self._drain):
                stack.callback(last_step)
            while go_on(status := self.status()):
                self._sound(status, watches)
                self._processes.turn()
                self._changeover.turn()
                self._stand_in(STAND_IN_S)
                self._end_turn()

    def status(self) -> Status:
        status = line_status(self._station, self._processes, self._keeper, self._report)
        self._as_edited(status)
        status.warnings[:0] = self._warnings
        for annotate in self.annotators:
            annotate(status)
        status.plc = plc_status(self.board.plc) if self._station.signals else None
        status.alarms = [ActiveAlarm.model_validate(one, from_attributes=True) for one in self._alarms.active]
        if time.monotonic() - self._turned_s > STALLED_S and status.state != "stopping":
            status.state, status.reason, status.verdict = "fault", "the supervisor has stalled", None
            status.reason_code = "stalled"
        return status

    def tally(self) -> Tally:
        return self._keeper.latest.tally

    def look(self, timeout_s: float, lane: int = 0) -> Sight | None:
        return self._processes.supplies[lane].viewfinder.look(timeout_s)

    def latest(self, lane: int = 0) -> Still | None:
        if (still := self._processes.supplies[lane].monitor.latest()) is None:
            return None
        roll_id, along_mm = self._store.trail.way(still.roll_id).head(still.along_mm)
        return replace(still, roll_id=roll_id, along_mm=along_mm)

    def change_recipe(self, recipe: Recipe) -> None:
        self._changeover.ask(recipe)

    def inspect(self, pixels: Pixels) -> Inspection:
        return self._uploads.inspect(pixels)

    def switch_roll(self, details: RollDetails, actor: str) -> int:
        """Answers once the old roll's last entry is stored, so that its totals are final."""
        self._check_steady()  # or the roll between two switches would get no books, and read as whole
        roll_id = self._store.open_roll(details, actor)
        self._processes.begin_roll(roll_id)
        with self._turned:
            self._turned.wait_for(lambda: not self._switching, SWITCH_S)
        self._keeper.recorder.flush(COMMIT_S)
        return roll_id

    def settle(self) -> None:
        self._check_steady()
        if not self._keeper.recorder.flush(COMMIT_S):
            raise LineUnavailable("the line's latest records are not stored yet; try again")

    def clear_stop(self, actor: str) -> None:
        signals = self.board.plc
        stops = signals.stops  # one that comes meanwhile stands
        if levels(signals).stop:
            with self._store.database.write() as connection:
                audit.add(connection, actor, "stop.clear", self.status().roll_id)
            signals.stops_cleared = max(stops, signals.stops_cleared)

    def _check_steady(self) -> None:
        if self._processes.board.stopping:
            raise LineUnavailable("the service is stopping")
        if self._switching:
            raise LineUnavailable("the line has yet to close the books of the last roll; try again")

    def _as_edited(self, status: Status) -> None:
        """The line counts on as if no roll had been split, joined or anchored."""
        trail = self._store.trail
        if status.roll_id and (way := trail.way(status.roll_id)).moves:
            status.roll_id, position_mm = way.head(status.position_mm or 0.0)
            if status.position_mm is not None:
                adrift = self._keeper.latest.bookmark.gap is not None
                status.position_mm, status.approximate = (
                    position_mm,
                    adrift or trail.approximate[status.roll_id],
                )

    @property
    def _switching(self) -> bool:
        behind = self._keeper.latest.bookmark.roll_id != self._processes.board.roll_id
        return behind and not self._processes.inspection.done

    def _end_turn(self) -> None:
        with self._turned:
            self._turned_s = time.monotonic()
            self._turned.notify_all()

    def _take(self, report: Report) -> None:
        self._keeper.take(report)
        with self._keeper.guard:
            self._watch.note(report)
        self._report, self._booked_s = report, time.monotonic()
        if report.answer is not None:
            self._changeover.answer(report.answer)

    def _adopt(self, recipe: Recipe) -> None:
        self._processes.recipe, self._uploads = recipe, Uploads(recipe, self._station.provider, self._station)
        with self._keeper.guard:
            self._keeper.quality.use(recipe)

    def _stand_in(self, after_s: float) -> None:
        """So that a roll never reads as whole while nobody inspects, nor is closed so."""
        inspection, roll_id = self._processes.inspection, self._processes.board.roll_id
        switched = roll_id != self._keeper.latest.bookmark.roll_id
        waits = isinstance(self._station.source, Folder)  # for an inspection process
        if inspection.working or inspection.done or not (inspection.has_worked or (switched and not waits)):
            return
        if switched:
            inspection.dismiss()  # one that is starting has the old roll's bookmark
        late = not waits and time.monotonic() - self._booked_s >= after_s
        if inspection.pipe is None and (switched or late):
            self._keeper.stand_in(roll_id)

    def _sound(self, status: Status, watches: Sequence[Watch]) -> None:
        sources, inspection = [one.failure for one in self._processes.supplies], self._processes.inspection
        own: Watch = partial(self._watch.conditions, status, sources, inspection.failure)
        guard, conditions = self._keeper.guard, list[Condition]()
        for watch in (own, self._keeper.quality.conditions, *watches, guard.conditions):
            with guard:
                conditions += watch()
        self._alarms.update(conditions, status)

    def _drain(self) -> None:
        self._processes.drain()
        self._stand_in(after_s=0.0)
        self._end_turn()

    def _store_the_rest(self) -> None:
        if not self._keeper.recorder.close():
            left = self._keeper.recorder.status()
            raise ServiceError(
                f"stopped with {left.pending} records not stored, so their mesh is uninspected: {left.error}"
            )
