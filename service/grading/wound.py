"""The mesh that is wound on a roll, and what is on record about it."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import RowMapping

from service.grading.shapes import Place
from service.lanes import seen_strips
from service.records import Lane, Setup, Span


class Length(NamedTuple):
    from_mm: float
    to_mm: float
    reason: str | None  # why it is uninspected
    known: bool = True
    across_mm: Span = (0.0, 0.0)
    setup: Setup | None = None
    means_mm: tuple[float | None, ...] = ()  # by `lengths.MEASURES`
    lanes: tuple[Lane, ...] = ()  # where it is uninspected, and there are several cameras


class Flaw(NamedTuple):
    from_mm: float
    to_mm: float
    id: str
    length_mm: float  # without what lies on a leader
    across_mm: Span
    label: str
    found_as: str
    review_state: str | None
    approximate: bool

    @property
    def width_mm(self) -> float:
        return self.across_mm[1] - self.across_mm[0]

    @property
    def size_mm(self) -> float:
        return round(max(self.length_mm, self.width_mm), 6)


@dataclass(slots=True)
class Wound:
    roll: RowMapping
    to_cutter_mm: float
    start_mm: float
    end_mm: float
    marks: list[tuple[float, float, str]] = field(default_factory=list)
    leaders: list[Span] = field(default_factory=list)
    lengths: list[Length] = field(default_factory=list)  # with the leaders, they tile the roll
    flaws: list[Flaw] = field(default_factory=list)  # those that count, in order
    estimates: list[Span] = field(default_factory=list)  # gaps of unknown length, even on a leader
    unplaced: list[Span] = field(default_factory=list)  # among gaps of which an anchor gave only the sum
    anchored_mm: float = 0.0  # the length of all gaps that an anchor sized
    uncounted: list[Span] = field(default_factory=list)  # an anchor found them; they may lie anywhere before
    views_mm: Span | None = None  # across, where there are several cameras
    rejected: int = 0
    arrived: bool = True  # false at the plant, while its station has more to forward
    last_ran: dict[str, datetime] = field(default_factory=dict)  # by recipe version
    found_by: set[tuple[str, str, str]] = field(default_factory=set)  # recipe, its version, the models'
    pictures: dict[str, str] = field(default_factory=dict)  # by defect id

    @property
    def is_open(self) -> bool:
        return self.roll["closed"] is None

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm

    def digest(self) -> str:
        """Of the records alone, so that neither retention nor an upgrade outdates a released report."""
        names = [self.roll[name] for name in ("name", "order", "lot", "width_mm")]
        digest = hashlib.sha256(repr((names, self.rejected)).encode())
        for kind, facts in (
            ("ends", [(self.start_mm, self.end_mm)]),
            ("mark", self.marks),
            ("estimate", self.estimates),
            ("unplaced", self.unplaced),
            ("length", (part[:5] for part in self.lengths)),
            ("lanes", ((*part[:2], seen_strips(part.lanes)) for part in self.lengths if part.lanes)),
            ("flaw", ((*flaw[:3], *flaw[4:]) for flaw in self.flaws)),
        ):
            for fact in facts:  # one by one, since `repr` keeps Python's lock
                # To the micrometre, where a split that was joined again leaves them.
                digest.update(f"{kind} {fact[0]:z.3f} {fact[1]:z.3f} {fact[2:]!r}".encode())
        return digest.hexdigest()

    def place(self, along_mm: float) -> Place:
        return Place(
            along_mm=along_mm,
            from_start_mm=along_mm - self.start_mm,
            from_end_mm=self.end_mm - along_mm,
            counter_mm=along_mm + self.to_cutter_mm,
        )
