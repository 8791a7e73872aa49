"""Keeps the books' position on the cameras' one trace, and books the gaps that all of them share."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime

from acquisition.frame import Frame
from models.findings import Inspection
from service.alarms import Condition
from service.line.wide.placing import Place, Placing
from service.line.wide.trace import Point
from service.roll.books import Books
from service.roll.checked import NO_FRAMES, CheckedCount


class Following:
    """One roll's. `head` is where its books stand."""

    def __init__(self, books: Books, placing: Placing, head: Point | None) -> None:
        self._books, self._placing, self.head = books, placing, head
        self._fresh = True  # the books have yet to be moved
        self._floor = -math.inf  # an earlier moment lies before a gap

    def place(self, lane: int, frame: Frame, usable: Inspection | None, now: datetime) -> Place:
        place = self._placing.place(lane, frame, usable)
        if place.gap and place.point:
            self._books.slip(*place.gap, now)
            self._floor = place.point.moment
        if (witness := self._placing.trace.witness) is not None:
            count = self._checked(witness)
            self._books.doubt = count.doubt if count else None
        return Place(None) if place.point and place.point.moment < self._floor else place

    def reach(self, point: Point, move: Callable[[float], None]) -> float:
        """Moves the books, unless they are further already. Gives how far the point lies from them."""
        head = self.head or point
        if self._fresh or self._books.adrift or (point.moment >= head.moment and point != head):
            move(point.travel_mm - head.travel_mm)
            self.head, self._fresh, head = point, False, point
        return point.travel_mm - head.travel_mm

    def glance(
        self,
        lane: int,
        frame: Frame,
        usable: Inspection | None,
        unseen: int,
        seeing: Sequence[int],
        now: datetime,
    ) -> None:
        """Motion with no pulse is a gap for all only if no other camera has counted further."""
        if not (count := self._checked(lane)):
            return
        count.glance(frame, usable, unseen)
        gap, witness = count.take_gap(), self._placing.trace.witness
        if lane == (min([lane, *seeing]) if witness is None else witness):  # None: no pulse yet
            if gap:
                self._books.slip(*gap, now)
            self._books.doubt = count.doubt

    def lose(self, reason: str, now: datetime) -> None:
        self._books.lose_track(reason, now)
        self._placing.start_over()
        self.head, self._floor = None, -math.inf

    def conditions(self, lane: int) -> list[Condition]:
        """All cameras see the one encoder slip, so only the leader tells of it."""
        found = count.conditions() if (count := self._checked(lane)) else []
        return [one for one in found if lane == self._placing.trace.leader or one.kind == NO_FRAMES.kind]

    def _checked(self, lane: int) -> CheckedCount | None:
        odometer = self._placing.odometers[lane]
        return odometer if isinstance(odometer, CheckedCount) else None
