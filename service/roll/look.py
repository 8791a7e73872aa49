"""One camera's frame, on its way into the books."""

from dataclasses import dataclass
from datetime import datetime

from models.findings import Inspection, Pixels


@dataclass(frozen=True, slots=True)
class Look:
    lane: int
    position_mm: float  # the books', when it was taken
    view_mm: float
    passed_over: str  # the reason for any mesh between the lane so far and this frame
    now: datetime
    reason: str = ""  # why it has no picture that could be judged
    picture: tuple[Inspection, Pixels] | None = None
