"""One position for all cameras.

Each measures its own steps, and would drift from the others. So one leads: its steps make the trace, and the
rest are placed on that. A `moment` is a pulse's number, or else a time.
"""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

KEPT = 128
ASTRAY_MM = 1.0  # between a camera's count in the dark and the trace


class Point(NamedTuple):
    moment: float
    travel_mm: float


class Trace:
    def __init__(self, start_mm: float, rate: float, reach: float) -> None:
        """A frame with no step of its own is placed by the latest rate, within `reach` of a known one."""
        self.leader: int | None = None
        self.front: Point | None = None  # the latest that any camera has measured
        self._start_mm, self._rate, self._reach = start_mm, rate, reach
        self._points: deque[Point] = deque(maxlen=KEPT)
        self._own: dict[int, Point] = {}  # each camera's last frame, unless its place was a guess
        self._seeing: set[int] = set()  # their last frame showed the mesh
        self._blind_mm: dict[int, float] = {}  # where the others' own counts have got to since

    @property
    def witness(self) -> int | None:
        """The camera that has counted furthest; of several, one that sees, and then the leader."""
        ranks = {n: (own.moment, n in self._seeing, n == self.leader) for n, own in self._own.items()}
        return max(ranks, key=ranks.__getitem__, default=None)

    def is_led_by_another(self, lane: int) -> bool:
        """By a camera that sees the mesh, so that its word stands against this one's."""
        return lane != self.leader and self.leader in self._seeing

    def counts(self, lane: int) -> bool:
        return lane in self._own

    def led(self, lane: int, moment: float) -> bool:
        """This frame has made the trace's end."""
        return lane == self.leader and self._points[-1].moment == moment

    def forget(self, lane: int) -> None:
        self._own.pop(lane, None)
        self._seeing.discard(lane)
        self._blind_mm.pop(lane, None)
        self.leader = None if lane == self.leader else self.leader

    def place(
        self, lane: int, moment: float, since: float | None, step_mm: float | None, sees: bool
    ) -> float | None:
        """`step_mm` is the camera's own, from its frame at `since`. `sees`: its picture shows the mesh."""
        own, points = self._own.get(lane), self._points
        if not points:
            if step_mm is None:
                return None
            points.append(Point(moment, self._start_mm))
            self.leader = lane
        travel_mm, end = self._at(moment), points[-1].moment
        step_mm = self._trusted(lane, since, step_mm, sees)
        if travel_mm is None and not sees:
            shown = (self._own[other] for other in self._seeing)
            travel_mm = next((point.travel_mm for point in shown if point.moment == moment), None)
        if travel_mm is None and moment > end and since is not None and step_mm is not None:
            base_mm = self._at(since)
            base_mm = own.travel_mm if base_mm is None and own and own.moment == since else base_mm
            if base_mm is not None:
                travel_mm = base_mm + step_mm
                # Where `since` lies past the end, the leader has missed a whole frame.
                if since > end or self._may_lead(lane, sees):
                    self._lead(lane, Point(since, base_mm), Point(moment, travel_mm))
        if travel_mm is None and self.front and moment == self.front.moment:
            travel_mm = self.front.travel_mm
        if travel_mm is None:
            self.forget(lane)
            return self.guess(moment)
        self._seeing = self._seeing | {lane} if sees else self._seeing - {lane}
        self._own[lane] = point = Point(moment, travel_mm)
        self.front = point if self.front is None or moment >= self.front.moment else self.front
        return travel_mm

    def guess(self, moment: float) -> float | None:
        """For a frame that has measured nothing."""
        if (travel_mm := self._at(moment)) is not None or self.front is None:
            return travel_mm
        near = self._points[0] if moment < self._points[0].moment else self.front
        ahead = moment - near.moment
        return near.travel_mm + self._rate * ahead if abs(ahead) <= self._reach else None

    def _may_lead(self, lane: int, sees: bool) -> bool:
        """Only pictures show a reversal or a slip, so a camera with none gives way."""
        if sees:
            return not self.is_led_by_another(lane)
        return self.leader in (None, lane) and not self._seeing - {lane}

    def _trusted(self, lane: int, since: float | None, step_mm: float | None, sees: bool) -> float | None:
        """The first step out of the dark may hold a correction that the trace has had already."""
        base_mm, counted_mm = None if since is None else self._at(since), self._blind_mm.pop(lane, None)
        if base_mm is None or step_mm is None:
            return step_mm
        counted_mm = base_mm if counted_mm is None else counted_mm
        if not sees:
            self._blind_mm[lane] = counted_mm + step_mm
        return None if sees and abs(counted_mm - base_mm) > ASTRAY_MM else step_mm

    def _lead(self, lane: int, before: Point, point: Point) -> None:
        if before.moment > self._points[-1].moment:
            self._points.append(before)
        self._points.append(point)
        self.leader = lane
        if point.moment > before.moment:
            self._rate = (point.travel_mm - before.travel_mm) / (point.moment - before.moment)

    def _at(self, moment: float) -> float | None:
        points = self._points
        if not (points and points[0].moment <= moment <= points[-1].moment):
            return None
        after = points[at := bisect_left(points, moment, key=lambda point: point.moment)]
        if after.moment == moment:
            return after.travel_mm
        before = points[at - 1]
        share = (moment - before.moment) / (after.moment - before.moment)
        return before.travel_mm + share * (after.travel_mm - before.travel_mm)
