"""Takes frames from the running line to teach from, spread over as much material as the time allows."""

import time
from dataclasses import dataclass, field

import numpy as np

from service.alarms.picture import likeness
from service.live import Line, LineUnavailable, Sight

LEAST_STEP_MM = 3.0
SPREAD = 2 / 3  # of the time allowed; the rest is slack for a line that pauses
STANDING = 0.7  # likeness; low, since noise sets pictures of a standstill apart
LOOK_S = 0.5
PAUSE_S = 0.1  # after a frame that was of no use, since each one costs the line a copy
MAX_BYTES = 512 << 20


class NoMaterial(Exception):
    """The line does not show enough to teach from; the message says why. The API answers 409."""


@dataclass(slots=True)
class Gathered:
    sights: list[Sight] = field(default_factory=list)
    offered: int = 0
    shortfall: str | None = None  # why there are fewer than were wanted

    @property
    def length_mm(self) -> float | None:
        """From the first frame's top edge to the last one's bottom edge, where the travel is known."""
        places_mm = [sight.scene.travel_mm for sight in self.sights if sight.scene.travel_mm is not None]
        if len(places_mm) < len(self.sights):
            return None
        return max(places_mm) - min(places_mm) + self.sights[-1].view_mm


def gather(line: Line, wanted: int, least: int, timeout_s: float, counted: bool, lane: int = 0) -> Gathered:
    """`counted` says that an encoder gives the travel. Raises `NoMaterial` or `LineUnavailable`."""
    found, began_s = Gathered(), time.monotonic()
    due_s = began_s
    while len(found.sights) < wanted and not found.shortfall:
        sight = line.look(LOOK_S, lane)
        found.offered += sight is not None
        if sight and _is_fresh(sight, found.sights, time.monotonic() >= due_s, counted):
            found.sights.append(sight)
            due_s = began_s + SPREAD * timeout_s * len(found.sights) / (wanted - 1)
            if len(found.sights) < wanted and (len(found.sights) + 1) * sight.pixels.nbytes > MAX_BYTES:
                found.shortfall = f"more would take over {MAX_BYTES >> 20} MiB; use a smaller region"
            continue
        status = line.status()
        if status.state == "stopping":
            raise LineUnavailable("the service is stopping")
        if sight is None and status.state == "finished":
            found.shortfall = "the source has no more frames"
        elif time.monotonic() > began_s + timeout_s:
            fault = status.reason if status.state in ("fault", "starting") else None
            found.shortfall = fault or _why_few(found, timeout_s)
        elif sight:
            time.sleep(PAUSE_S)
    if len(found.sights) < least:
        raise NoMaterial(
            f"teaching needs {least} frames of different material and got {len(found.sights)}: "
            f"{found.shortfall}"
        )
    return found


def _is_fresh(sight: Sight, taken: list[Sight], due: bool, counted: bool) -> bool:
    """Wholly new material is taken at once; a frame that overlaps the others, only when one is due."""
    if sight.scene.glance:
        return False
    if not taken:
        return True
    here_mm = sight.scene.travel_mm
    places_mm = [other.scene.travel_mm for other in taken if other.scene.travel_mm is not None]
    if here_mm is not None and places_mm:
        apart_mm = min(abs(here_mm - place_mm) for place_mm in places_mm)
        if apart_mm < (min(LEAST_STEP_MM, sight.view_mm / 2) if due else 0.99 * sight.view_mm):
            return False
    elif not due:
        return False
    if any(np.array_equal(sight.pixels[::8, ::8], other.pixels[::8, ::8]) for other in taken):
        return False
    # A set speed goes on counting at a standstill. An encoder's steps may be whole pitches, and look alike.
    return (counted and here_mm is not None) or likeness(sight.pixels, taken[-1].pixels) <= STANDING


def _why_few(found: Gathered, timeout_s: float) -> str:
    if not found.offered:
        return f"no frame came in {timeout_s:g} s; start the line, and check the camera's trigger"
    if len(found.sights) <= 1:
        return f"the material did not move in {timeout_s:g} s; start the line, and ask again"
    return f"too little material passed in {timeout_s:g} s; keep the line running, or raise timeout_s"
