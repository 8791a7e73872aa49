"""The inspection loop's word to the PLC. It writes to shared memory, so it never waits."""

import math
import time
from dataclasses import dataclass

from models.stop import StopRules
from service.line.child import Board, Feed
from service.line.inspecting import Inspecting
from service.plc.levels import Cause
from service.plc.marker import Marking
from service.plc.memory import Look, latest, push
from service.plc.reporting import Reporting
from service.station import Station

HOLD_S = 0.5  # "not OK" lasts at least this long, so that a PLC's scan cannot miss it
LAPSE_S, LAPSE_FRAMES = 1.0, 3  # silence for this long, and for this many frames, is a fault


@dataclass(slots=True)
class _Camera:
    feed: Feed
    lapse_s: float  # without a verdict
    beat: int
    beat_s: float
    verdict_s: float = 0.0
    picture: Cause = Cause.NO_PICTURE


class Signaller:
    def __init__(self, station: Station, inspector: Inspecting, board: Board) -> None:
        self._station, self._inspector, self._signals = station, inspector, board.plc
        self._reporting = Reporting(station, board.plc, inspector.books)
        self._marking = station.marker and Marking(station.marker, board.plc, inspector.books)
        self._verdicts, self._verdict_s = latest(board.plc.looks).verdicts, 0.0
        self._held, self._held_until_s = Cause.NONE, 0.0
        self._losses = 0
        self._cameras = []
        for view, feed in zip(station.views, board.feeds, strict=False):
            lapse_s = max(LAPSE_S, LAPSE_FRAMES / (view.source.fps or LAPSE_FRAMES))
            self._cameras.append(
                _Camera(feed, lapse_s if view.on_a_clock else math.inf, feed.source_beat, time.monotonic())
            )
        self._unreported: set[int] = set()  # cameras whose latest frames have yet to give results
        # The last process's pass may not have lapsed yet.
        push(board.plc.looks, Look(time.monotonic() + LAPSE_S, Cause.NO_PICTURE, self._verdicts))

    def turn(self, took_frame: bool) -> None:
        """At the end of each of the loop's turns."""
        inspector, now_s = self._inspector, time.monotonic()
        books, rules = inspector.books, inspector.cascade.recipe.stop
        if took_frame and (sight := inspector.sight):
            failed = sight.scene.inspection.verdict == "fail"
            lane, camera = inspector.lane, self._cameras[inspector.lane]
            camera.picture = Cause.UNINSPECTABLE if inspector.eyes[lane].trouble else Cause(failed)
            self._verdicts, self._verdict_s = self._verdicts + 1, now_s
            camera.verdict_s = now_s
            if camera.picture and lane not in inspector.outside():
                self._hold(camera.picture, now_s)
            self._report(lane, rules)
        elif self._unreported and not took_frame:
            self._unreported = set()
            self._reporting.defects(rules)
        if self._reporting.unseen(rules):
            self._hold(Cause.UNSEEN, now_s)
        if self._marking:
            self._marking.follow(books, inspector.travel_mm, books.losses == self._losses, now_s)
            self._losses = books.losses
        until_s = now_s + max(LAPSE_S, LAPSE_FRAMES * inspector.slowest_s)
        marker_until_s = self._marking.until_s if self._marking else 0.0
        look = Look(until_s, self._cause(now_s), self._verdicts, self._verdict_s, marker_until_s)
        push(self._signals.looks, look)

    def end_roll(self) -> None:
        """Before its books are closed."""
        inspector = self._inspector
        self._reporting.defects(inspector.cascade.recipe.stop, closing=True)
        if self._marking:
            self._marking.end_roll(inspector.books, inspector.travel_mm)

    def begin_roll(self) -> None:
        """Closing the last one may have shown that it ends unseen."""
        if self._reporting.unseen(self._inspector.cascade.recipe.stop):
            self._hold(Cause.UNSEEN, time.monotonic())
        self._reporting, self._losses = Reporting(self._station, self._signals, self._inspector.books), 0

    def _report(self, lane: int, rules: StopRules) -> None:
        """A defect across views is one result, so results wait until every camera has shown its part."""
        again, whole = lane in self._unreported, len(self._unreported | {lane}) == len(self._cameras)
        self._unreported = set() if whole else {lane} if again else self._unreported | {lane}
        if again or whole:
            self._reporting.defects(rules)
        else:
            self._reporting.notice()

    def _hold(self, cause: Cause, now_s: float) -> None:
        if cause:
            self._held, self._held_until_s = cause, now_s + HOLD_S

    def _cause(self, now_s: float) -> Cause:
        """The supervisor takes seconds to be sure of a silent camera, and a pass must not last that long."""
        outside, worst = self._inspector.outside(), Cause.NONE
        for lane, camera in enumerate(self._cameras):
            if camera.feed.source_beat != camera.beat:
                camera.beat, camera.beat_s = camera.feed.source_beat, now_s
            if camera.feed.source_down:
                camera.picture, cause = Cause.NO_PICTURE, Cause.SOURCE_DOWN
            elif now_s - camera.verdict_s > camera.lapse_s or now_s - camera.beat_s > LAPSE_S:
                cause = Cause.NO_PICTURE
            else:
                cause = (
                    Cause.NONE
                    if lane in outside and camera.picture == Cause.UNINSPECTABLE
                    else camera.picture
                )
            worst = max(worst, cause)
        return worst or (self._held if now_s < self._held_until_s else Cause.NONE)
