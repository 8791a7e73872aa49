"""A picture's verdict: the cascade's, and then what only a run of pictures shows."""

import dataclasses
import logging
import math
from collections.abc import Callable

import cv2
import numpy as np

from models.cascade import Cascade
from models.findings import Inspection, Pixels
from models.runtime import InferenceError, NotANumber
from service.alarms import Condition
from service.alarms.events import Events
from service.alarms.picture import PictureWatch
from service.errors import ServiceError
from service.roll.edges import Edges
from service.station import Station
from service.status import TaughtDrift

TURNS = {"down": cv2.ROTATE_180, "left": cv2.ROTATE_90_CLOCKWISE, "right": cv2.ROTATE_90_COUNTERCLOCKWISE}
FADING = 0.9  # a frame: one stall of the machine must not blunt the watchdog for good

log = logging.getLogger(__name__)


class Judge:
    def __init__(self, cascade: Cascade) -> None:
        self.slowest_s = 0.0
        self.sift: Callable[[Inspection, int], Inspection] | None = None  # also given the picture's width
        self._events = Events()
        self._failing = False
        self.use(cascade)

    def use(self, cascade: Cascade) -> None:
        self.cascade, self._picture = cascade, PictureWatch(cascade.recipe, cascade.optics.flat_field)
        self._net_error: str | None = None  # until the nets answer again
        self.begin_roll()

    @property
    def drift(self) -> TaughtDrift | None:
        return self._picture.taught.drift if self._picture.taught else None

    def begin_roll(self) -> None:
        self.edges = Edges(self.cascade.recipe)

    def conditions(self, blind: bool) -> list[Condition]:
        """`blind` says that the latest picture vouches for nothing."""
        if self._net_error:
            self._events.add(Condition("net_error", "fault" if blind else "warning", self._net_error))
        return self._events.conditions() + self._picture.conditions()

    def inspect(self, pixels: Pixels, name: str, travel_mm: float) -> Inspection:
        failing, self._failing = self._failing, False
        try:
            inspection = self.cascade.inspect(pixels)
            self._net_error = None if inspection.net_runs else self._net_error
        except NotANumber as error:
            self._net_error = str(error)
            self._events.add(Condition("net_error", "warning", str(error)))
            inspection = error.gauged or Inspection("uninspectable", math.inf, reason="net_error")
        except InferenceError:
            raise  # only a new process can mend a lost GPU
        except Exception:  # one odd picture must not cost the seconds that a restart takes
            if not failing:
                log.exception("not inspected: %s", name)
            self._failing = True
            return Inspection("uninspectable", math.inf, reason="error")
        self.slowest_s = max(FADING * self.slowest_s, inspection.elapsed_ms / 1000)
        inspection = self.sift(inspection, pixels.shape[1]) if self.sift else inspection
        inspection = self._picture.review(pixels, inspection, travel_mm)
        if inspection.verdict == "uninspectable":
            return inspection
        if moved := self.edges.check(inspection.edges_px, pixels.shape):
            return dataclasses.replace(inspection, verdict="fail", findings=(*inspection.findings, *moved))
        return inspection


def upright(pixels: Pixels, mesh_moves: str) -> Pixels:
    """Turned so that the mesh moves toward the top."""
    return pixels if mesh_moves == "up" else np.asarray(cv2.rotate(pixels, TURNS[mesh_moves]), np.uint8)


def as_inspected(pixels: Pixels, station: Station, *, turned: bool = False) -> Pixels:
    """A source's picture as the cascade's stages see it: upright, and evenly lit. Distortion stays in it.

    `turned` says that it is upright already, as the line's own frames and stored pictures are.
    """
    pixels, optics = pixels if turned else upright(pixels, station.mesh_moves), station.optics
    if not optics.fits(pixels.shape):
        rows, columns = pixels.shape
        taken_px = (rows, columns) if station.mesh_moves in ("left", "right") else (columns, rows)
        raise ServiceError(station.wrong_size(taken_px))
    return optics.flatten(pixels)
