"""Teaches a recipe from the running line, and shelves it."""

import os
import threading
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection

import cv2

from models.findings import Pixels
from models.teaching.lesson import MIN_IMAGES, teach
from service.line.apart import apart
from service.line.child import Parcel
from service.line.judge import as_inspected
from service.live import Line
from service.recipes.gathering import Gathered, gather
from service.recipes.shelf import Shelf
from service.settings.position import Image, PlcPosition, Speed
from service.station import Station

LIMIT_S = 300.0  # it gets only the time that the line leaves
FEW_VIEWS = 5.0


class Busy(Exception):
    """Another lesson is under way. The API answers 409."""


@dataclass(frozen=True, slots=True)
class Taught:
    number: int
    frames: int
    length_mm: float | None
    material: str
    suspects: list[tuple[str, str]]
    notes: list[str]


class Teacher:
    def __init__(self, station: Station, shelf: Shelf) -> None:
        self._station, self._shelf = station, shelf
        self._turn = threading.Lock()

    def teach(
        self,
        name: str,
        frames: int,
        false_alarm_pct: float,
        timeout_s: float,
        actor: str,
        line: Line,
        lane: int = 0,
    ) -> Taught:
        """Raises `Busy`, `NoMaterial`, `RecipeRefused`, `LineUnavailable` or `StoreError`."""
        if not self._turn.acquire(blocking=False):
            raise Busy("a recipe is being taught already; wait for its answer")
        try:
            counted = not isinstance(self._station.position, Speed | Image | PlcPosition)
            found = gather(line, frames, MIN_IMAGES, timeout_s, counted, lane)
            pictures = [(f"frame {number}", sight.pixels) for number, sight in enumerate(found.sights, 1)]
            mm_per_px = found.sights[-1].scene.mm_per_px
            arguments = Parcel(pictures), self._station.views[lane], name, mm_per_px, false_alarm_pct
            toml, material, suspects, notes = apart("teaching", _learn, arguments, line, LIMIT_S)
            length_mm = found.length_mm and round(found.length_mm, 1)
            facts = {"frames": len(pictures), "length_mm": length_mm, "material": material}
            number, _ = self._shelf.add_recipe(toml.encode(), "the taught recipe", actor, line, facts)
        finally:
            self._turn.release()
        notes = [*notes, *self._notes(found, frames)]
        return Taught(number, len(pictures), length_mm, material, suspects, notes)

    def _notes(self, found: Gathered, wanted: int) -> list[str]:
        notes, last = [], found.sights[-1]
        if found.shortfall:
            notes.append(f"only {len(found.sights)} of {wanted} frames were taken: {found.shortfall}")
        if found.length_mm and found.length_mm < FEW_VIEWS * last.view_mm * 0.99:
            notes.append(
                f"the frames overlap, and show {found.length_mm:.0f} mm of material, so false alarms may be "
                "more frequent than asked for; a longer timeout_s spreads them further"
            )
        if self._station.uncalibrated:
            notes.append(
                f"the station is uncalibrated, so sizes rest on the running recipe's "
                f"{last.scene.mm_per_px:g} mm a pixel; run `wiresight calibrate`"
            )
        return notes


def _learn(
    pipe: Connection,
    pictures: list[tuple[str, Pixels]],
    station: Station,
    name: str,
    mm_per_px: float,
    false_alarm_pct: float,
) -> None:
    pipe.send(os.getpid())
    cv2.setNumThreads(1)
    pictures = [(frame, as_inspected(pixels, station, turned=True)) for frame, pixels in pictures]
    lesson = teach(pictures, name, mm_per_px, false_alarm_pct, replace(station.optics, light=()))
    pipe.send((lesson.toml, lesson.material, lesson.suspects, lesson.notes))
