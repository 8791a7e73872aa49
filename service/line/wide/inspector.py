"""The way of several cameras' frames: each judged by itself, and all booked on one roll."""

import math
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from acquisition.frame import Frame
from models.cascade import Cascade
from models.findings import Inspection
from service.alarms import Condition
from service.line import mounting
from service.line.eye import Eye
from service.line.inspecting import Inspecting
from service.line.report import Counts, Glimpse, Handover
from service.line.source_process import RUN_FRAMES
from service.line.wide.borders import Borders, left_to_neighbours
from service.line.wide.placing import Placing
from service.line.wide.silence import Silence
from service.records import Replayed
from service.roll.belt import beyond_edge
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.roll.checked import CheckedCount
from service.station import Station, Trigger, of_camera

TIE_S = 0.1
SILENT = Condition("no_frames", "fault", "it gives no frames while the others do; check its trigger cable")


@dataclass(slots=True)
class _Lane:
    index: int | None  # of its last frame
    exposed: int | None  # the last index that a frame or a glance has told of
    accounted: int = 0  # frames with a lower index are booked, or an earlier roll's concern
    missed: str = "restart"  # why frames before the next one were not seen
    latest: Inspection | None = None  # of a glance too


class WideInspector(Inspecting):
    _fresh: bool  # this roll's books have yet to be moved

    def __init__(self, station: Station, cascade: Cascade, handover: Handover) -> None:
        self._station, self._views = station, station.views
        super().__init__(cascade, list(map(Eye, self._views, self._share(cascade))), handover)
        bookmark, count = handover.bookmark, handover.count
        assert isinstance(count, Counts | None)
        odometers = [eye.new_odometer() for eye in self.eyes]
        self._placing = count.placing if count else Placing(station, odometers, self.eyes[0].pitch_mm)
        self._head = count.head if count else None  # the books' position
        indices = count.indices if count else [None] * len(self.eyes)
        self._lanes = [_Lane(index, index, 0 if index is None else index + 1) for index in indices]
        self._silence = Silence([view.source.fps for view in self._views])
        self._top_mm = 0.0
        self._open(bookmark, placed=count is not None and bookmark.end_mm is not None)
        self._fit()
        if bookmark.end_mm is not None and not (count or self._booked):
            self._lose("restart", datetime.now(UTC))

    @property
    def count(self) -> Counts | None:
        indices = tuple(lane.index for lane in self._lanes)
        return Counts(indices, self._placing, self._head) if set(indices) != {None} else None

    @property
    def top_mm(self) -> float:
        return self.books.position_mm + self._top_mm

    def outside(self) -> set[int]:
        return beyond_edge(self._mounts, [lane.latest for lane in self._lanes])

    def glimpses(self) -> list[Glimpse]:
        outside = self.outside()
        return [Glimpse(outside=True) if n in outside else one for n, one in enumerate(super().glimpses())]

    def patience_s(self, lane: int) -> float:
        return TIE_S if self._placing.awaits_tie(lane) else 0.0

    def open(self, roll_id: int) -> None:
        for eye, odometer in zip(self.eyes, self._placing.odometers, strict=True):
            eye.judge.begin_roll()
            if isinstance(odometer, CheckedCount):
                odometer.begin()
        self._open(self.books.bookmark.next_roll(roll_id, datetime.now(UTC)), before=self.books)

    def use(self, cascade: Cascade) -> None:
        self.cascade, self._mounts = cascade, mounting.mounts(self._station, cascade.recipe)
        for eye, own in zip(self.eyes, self._share(cascade), strict=True):
            eye.judge.use(own)
        self.books.use(cascade.recipe, cascade.model_version, self._mounts)
        self._fit()

    def take_conditions(self) -> tuple[Condition, ...]:
        found, silent = [], self._silence.lanes
        for lane, (eye, odometer) in enumerate(zip(self.eyes, self._placing.odometers, strict=True)):
            motion = odometer.conditions() if isinstance(odometer, CheckedCount) else []
            if lane != self._placing.trace.leader:  # all see the one encoder slip
                motion = [one for one in motion if one.kind == SILENT.kind]
            own = eye.judge.conditions(blind=bool(eye.trouble)) + ([SILENT] if lane in silent else motion)
            name = self._mounts[lane].name
            found += [replace(one, subject=name, message=of_camera(name, one.message)) for one in own]
        return tuple(found)

    def take(self, frame: Frame, lane: int = 0) -> None:
        self.lane, eye, own = lane, self.eyes[lane], self._lanes[lane]
        eye.seen, queue_ms = None, (time.monotonic() - frame.arrived_s) * 1000
        now = datetime.now(UTC) - timedelta(milliseconds=queue_ms)
        if frame.glance and frame.pixels is None:
            return
        if own.exposed is not None and (own.exposed + 1) // RUN_FRAMES != (frame.index + 1) // RUN_FRAMES:
            self._forget(lane, "source_down", now)  # a camera that was restarted counts anew
        unseen, own.exposed = 0 if own.exposed is None else frame.index - own.exposed, frame.index
        name = "a glance" if frame.glance else frame.name or f"frame {frame.index % RUN_FRAMES}"
        frame, inspection = self._look(frame, name)
        own.latest = inspection or own.latest
        if frame.glance:
            self._glance(frame, None if eye.trouble else inspection, unseen, now)
            return
        self._silence.hear(lane, frame.arrived_s)
        number = frame.index * len(self.eyes) + lane  # in a replay's order
        if self.count is None and 0 < self._booked <= number:  # nothing ties it to the booked frames
            self._lose("restart", now)
        own.index = frame.index
        if inspection:
            self._place(frame, inspection, now, booked=number < self._booked)
            outside = inspection.verdict == "uninspectable" and lane in self.outside()
            self._tally(frame, inspection, queue_ms, outside)
        elif number >= self._booked:
            self._miss(lane, eye.trouble or "lost", now)
        if (replayed := self.books.replayed) and number >= replayed.frames:
            self.books.replayed = Replayed(replayed.key, number + 1)
        for silent in self._silence.lanes:
            self._miss(silent, SILENT.kind, now)

    def away(self, reasons: dict[int, str]) -> None:
        now = datetime.now(UTC)
        for lane, reason in reasons.items():
            if reason == "source_down":
                self._silence.excuse(lane)
                if self._lanes[lane].exposed is not None:
                    self._forget(lane, reason, now)
            self._miss(lane, reason, now)
        if len(reasons) == len(self.eyes):
            self._lose(max(reasons.values()), now)

    def stand(self) -> None:
        super().stand()
        self._silence.stand()

    def finish(self, *offered: int) -> None:
        """Frames that were lost last leave a gap of unknown length, unless another camera has its own."""
        now, short, whole = datetime.now(UTC), [], False
        for lane, (own, end) in enumerate(zip(self._lanes, offered, strict=True)):
            end = max(end, 0 if own.exposed is None else own.exposed + 1)
            if end > own.accounted and (end - 1) * len(self.eyes) + lane >= self._booked:
                short.append(lane)
                self._miss(lane, own.missed, now)
            else:
                whole |= own.exposed is not None and lane not in self._silence.lanes
            own.accounted = max(own.accounted, end)
        if short and not whole:
            self._lose("lost", now)
        self.books.close()

    def _look(self, frame: Frame, name: str) -> tuple[Frame, Inspection | None]:
        eye, mount = self.eyes[self.lane], self._mounts[self.lane]
        eye.judge.edges.roll_px = self._borders.roll_px(mount)
        eye.judge.sift = partial(left_to_neighbours, self._mounts, self.lane, self.cascade.recipe)
        frame, inspection = eye.look(frame, of_camera(mount.name, name), self.travel_mm)
        if inspection and not eye.trouble:
            self._borders.note(mount, inspection)
        return frame, inspection

    def _place(self, frame: Frame, inspection: Inspection, now: datetime, booked: bool) -> None:
        eye, own = self.eyes[self.lane], self._lanes[self.lane]
        point, gap, lost = self._placing.place(self.lane, frame, None if eye.trouble else inspection)
        self._followed = point is not None and not booked
        if gap and point:
            self.books.slip(*gap, now)
            self._floor = point.moment
        self._note_doubt()
        if point is None or point.moment < self._floor:
            if not booked:
                eye.trouble = eye.trouble or "motion_unknown"
                self._miss(self.lane, eye.trouble, now)
            if lost:
                self._lose(eye.trouble or "motion_unknown", now)
            return
        head = self._head or point
        if self._fresh or self.books.adrift or (point.moment >= head.moment and point != head):
            self._move(0.0 if booked else point.travel_mm - head.travel_mm, now)
            self._head, self._fresh, head = point, False, point
        shift_mm = point.travel_mm - head.travel_mm
        self._top_mm = shift_mm + self._mounts[self.lane].along_mm
        passed_over = "between_frames" if own.accounted == frame.index else own.missed
        own.accounted, own.missed = frame.index + 1, "lost"
        if not booked:
            self._book(frame, inspection, passed_over, now, shift_mm)

    def _glance(self, frame: Frame, usable: Inspection | None, unseen: int, now: datetime) -> None:
        """Motion with no pulse is a gap for all only if no other camera has counted further."""
        self._placing.time_s(self.lane, frame)
        odometer = self._placing.odometers[self.lane]
        if isinstance(odometer, CheckedCount) and isinstance(self._station.position, Trigger):
            odometer.glance(frame, usable, unseen)
            witness = self._placing.trace.witness
            if witness is None:  # no pulse yet
                witness = next(
                    n for n, eye in enumerate(self.eyes) if n == self.lane or _sees(self._lanes[n])
                )
            if (gap := odometer.take_gap()) and self.lane == witness:
                self.books.slip(*gap, now)
            if self.lane == witness:
                self.books.doubt = odometer.doubt

    def _note_doubt(self) -> None:
        if (lane := self._placing.trace.witness) is not None:
            odometer = self._placing.odometers[lane]
            self.books.doubt = odometer.doubt if isinstance(odometer, CheckedCount) else None

    def _miss(self, lane: int, reason: str, now: datetime) -> None:
        self._lanes[lane].missed = reason
        self.books.lane_down(lane, reason, now)

    def _forget(self, lane: int, reason: str, now: datetime) -> None:
        own = self._lanes[lane]
        own.exposed = own.latest = None
        self._placing.forget(lane, self.eyes[lane].new_odometer())
        self._miss(lane, reason, now)
        if self._placing.orphaned or all(other.exposed is None for other in self._lanes):
            self._lose(reason, now)

    def _lose(self, reason: str, now: datetime) -> None:
        self.books.lose_track(reason, now)
        self._placing.start_over()
        self._head, self._floor = None, -math.inf

    def _open(self, bookmark: Bookmark, placed: bool = False, before: Books | None = None) -> None:
        recipe, version = self.cascade.recipe, self.cascade.model_version
        self._mounts, calibrated = mounting.mounts(self._station, recipe), self._station.true_scale
        self.books = Books(
            bookmark,
            recipe,
            version,
            placed=placed,
            calibrated=calibrated,
            mounts=self._mounts,
            before=before,
        )
        self._booked = bookmark.replayed.frames if bookmark.replayed else 0  # frames, by an earlier run
        self._borders: Borders = Borders()
        self._fresh = True
        self._floor = -math.inf  # an earlier moment lies before a gap

    def _share(self, cascade: Cascade) -> list[Cascade]:
        return [cascade.seen_through(mounting.recipe_for(v, cascade.recipe), v.optics) for v in self._views]

    def _fit(self) -> None:
        self._placing.pitch_mm = self.eyes[0].pitch_mm
        for eye, odometer in zip(self.eyes, self._placing.odometers, strict=True):
            eye.fit(odometer)


def _sees(lane: _Lane) -> bool:
    return lane.latest is not None and lane.latest.verdict != "uninspectable"
