"""What is known of one physical defect, and the rules for whether a new view shows it again."""

import dataclasses
from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

from models.findings import ANOMALY
from service.records import Evidence
from service.roll.views import WARP_CLASSES, Area, View

LARGER_VIEW = 1.25  # an equally clear view replaces the picture if its area is this many times larger
LARGEST_UNNAMED = 8  # an anomaly over this many times a named defect's area holds it, as a wrong pitch does


@dataclass(eq=False, slots=True)
class Track:
    best: View  # gives the class and the picture. Its finding's mask is dropped.
    area: Area
    cut_start: bool  # it may go on past this end
    cut_end: bool
    first_seen: datetime
    last_seen: datetime
    approximate: bool
    versions: tuple[str, str, str] = ("", "", "")  # the recipe's name and version, and the nets', for `best`
    evidence: Evidence | None = None  # until it is sent
    sent: bool = False
    camera: str | None = None  # whose picture it shows, where there are several
    merged_into: "Track | None" = None
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def label(self) -> str:
        return self.best.finding.label

    @property
    def clarity(self) -> int:
        """A whole view of a scrap is no whole view of the defect."""
        return self.best.clarity if 2 * self.best.area.length >= self.area.length else 0

    @property
    def survivor(self) -> "Track":
        track = self
        while track.merged_into:
            track = track.merged_into
        return track

    def grow(self, other: "View | Track") -> None:
        if other.area.start < self.area.start:
            self.cut_start = other.cut_start
        if other.area.end > self.area.end:
            self.cut_end = other.cut_end
        self.area = self.area.joined(other.area)

    def is_bettered_by(self, view: View) -> bool:
        offered = dataclasses.replace(self, best=view).clarity, view.finding.net_label is not None
        held = self.clarity, self.best.finding.net_label is not None
        return offered > held or (offered == held and view.area.size > LARGER_VIEW * self.best.area.size)


@dataclass(frozen=True, slots=True)
class Rules:
    """The rules as they stand for one frame."""

    frame: Area
    slack_mm: float  # how far one defect's box may wander between frames
    border_mm: float  # a box this near the frame's border may be cut by it
    unseen_mm: float  # between this frame and the last one that was inspected

    @property
    def stub_mm(self) -> float:
        """A cut view no longer than this says little about its class."""
        return self.border_mm + self.slack_mm / 2

    def likeness(self, view: View, track: Track) -> float:
        return view.area.likeness(track.area.shared(self.frame))

    def same_class(self, view: View, track: Track) -> bool:
        shared = view.area.shared(track.area)
        if view.finding.label != track.label:
            return False
        if shared.width + self.slack_mm < min(view.area.width, track.area.width) / 2:
            return False
        overlapping = shared.length + self.slack_mm >= min(view.area.length, track.area.length) / 2
        return overlapping or self._continues(view, track)

    def retyped(self, view: View, track: Track) -> bool:
        """The classes differ, but one view was too poor to tell, or both fill the same box."""
        lane = view.area.shared(track.area).width / view.area.joined(track.area).width
        return (
            self.likeness(view, track) >= 0.5
            or self.was_part(track, view)
            or self.is_part(view, track)
            or self.is_stub(view, track)
            or _named_at_times(view, track)
            or (lane >= 0.3 and self._continues(view, track))
        )

    def was_part(self, track: Track, view: View) -> bool:
        """All that was ever seen of the track is a cut piece of what the view shows."""
        stub = self._stub(track.area, view.area) and self._continues(view, track)
        return not track.clarity and (stub or self._inside(track.area, view.area))

    def is_part(self, view: View, track: Track) -> bool:
        """The view is a piece of the track: one of its class, or a cut one of any class."""
        doubtful = not view.clarity or view.finding.label == track.label
        return doubtful and self._inside(view.area, track.area)

    def is_stub(self, view: View, track: Track) -> bool:
        """The view shows the track's last few millimetres, too few to tell their class."""
        return self._stub(view.area, track.area) and self._continues(view, track)

    def _stub(self, inner: Area, outer: Area) -> bool:
        in_lane = outer.left - self.slack_mm <= inner.left and inner.right <= outer.right + self.slack_mm
        return in_lane and inner.length <= min(self.stub_mm, outer.length)

    def _inside(self, inner: Area, outer: Area) -> bool:
        return outer.holds(inner, self.border_mm) and 2 * outer.shared(inner).size >= inner.size

    def _continues(self, view: View, track: Track) -> bool:
        """Cut ends face each other, with no more between them than the borders and what was not seen.

        Only a warp defect is followed through any length that was not seen.
        """
        onward = track.cut_end and view.cut_start and view.area.end > track.area.end
        backward = track.cut_start and view.cut_end and view.area.start < track.area.start
        running = view.finding.label == track.label and track.label in WARP_CLASSES
        unseen_mm = self.unseen_mm if running or self.unseen_mm <= self.border_mm * 4 else 0.0
        return (onward or backward) and -view.area.shared(track.area).length <= 2 * self.border_mm + unseen_mm


def _named_at_times(view: View, track: Track) -> bool:
    """What is near the gauge's limit, as a bent wire may be, is named in some frames and not in others."""
    if ANOMALY not in (view.finding.label, track.label):
        return False
    odd, named = (view.area, track.area) if view.finding.label == ANOMALY else (track.area, view.area)
    return odd.size <= LARGEST_UNNAMED * named.size and 4 * odd.shared(named).size > min(odd.size, named.size)
