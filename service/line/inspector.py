"""One frame's way: judged, placed on the roll and booked."""

import time
from datetime import UTC, datetime, timedelta

from acquisition.frame import Frame
from models.cascade import Cascade
from service.alarms import Condition
from service.line.eye import Eye
from service.line.inspecting import Inspecting
from service.line.report import Count, Handover
from service.line.source_process import RUN_FRAMES
from service.records import Replayed
from service.roll.bookmark import Bookmark
from service.roll.books import Books
from service.roll.checked import CheckedCount
from service.roll.motion import ImageMotion
from service.settings.position import Trigger
from service.station import Station


class Inspector(Inspecting):
    """For a single camera."""

    def __init__(self, station: Station, cascade: Cascade, handover: Handover) -> None:
        self._station, self._eye = station, Eye(station, cascade)
        super().__init__(cascade, [self._eye], handover)
        bookmark, count = handover.bookmark, handover.count
        assert isinstance(count, Count | None)
        self._index = count.index if count else None
        self._exposed = self._index  # the last index that a frame or a glance has told of
        self._run = count.index // RUN_FRAMES if count else None
        self._odometer = count.odometer if count else self._eye.new_odometer()
        self._finished = 0  # frames with a lower index are an earlier roll's concern
        self._missed = "restart"  # why frames before the next one were not seen
        self._open(bookmark, placed=count is not None and bookmark.end_mm is not None)
        self._fit_odometer()  # the recipe may have changed while no process ran
        if bookmark.end_mm is not None and not (count or self._booked):
            self.books.lose_track("restart", datetime.now(UTC))

    @property
    def count(self) -> Count | None:
        return None if self._index is None else Count(self._index, self._odometer)

    @property
    def _checked(self) -> CheckedCount | None:
        return self._odometer if isinstance(self._odometer, CheckedCount) else None

    def open(self, roll_id: int) -> None:
        self._eye.judge.begin_roll()
        if self._checked:
            self._checked.begin()
        self._open(self.books.bookmark.next_roll(roll_id, datetime.now(UTC)))

    def use(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self._eye.judge.use(cascade)
        self.books.use(cascade.recipe, cascade.model_version)
        self._fit_odometer()

    def take_conditions(self) -> tuple[Condition, ...]:
        motion = self._checked.conditions() if self._checked else []
        return (*self._eye.judge.conditions(blind=bool(self._eye.trouble)), *motion)

    def take(self, frame: Frame, lane: int = 0) -> None:
        eye = self._eye
        eye.seen = None
        if frame.glance:
            self._glance(frame)
            return
        queue_ms = (time.monotonic() - frame.arrived_s) * 1000
        now = datetime.now(UTC) - timedelta(milliseconds=queue_ms)  # or a queue would distort the speed
        self._join(frame.index // RUN_FRAMES, now)
        last_index, self._index, self._exposed = self._index, frame.index, frame.index
        if last_index is None and 0 < self._booked <= frame.index:  # nothing ties it to the booked frames
            self.books.lose_track("restart", now)
        passed_over = "between_frames" if last_index == frame.index - 1 else self._missed
        self._missed, last_view_mm = "lost", eye.view_mm

        frame, inspection = eye.look(frame, frame.name or f"frame {frame.index % RUN_FRAMES}", self.travel_mm)
        step_mm = self._odometer.step(frame, None if eye.trouble else inspection)
        put_off = eye.trouble and isinstance(self._odometer, ImageMotion)  # to the next usable frame
        self._followed = step_mm is not None and not put_off and frame.index >= self._booked
        self._book_slip(now)
        if frame.index < self._booked:
            self.books.move(0.0, now)
        elif step_mm is None:
            eye.trouble = eye.trouble or "motion_unknown"
            self.books.lose_track(eye.trouble, now)
        else:
            self.books.lead_in(step_mm - last_view_mm, passed_over, now)
            self._move(step_mm, now)
            self._book(frame, inspection, passed_over, now)
        if (replayed := self.books.replayed) and frame.index >= replayed.frames:
            self.books.replayed = Replayed(replayed.key, frame.index + 1)
        if inspection:
            self._tally(frame, inspection, queue_ms)

    def away(self, reasons: dict[int, str]) -> None:
        self.books.lose_track(reasons[0], datetime.now(UTC))

    def finish(self, *offered: int) -> None:
        """No later frame can place those that were lost last."""
        end = max(*offered, 0 if self._exposed is None else self._exposed + 1)
        if end > max(self._booked, self._finished, 0 if self._index is None else self._index + 1):
            self.books.lose_track("lost", datetime.now(UTC))
        self._finished = end
        self.books.close()

    def _open(self, bookmark: Bookmark, placed: bool = False) -> None:
        self.books = Books(
            bookmark,
            self.cascade.recipe,
            self.cascade.model_version,
            placed=placed,
            optics=self._station.optics,
            calibrated=self._station.true_scale,
        )
        self._booked = bookmark.replayed.frames if bookmark.replayed else 0  # frames, by an earlier run

    def _join(self, run: int, now: datetime) -> None:
        """A camera that was restarted counts anew."""
        if self._run not in (None, run):
            if not self.books.adrift:
                self.books.lose_track("source_down", now)
            self._odometer, self._index, self._exposed = self._eye.new_odometer(), None, None
        self._run = run

    def _glance(self, frame: Frame) -> None:
        """It lies between two steps, so it is not booked. It shows whether the mesh stands and is visible."""
        if frame.pixels is None:
            return
        now = datetime.now(UTC)
        self._join((frame.index + 1) // RUN_FRAMES, now)
        unseen, self._exposed = 0 if self._exposed is None else frame.index - self._exposed, frame.index
        frame, inspection = self._eye.look(frame, "a glance", self.travel_mm)
        if self._checked and isinstance(self._station.position, Trigger):
            self._checked.glance(frame, None if self._eye.trouble else inspection, unseen)
            self._book_slip(now)

    def _book_slip(self, now: datetime) -> None:
        if self._checked:
            self.books.doubt = self._checked.doubt
            if gap := self._checked.take_gap():
                self.books.slip(*gap, now)

    def _fit_odometer(self) -> None:
        self._eye.fit(self._odometer)
        self._book_slip(datetime.now(UTC))
