"""The way of several cameras' frames: each judged by itself, and all booked on one roll."""

import time
from dataclasses import replace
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
from service.line.wide.account import Account
from service.line.wide.borders import Borders, left_to_neighbours
from service.line.wide.following import Following
from service.line.wide.placing import Placing
from service.line.wide.silence import SILENT, Silence
from service.line.wide.trace import Point
from service.records import Replayed
from service.roll.belt import beyond_edge
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.roll.checked import CheckedCount
from service.settings.position import Trigger
from service.station import Station, of_camera

TIE_S = 0.1


class WideInspector(Inspecting):
    def __init__(self, station: Station, cascade: Cascade, handover: Handover) -> None:
        self._station, self._views = station, station.views
        super().__init__(cascade, list(map(Eye, self._views, self._share(cascade))), handover)
        bookmark, count = handover.bookmark, handover.count
        assert isinstance(count, Counts | None)
        odometers = [eye.new_odometer() for eye in self.eyes]
        self._placing = count.placing if count else Placing(station, odometers, self.eyes[0].pitch_mm)
        indices = count.indices if count else [None] * len(self.eyes)
        self._lanes = list(map(Account.after, indices))
        self._silence = Silence([view.source.fps for view in self._views])
        self._top_mm = 0.0
        self._open(
            bookmark, count.head if count else None, placed=bool(count) and bookmark.end_mm is not None
        )
        self._fit()
        if bookmark.end_mm is not None and not (count or self._booked):
            self._following.lose("restart", datetime.now(UTC))

    @property
    def count(self) -> Counts | None:
        indices = tuple(lane.index for lane in self._lanes)
        return Counts(indices, self._placing, self._following.head) if set(indices) != {None} else None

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
        bookmark = self.books.bookmark.next_roll(roll_id, datetime.now(UTC))
        self._open(bookmark, self._following.head, before=self.books)

    def use(self, cascade: Cascade) -> None:
        self.cascade, self._mounts = cascade, mounting.mounts(self._station, cascade.recipe)
        for eye, own in zip(self.eyes, self._share(cascade), strict=True):
            eye.judge.use(own)
        self.books.use(cascade.recipe, cascade.model_version, self._mounts)
        self._fit()

    def take_conditions(self) -> tuple[Condition, ...]:
        found, silent = [], self._silence.lanes
        for lane, eye in enumerate(self.eyes):
            motion = self._following.conditions(lane)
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
        if own.restarted(frame.index):
            self._forget(lane, "source_down", now)
        unseen = own.expose(frame.index)
        name = "a glance" if frame.glance else frame.name or f"frame {frame.index % RUN_FRAMES}"
        frame, inspection = self._look(frame, name)
        own.latest, usable = inspection, None if eye.trouble else inspection
        if frame.glance:
            self._placing.time_s(lane, frame)
            if isinstance(self._station.position, Trigger):
                seeing = [n for n, other in enumerate(self._lanes) if other.sees]
                self._following.glance(lane, frame, usable, unseen, seeing, now)
            return
        self._silence.hear(lane, frame.arrived_s)
        number = frame.index * len(self.eyes) + lane  # in a replay's order
        if self.count is None and 0 < self._booked <= number:  # nothing ties it to the booked frames
            self._following.lose("restart", now)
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
            self._following.lose(max(reasons.values()), now)

    def stand(self) -> None:
        super().stand()
        self._silence.stand()

    def finish(self, *offered: int) -> None:
        """Frames that were lost last leave a gap of unknown length, unless another camera has its own."""
        now, short, whole = datetime.now(UTC), False, False
        for lane, (own, end) in enumerate(zip(self._lanes, offered, strict=True)):
            if (last := own.close(end)) is not None and last * len(self.eyes) + lane >= self._booked:
                short = True
                self._miss(lane, own.missed, now)
            else:
                whole |= own.exposed is not None and lane not in self._silence.lanes
        if short and not whole:
            self._following.lose("lost", now)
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
        eye = self.eyes[self.lane]
        point, _, lost = self._following.place(self.lane, frame, None if eye.trouble else inspection, now)
        self._followed = point is not None and not booked
        if point is None:
            if not booked:
                eye.trouble = eye.trouble or "motion_unknown"
                self._miss(self.lane, eye.trouble, now)
            if lost:
                self._following.lose(eye.trouble or "motion_unknown", now)
            return
        shift_mm = self._following.reach(point, lambda step_mm: self._move(0.0 if booked else step_mm, now))
        self._top_mm = shift_mm + self._mounts[self.lane].along_mm
        passed_over = self._lanes[self.lane].book(frame.index)
        if not booked:
            self._book(frame, inspection, passed_over, now, shift_mm)

    def _miss(self, lane: int, reason: str, now: datetime) -> None:
        self._lanes[lane].missed = reason
        self.books.lane_down(lane, reason, now)

    def _forget(self, lane: int, reason: str, now: datetime) -> None:
        own = self._lanes[lane]
        own.exposed = own.latest = None
        self._placing.forget(lane, self.eyes[lane].new_odometer())
        self._miss(lane, reason, now)
        if self._placing.orphaned or all(other.exposed is None for other in self._lanes):
            self._following.lose(reason, now)

    def _open(
        self, bookmark: Bookmark, head: Point | None, placed: bool = False, before: Books | None = None
    ) -> None:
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
        self._following: Following = Following(self.books, self._placing, head)

    def _share(self, cascade: Cascade) -> list[Cascade]:
        return [cascade.seen_through(mounting.recipe_for(v, cascade.recipe), v.optics) for v in self._views]

    def _fit(self) -> None:
        self._placing.pitch_mm = self.eyes[0].pitch_mm
        for eye, odometer in zip(self.eyes, self._placing.odometers, strict=True):
            eye.fit(odometer)
