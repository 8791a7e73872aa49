"""Which of one camera's frames the books have answered for."""

from dataclasses import dataclass
from typing import Self

from models.findings import Inspection
from service.line.source_process import RUN_FRAMES


@dataclass(slots=True)
class Account:
    index: int | None  # of its last frame
    exposed: int | None  # the last index that a frame or a glance has told of
    accounted: int  # frames with a lower index are booked, or an earlier roll's concern
    missed: str = "restart"  # why frames before the next one were not seen
    latest: Inspection | None = None  # of a glance too; None after a frame with no picture

    @classmethod
    def after(cls, index: int | None) -> Self:
        return cls(index, index, 0 if index is None else index + 1)

    @property
    def sees(self) -> bool:
        return self.latest is not None and self.latest.verdict != "uninspectable"

    def restarted(self, index: int) -> bool:
        """A camera that was restarted counts anew."""
        return self.exposed is not None and (self.exposed + 1) // RUN_FRAMES != (index + 1) // RUN_FRAMES

    def expose(self, index: int) -> int:
        """Gives the steps since the last frame or glance."""
        steps, self.exposed = 0 if self.exposed is None else index - self.exposed, index
        return steps

    def book(self, index: int) -> str:
        """Gives the reason for any mesh between the last frame and this one."""
        reason = "between_frames" if self.accounted == index else self.missed
        self.accounted, self.missed = index + 1, "lost"
        return reason

    def close(self, offered: int) -> int | None:
        """Gives the index of the roll's last frame, if that never came."""
        end, before = max(offered, 0 if self.exposed is None else self.exposed + 1), self.accounted
        self.accounted = max(before, end)
        return end - 1 if end > before else None
