"""Whether what two cameras have tracked is one defect."""

import math
from dataclasses import dataclass

from models.findings import ANOMALY
from service.records import Span
from service.roll.matching import Track
from service.roll.views import Area

OFF_MM = 2.5  # how far two cameras' offsets may be wrong against each other
SLIVER_MM = 20.0  # a piece that a view's side cuts to less than this says little about its class
WEFT_CLASSES = ("missing_weft", "dense_weft")  # these run across the roll


@dataclass(frozen=True, slots=True)
class Seam:
    """Between a view on the left, and one on the right."""

    left_view: Span
    right_view: Span
    border_mm: float  # a box this near a view's side may be cut by it
    weft_skew_deg: float

    @property
    def overlap_mm(self) -> Span:
        """It runs backward where the views lie apart."""
        return self.right_view[0], self.left_view[1]

    def fit(self, left: Track, right: Track) -> tuple[bool, float] | None:
        """None for two defects. Else more is surer: the same class first, and then the nearer."""
        low, high = self.overlap_mm
        cut_left, cut_right = (
            left.area.right >= high - self.border_mm,
            right.area.left <= low + self.border_mm,
        )
        one, other, same = self.at_seam(left), self.at_seam(right), left.label == right.label
        if low - high > 2 * self.border_mm:  # only a weft is followed past another camera's view
            long = min(left.area.width, right.area.width) >= (low - high) / 2
            if not (same and left.label in WEFT_CLASSES and cut_left and cut_right and long):
                return None
        shared = one.shared(other)
        facing = cut_left and cut_right
        if not facing and shared.width + OFF_MM < max(min(one.width, other.width), 0.0) / 2:
            return None
        if shared.length + OFF_MM < min(one.length, other.length) / 2:
            return None
        slivers = (cut_left and _sliver(left, one, right, other)) or (
            cut_right and _sliver(right, other, left, one)
        )
        if not (same or slivers or _alike(one, other, ANOMALY in (left.label, right.label))):
            return None
        return same, -sum(abs(mine - theirs) for mine, theirs in zip(one, other, strict=True))

    def holds_both(self, whole: Track, one: Track, other: Track) -> bool:
        """One camera shows as one what the other shows as two."""
        room, both = self.at_seam(whole), self.at_seam(one).joined(self.at_seam(other))
        slack_mm = self.border_mm / 3
        fits = both.width <= room.width + slack_mm and both.length <= room.length + slack_mm
        return fits and one.label == other.label

    def at_seam(self, track: Track) -> Area:
        """Its part in the overlap. A skewed weft's box is far longer than the weft is where it gets there."""
        area, (low, high) = track.area, sorted(self.overlap_mm)
        left, right = max(area.left, low), min(area.right, high)
        if track.label not in WEFT_CLASSES:
            return Area(left, area.start, right, area.end)
        slope = math.tan(math.radians(self.weft_skew_deg))
        middle_mm = (area.start + area.end + slope * (low + high - area.left - area.right)) / 2
        half_mm = max(area.length - abs(slope) * area.width, min(area.length, self.border_mm)) / 2
        return Area(left, middle_mm - half_mm, right, middle_mm + half_mm)


def _sliver(piece: Track, its: Area, whole: Track, theirs: Area) -> bool:
    """The piece is narrow, and ends within the whole, or where the whole has yet to be seen."""
    starts = whole.cut_start or its.start >= theirs.start - 2 * OFF_MM
    ends = whole.cut_end or its.end <= theirs.end + 2 * OFF_MM
    return piece.area.width < SLIVER_MM and starts and ends and 2 * its.width + 2 * OFF_MM >= theirs.width


def _alike(one: Area, other: Area, unnamed: bool) -> bool:
    """They fill much the same box. What is near the gauge's limit is named by one camera only."""
    shared, joined, least = one.shared(other), one.joined(other), 0.35 if unnamed else 0.6
    return shared.width + OFF_MM >= least * joined.width and shared.length + OFF_MM >= least * joined.length
