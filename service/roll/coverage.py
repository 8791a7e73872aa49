"""Which lengths of a roll were inspected: stretches that tile it, whichever way the line moves."""

import dataclasses
import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

from models.findings import MeshMeasurement
from service.records import Setup, Span, Stretch
from service.roll.belt import Sides

STRETCH_MM = 100.0  # inspected stretches end at multiples of this, and carry their own measurements
WIDTH_CHANGE_MM = 5.0  # a seen width that changes by more starts a new stretch
MIN_GAP_MM = 1.0  # booked for a gap of unknown length whose estimate is nothing
MEANS = [field.name for field in dataclasses.fields(MeshMeasurement) if field.name.endswith(("_mm", "_deg"))]


@dataclass(slots=True)
class Piece:
    start_mm: float
    end_mm: float
    started: datetime
    ended: datetime
    reason: str | None
    setup: Setup | None = None
    across_mm: Span | None = None
    length_known: bool = True
    frames: int = 0
    measured: int = 0  # those of the frames that found a lattice
    mesh: MeshMeasurement | None = None
    edges: Sides = (False, False)  # kept only where there are several cameras
    id: str = field(default_factory=lambda: uuid4().hex)

    def count(self, mesh: MeshMeasurement | None) -> None:
        self.frames += 1
        if mesh is None:
            return
        self.measured += 1
        mean, share = self.mesh or mesh, 1 / self.measured
        means = {name: getattr(mean, name) * (1 - share) + getattr(mesh, name) * share for name in MEANS}
        self.mesh = dataclasses.replace(mesh, **means)

    def stretch(self) -> Stretch:
        return Stretch(
            self.id,
            (self.start_mm, self.end_mm),
            self.started,
            max(self.started, self.ended),  # the clock may have been set back
            self.reason,
            self.across_mm,
            self.length_known,
            self.frames,
            self.mesh,
            self.setup,
        )

    def continues(self, other: "Piece") -> bool:
        """Whether the two, lying end to end, are one stretch."""
        if self.setup != other.setup or self.edges != other.edges:
            return False
        if self.across_mm is None or other.across_mm is None:
            return (self.reason, self.length_known) == (other.reason, other.length_known)
        changes_mm = [
            abs(mine - theirs) for mine, theirs in zip(self.across_mm, other.across_mm, strict=True)
        ]
        same_cell = self.start_mm // STRETCH_MM == other.start_mm // STRETCH_MM
        return same_cell and max(changes_mm) <= WIDTH_CHANGE_MM


