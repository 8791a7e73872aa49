"""One position for all cameras.

Each measures its own steps, and would drift from the others. So one leads: its steps make the trace, and the
rest are placed on that. A `moment` is a pulse's number, or else a time.
"""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

KEPT = 128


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
        self._leader_sees = False

    @property
    def witness(self) -> int | None:
        """The camera that has counted furthest; the leader, if it is one of them."""
        return max(self._own, key=lambda lane: (self._own[lane].moment, lane == self.leader), default=None)

    def counts(self, lane: int) -> bool:
        return lane in self._own

    def led(self, lane: int, moment: float) -> bool:
        """This frame has made the trace's end."""
        return lane == self.leader and self._points[-1].moment == moment

    def forget(self, lane: int) -> None:
        self._own.pop(lane, None)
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
        if travel_mm is None and moment > end and since is not None and step_mm is not None:
            base_mm = self._at(since)
            base_mm = own.travel_mm if base_mm is None and own and own.moment == since else base_mm
            if base_mm is not None:
                travel_mm = base_mm + step_mm
                # Where `since` lies past the end, the leader has missed a whole frame.
                if self.leader in (None, lane) or since > end or (sees and not self._leader_sees):
                    self._lead(lane, Point(since, base_mm), Point(moment, travel_mm))
        if travel_mm is None and self.front and moment == self.front.moment:
            travel_mm = self.front.travel_mm
        if travel_mm is None:
            self.forget(lane)
            return self.guess(moment)
        self._leader_sees = sees if lane == self.leader else self._leader_sees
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
