"""From the books to results and stop requests: each defect once, and each stretch that was not seen."""

import math
from dataclasses import dataclass

from models.findings import ANOMALY
from models.stop import StopRules
from service.plc.memory import WAITING_RESULTS, Result, Signals, latest, push
from service.records import REWIND_MM
from service.roll.books import Books
from service.roll.matching import Track
from service.station import Station

DEFECT, UNSEEN = 1, 2  # kinds of result. These numbers and the classes' are frozen.
CLASSES = {"missing_warp": 1, "missing_weft": 2, "hole": 3, "dense_warp": 4, "dense_weft": 5, ANOMALY: 6}
OTHER_CLASS = 99
TELLING_MM = 20.0  # of a defect that the border still cuts: enough to tell its class
FORGET_FROM = 10_000  # defects


@dataclass(slots=True)
class _Told:
    track: Track
    announced: bool
    stopped: bool


class Reporting:
    """One roll's. It runs in the inspection loop."""

    def __init__(self, station: Station, signals: Signals, books: Books) -> None:
        self._signals, self._books = signals, books
        self._classes = CLASSES | (station.modbus.classes if station.modbus else {})
        self._told: dict[str, _Told] = {}
        self._forget_from = FORGET_FROM
        self._open: dict[str, _Told] = {}  # not yet announced
        self._last: Track | None = None
        self._passed_mm = -math.inf if books.bookmark.end_mm is None else books.passed_mm
        self._losses, self._in_gap = 0, False
        for track in books.in_view:  # an earlier process may have been waiting for a better view of it
            if track.area.length < TELLING_MM:
                self._told[track.id] = self._open[track.id] = _Told(track, announced=False, stopped=False)

    def notice(self) -> None:
        """Keeps what is in view for a later call of `defects`."""
        for track in self._books.in_view:
            self._know(track)

    def defects(self, rules: StopRules, closing: bool = False) -> None:
        """A defect that the border cuts may look like another class, so it waits for a better view."""
        in_view = {track.id: self._know(track) for track in self._books.in_view}
        for id_, told in (self._open | in_view).items():
            track = told.track
            if track.merged_into:
                self._open.pop(id_, None)
                continue
            area = track.area
            settled = closing or id_ not in in_view or track.clarity > 0 or area.length >= TELLING_MM
            label, size_mm = track.label if settled else None, max(area.length, area.width)
            if not told.stopped and rules.stops_for(label, size_mm):
                told.stopped = True
                self._signals.stops += 1
            if not told.announced and settled:
                told.announced = True
                self._open.pop(id_, None)
                self._announce(self._result(track, told.stopped))
        if self._last and (last := self._last.survivor).id in in_view:
            push(self._signals.last_defects, self._result(last, False))

    def unseen(self, rules: StopRules) -> bool:
        """Whether mesh has left the view unseen since the last call. What later frames covered has not."""
        books, before_mm = self._books, self._passed_mm
        lost, self._losses = books.losses != self._losses, books.losses
        from_mm = books.unseen_from(before_mm, books.passed_mm)
        if not books.adrift and books.bookmark.end_mm is not None:
            self._passed_mm = max(before_mm, books.passed_mm)
        if not lost and from_mm is None:
            self._in_gap &= self._passed_mm == before_mm
            return False
        if not self._in_gap:
            self._in_gap = True
            self._signals.stops += rules.uninspected
            place = self._as_edited(max(before_mm, 0.0) if from_mm is None else from_mm)
            self._announce(Result(UNSEEN, 0, *place, stops=rules.uninspected))
        return True

    def _know(self, track: Track) -> _Told:
        if told := self._told.get(track.id):
            return told
        if len(self._told) >= self._forget_from:
            start_mm = self._books.position_mm - REWIND_MM
            self._told = {id_: told for id_, told in self._told.items() if told.track.area.end >= start_mm}
            self._forget_from = len(self._told) + FORGET_FROM
        # One that is in the books already was told of by an earlier process.
        told = self._told[track.id] = _Told(track, track.sent, track.sent)
        if not track.sent:
            self._open[track.id], self._last = told, track
        return told

    def _result(self, track: Track, stops: bool) -> Result:
        area, label = track.area, self._classes.get(track.label, OTHER_CLASS)
        place = *self._as_edited((area.start + area.end) / 2), (area.left + area.right) / 2
        return Result(DEFECT, label, *place, area.length, area.width, stops)

    def _as_edited(self, along_mm: float) -> tuple[int, float]:
        health, roll_id = latest(self._signals.health), self._books.roll_id
        edited = health.line_roll_id == roll_id
        return (health.roll_id, along_mm + health.shift_mm) if edited else (roll_id, along_mm)

    def _announce(self, result: Result) -> None:
        signals = self._signals
        if signals.results.written - signals.results_acknowledged < WAITING_RESULTS:
            push(signals.results, result)
        else:
            signals.results_dropped += 1
