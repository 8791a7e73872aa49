"""The main process's side of the books. It outlives the inspection process, and stands in for it."""

from dataclasses import replace
from datetime import UTC, datetime

from models.recipe import Recipe
from service.alarms.guard import Guard
from service.alarms.quality import Quality
from service.line.mounting import mounts
from service.line.replay import recognise
from service.line.report import Handover, Report
from service.line.tally import BUDGET_MS, Tally
from service.records import REWIND_MM, DefectRecord, Entry, RollDetails
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.station import Folder, Station
from service.store import Store
from service.store.recorder import Recorder

COMMIT_S = 0.2  # how long status waits for a commit before it runs ahead of the records


class Keeper:
    def __init__(self, station: Station, recipe: Recipe, store: Store) -> None:
        self.quality, self.guard = Quality(recipe), Guard()
        self._recipe, self._mounts = recipe, mounts(station, recipe)
        roll, replayed = store.resume(), None
        if isinstance(station.source, Folder):
            replayed = recognise(station.source, station, recipe, roll.replayed if roll else None)
        if roll:
            bookmark = Bookmark.of(roll, replayed)
            stored = Entry(roll.id, roll.position_mm, roll.approximate, roll.defects, roll.stretches)
            with self.guard:
                self.quality.note(stored)
        else:
            bookmark = Bookmark(store.open_roll(RollDetails()), datetime.now(UTC), replayed=replayed)
        self._defects: dict[str, DefectRecord] = {defect.id: defect for defect in bookmark.defects}
        self._roll_id, self._pruned_mm = bookmark.roll_id, bookmark.position_mm
        tally = Tally(budget_ms=BUDGET_MS * len(station.names))  # frames that are triggered together queue
        self.latest = Handover(replace(bookmark, defects=()), tally=tally)
        self.recorder = Recorder(store)

    @property
    def handover(self) -> Handover:
        return replace(
            self.latest, bookmark=replace(self.latest.bookmark, defects=(*self._defects.values(),))
        )

    def take(self, report: Report) -> None:
        for entry in report.entries:
            self._enter(entry)
        if report.entries:
            self.recorder.flush(COMMIT_S)
        self._hold(report.handover)

    def distrust_empty_roll(self) -> None:
        """A process that has died may have seen mesh that it never reported."""
        if self.latest.bookmark.end_mm is None:
            self._hold(replace(self.latest, bookmark=replace(self.latest.bookmark, end_mm=0.0)))

    def stand_in(self, roll_id: int) -> None:
        """Books a gap for the time that nobody inspects, and also on `roll_id`, if that is a later roll."""
        now, bookmark = datetime.now(UTC), self.latest.bookmark
        books = Books(bookmark, self._recipe, "", mounts=self._mounts)
        books.lose_track("restart", now)
        if entry := books.take_entry():
            self._enter(entry)
        self._hold(Handover(books.bookmark, None, self.latest.tally))
        if roll_id != bookmark.roll_id:
            self._hold(replace(self.latest, bookmark=bookmark.next_roll(roll_id, now)))
            self.stand_in(roll_id)

    def _hold(self, handover: Handover) -> None:
        self._turn_to(handover.bookmark.roll_id)
        self.latest = handover

    def _turn_to(self, roll_id: int) -> None:
        if roll_id != self._roll_id:
            self._roll_id, self._defects, self._pruned_mm = roll_id, {}, 0.0

    def _enter(self, entry: Entry) -> None:
        self.recorder.submit(entry)
        with self.guard:
            self.quality.note(entry)
        self._turn_to(entry.roll_id)
        for defect in entry.defects:
            self._defects[defect.id] = replace(defect, evidence=None)
            if defect.merged_into:
                del self._defects[defect.id]
        if entry.position_mm > self._pruned_mm + REWIND_MM / 10:
            self._pruned_mm, start_mm = entry.position_mm, entry.position_mm - REWIND_MM
            self._defects = {
                id_: defect for id_, defect in self._defects.items() if defect.along_mm[1] >= start_mm
            }
