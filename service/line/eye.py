"""One camera, as the inspection process sees through it."""

import dataclasses
import logging

from acquisition.frame import Frame
from models.cascade import Cascade
from models.findings import Inspection, Pixels
from service.line.judge import Judge, upright
from service.roll.checked import CheckedCount
from service.roll.motion import ImageMotion
from service.roll.position import Encoder, Odometer, SetSpeed, Told
from service.settings.position import MM_PER_S, Image, PlcPosition, Speed, Trigger
from service.station import Camera, Folder, Station

USUAL_ROWS = 1088  # the view's length, until a picture tells better

log = logging.getLogger(__name__)


class Eye:
    def __init__(self, view: Station, cascade: Cascade) -> None:
        self._view, self.judge = view, Judge(cascade)
        self.latest: Inspection | None = None  # of a counted frame
        self.seen: tuple[Pixels, Inspection, bool] | None = None  # the last look, and whether it was a glance
        self.trouble: str | None = None  # why the latest frame vouches for nothing
        self._step_mm = view.position.mm_per_frame if isinstance(view.position, Trigger) else None
        self.view_mm = min(USUAL_ROWS * self.mm_per_px, self._step_mm or float("inf"))

    @property
    def mm_per_px(self) -> float:
        return self.judge.cascade.recipe.mm_per_px

    @property
    def pitch_mm(self) -> float | None:
        mesh = self.judge.cascade.recipe.mesh
        return mesh.weft_pitch_mm if mesh else None

    def look(self, frame: Frame, name: str, travel_mm: float) -> tuple[Frame, Inspection | None]:
        """The frame turned upright, and its inspection if it has a picture."""
        inspection = None
        if frame.pixels is not None:
            pixels = upright(frame.pixels, self._view.mesh_moves)
            frame, self.view_mm = dataclasses.replace(frame, pixels=pixels), len(pixels) * self.mm_per_px
            inspection = self.judge.inspect(pixels, name, travel_mm)
            self.seen = pixels, inspection, frame.glance
        self.trouble = self._trouble_with(frame, inspection)
        return frame, inspection

    def new_odometer(self) -> Odometer:
        position = self._view.position
        if isinstance(position, PlcPosition):
            return Told()
        if isinstance(position, Image):
            return ImageMotion(self.mm_per_px, self.pitch_mm, position.max_m_per_min * MM_PER_S)
        count = (
            SetSpeed(position.m_per_min * MM_PER_S)
            if isinstance(position, Speed)
            else Encoder(self._step_mm, self.mm_per_px, self.view_mm)
        )
        # A folder's pictures may be unrelated, and the simulator's encoder is exact.
        checked = isinstance(self._view.source, Camera) and position and position.check
        return CheckedCount(count, self._step_mm, self.mm_per_px) if checked else count

    def fit(self, odometer: Odometer) -> None:
        """To the recipe's scale and pitch."""
        if isinstance(odometer, Encoder):
            odometer.mm_per_px = self.mm_per_px
        elif isinstance(odometer, CheckedCount):
            odometer.use(self.mm_per_px)
        elif isinstance(odometer, ImageMotion):
            odometer.use(self.mm_per_px, self.pitch_mm)

    def _trouble_with(self, frame: Frame, inspection: Inspection | None) -> str | None:
        if inspection:
            return (inspection.reason or "error") if inspection.verdict == "uninspectable" else None
        if not isinstance(self._view.source, Folder):
            return "incomplete"  # counted, not logged: a bad cable would flood the log
        log.warning("not inspected: %s", frame.fault)
        return "unreadable"