class Coverage:
    """Holds the stretches that a frame may still change. Earlier ones are final, and only in the store."""

    def __init__(self, final_mm: float | None = None, gap: Stretch | None = None) -> None:
        """`final_mm` is where a resumed roll's stored stretches end, and `gap` the last, if it goes on."""
        self.setup: Setup | None = None  # of what is booked from now on
        self._pieces: list[Piece] = []
        self._final_mm = -math.inf if final_mm is None else final_mm
        self._gap: Piece | None = None
        if gap:
            self._gap = Piece(
                *gap.along_mm, gap.started, gap.ended, gap.reason, length_known=False, id=gap.id
            )
        self._changed: dict[str, Piece] = {}
        self._removed: list[str] = []

    @property
    def end_mm(self) -> float:
        return self._pieces[-1].end_mm if self._pieces else self._final_mm

    @property
    def start_mm(self) -> float:
        if self._pieces:
            return self._pieces[0].start_mm
        return math.inf if self._final_mm == -math.inf else self._final_mm

    @property
    def gap(self) -> Stretch | None:
        """The gap of unknown length that ends the roll, until `end_gap`."""
        return self._gap.stretch() if self._gap else None

    def unseen_from(self, span: Span) -> float | None:
        """Where the first uninspected mesh in `span` begins."""
        return next((max(piece.start_mm, span[0]) for piece in self.over(span) if piece.reason), None)

    def skip(self, span: Span, reason: str, now: datetime) -> None:
        """Books as uninspected whatever the roll lacks to reach over `span`."""
        start_mm, end_mm = span
        if self.end_mm == -math.inf:
            self._insert(0, Piece(start_mm, end_mm, now, now, reason, self.setup))
            return
        if end_mm > self.end_mm:
            self._insert(len(self._pieces), Piece(self.end_mm, end_mm, now, now, reason, self.setup))
        if self._final_mm == -math.inf and start_mm < self._pieces[0].start_mm:
            self._insert(0, Piece(start_mm, self._pieces[0].start_mm, now, now, reason, self.setup))

    def approach(self, span: Span, reason: str, now: datetime) -> None:
        """Books as uninspected what lies between the roll so far and a `span` that does not touch it."""
        if self.end_mm > -math.inf:
            self.skip((span[1], span[0]), reason, now)

    def inspect(
        self,
        span: Span,
        across_mm: Span,
        mesh: MeshMeasurement | None,
        now: datetime,
        edges: Sides = (False, False),
    ) -> None:
        """Books a look that touches the roll so far. One that shows no new mesh changes nothing."""
        start_mm, end_mm = max(span[0], self._final_mm), span[1]
        if start_mm >= end_mm:
            return
        fresh = [(max(p.start_mm, start_mm), min(p.end_mm, end_mm)) for p in self.over(span) if p.reason]
        if not self._pieces:
            fresh = [(start_mm, end_mm)]
        else:
            fresh += [(start_mm, self._pieces[0].start_mm), (self.end_mm, end_mm)]
        fresh = [(low, high) for low, high in fresh if low < high]
        for low, high in fresh:
            self._clear(low, high)
            while low < high:
                cell_end_mm = min(high, (low // STRETCH_MM + 1) * STRETCH_MM)
                at = bisect_left(self._pieces, low, key=lambda piece: piece.start_mm)
                self._insert(at, Piece(low, cell_end_mm, now, now, None, self.setup, across_mm, edges=edges))
                low = cell_end_mm
        for piece in self.over(span) if fresh else ():
            if piece.setup == self.setup:
                piece.count(mesh)
                self._changed[piece.id] = piece

    def lose_track(self, until_mm: float, reason: str, since: datetime, now: datetime) -> None:
        """Books a gap of unknown length, or lengthens the one that goes on.

        No later frame can vouch for mesh before its end.
        """
        if self._gap is None:
            start_mm = 0.0 if self.end_mm == -math.inf else self.end_mm
            self._gap = Piece(start_mm, start_mm + MIN_GAP_MM, since, now, reason, length_known=False)
            self._pieces.clear()
        gap = self._changed[self._gap.id] = self._gap
        gap.end_mm, gap.ended = max(gap.end_mm, round(until_mm, 3)), now
        self._final_mm = gap.end_mm

    def end_gap(self) -> float:
        self._gap = None
        return self._final_mm

    def forget(self, before_mm: float) -> None:
        """Makes the stretches that end before `before_mm` final."""
        if count := bisect_right(self._pieces, before_mm, key=lambda piece: piece.end_mm):
            self._final_mm = self._pieces[count - 1].end_mm
            del self._pieces[:count]

    def take_changes(self) -> tuple[tuple[Stretch, ...], tuple[str, ...]]:
        """The stretches that are new or changed since the last call, and the ids of those that are gone."""
        stretches = tuple(piece.stretch() for piece in self._changed.values())
        removed = tuple(self._removed)
        self._changed, self._removed = {}, []
        return stretches, removed

    def drop_changes(self) -> None:
        self._changed, self._removed = {}, []

    def over(self, span: Span) -> list[Piece]:
        first = bisect_right(self._pieces, span[0], key=lambda piece: piece.end_mm)
        return self._pieces[first : bisect_left(self._pieces, span[1], key=lambda piece: piece.start_mm)]

    def _insert(self, at: int, piece: Piece) -> None:
        """Lengthens a neighbour where the piece continues it."""
        for other in self._pieces[max(at - 1, 0) : at + 1]:
            touching = other.end_mm == piece.start_mm or other.start_mm == piece.end_mm
            if touching and other.continues(piece):
                other.start_mm = min(other.start_mm, piece.start_mm)
                other.end_mm = max(other.end_mm, piece.end_mm)
                other.ended = piece.ended
                if other.across_mm and piece.across_mm:
                    left_mm = max(other.across_mm[0], piece.across_mm[0])
                    other.across_mm = left_mm, max(left_mm, min(other.across_mm[1], piece.across_mm[1]))
                self._changed[other.id] = other
                return
        self._pieces.insert(at, piece)
        self._changed[piece.id] = piece

    def _clear(self, low: float, high: float) -> None:
        """Cuts a length out of the uninspected stretch that holds it, if one does."""
        for piece in self.over((low, high)):
            at = bisect_left(self._pieces, piece.start_mm, key=lambda other: other.start_mm)
            rests = [span for span in ((piece.start_mm, low), (high, piece.end_mm)) if span[0] < span[1]]
            kept = [dataclasses.replace(piece, start_mm=start, end_mm=end) for start, end in rests]
            if len(kept) == 2:
                kept[1].id = uuid4().hex
            if not kept:
                self._changed.pop(piece.id, None)
                self._removed.append(piece.id)
            self._pieces[at : at + 1] = kept
            self._changed.update((rest.id, rest) for rest in kept)
