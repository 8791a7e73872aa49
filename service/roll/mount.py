"""Where one of several cameras looks at the roll."""

from dataclasses import dataclass

from models.calibration.optics import PLAIN, Optics

USUAL_COLUMNS = 2048


@dataclass(frozen=True, slots=True)
class Mount:
    name: str
    across_mm: float  # the view's left edge
    along_mm: float  # its top edge, past the books' position: a camera further upstream has more
    width_mm: float | None  # None until a picture tells
    mm_per_px: float
    optics: Optics = PLAIN

    @property
    def right_mm(self) -> float:
        return self.across_mm + (self.width_mm or USUAL_COLUMNS * self.mm_per_px)
