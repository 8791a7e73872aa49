"""Drift from the state in which the recipe was taught. The recipe holds it, so no restart can move it."""

import statistics
from collections import deque

from models.appearance import Appearance
from models.calibration.optics import FlatField
from models.findings import Inspection, Pixels
from models.recipe import Recipe
from service.alarms import Condition
from service.alarms.margins import Margin
from service.status import TaughtDrift

MOVING_EVERY, STANDING_EVERY = 2, 8  # frames from one measurement to the next
MEASUREMENTS = 6  # on end, to raise or to clear
RELEASE = 0.8  # of the drift that raises an alarm
FRESH_VIEWS = 0.5  # from one place on the roll to the next; a defect is in view at two or three
PLACES = 16
LEAST_ROOM = 0.1  # for the score, where good material lies at the limit
AGAIN = "or teach again if that is meant"


class TaughtWatch:
    """A defect in view may explain any drift, so a frame that fails counts only on fresh material."""

    def __init__(self, recipe: Recipe, flat: FlatField | None) -> None:
        assert recipe.taught
        self._taught, self._flat, rules = recipe.taught, flat, recipe.alarms
        self._off, self._score = rules.off, recipe.taught.score
        self._darker, self._brighter, self._softer = (
            Margin(percent / 100, MEASUREMENTS, RELEASE)
            for percent in (rules.brightness_pct, rules.brightness_pct, rules.sharpness_pct)
        )
        self._warn_rise, self._risen = rules.score_pct / 100, False
        self._places_px: deque[float] = deque(maxlen=PLACES)
        self._rises: deque[float] = deque(maxlen=PLACES)
        self._shares: tuple[float, float] | None = None
        self._frames = STANDING_EVERY  # since the last measurement
        self._moved = self._fresh = False  # since then

    @property
    def drift(self) -> TaughtDrift | None:
        if self._shares is None:
            return None
        rise = statistics.median(self._rises) if self._rises else None
        return TaughtDrift(brightness=self._shares[0], sharpness=self._shares[1], score=rise)

    def note(self, pixels: Pixels, inspection: Inspection, moved_to_px: float | None) -> None:
        """`moved_to_px` is the travel so far, where the pictures show that the material has moved."""
        self._frames += 1
        if moved_to_px is not None:
            self._moved = True
            if all(abs(moved_to_px - place) >= FRESH_VIEWS * len(pixels) for place in self._places_px):
                self._places_px.append(moved_to_px)
                self._fresh = True
                self._note_score(inspection)
        due = self._frames >= (MOVING_EVERY if self._moved else STANDING_EVERY)
        if due and (self._fresh or inspection.verdict == "pass"):
            self._frames, self._moved, self._fresh = 0, False, False
            self._note_look(Appearance.of(pixels, inspection.seen_px, self._flat))

    def conditions(self) -> list[Condition]:
        if self._shares is None:
            return []
        (brightness, sharpness), found = self._shares, []
        light = f"brightness is {brightness:.0%} of what was taught"
        if self._darker.near:
            message = f"{light}; clean or replace the lamp, check aperture and exposure, {AGAIN}"
            found.append(Condition("dimming", "warning", message))
        if self._brighter.near:
            message = f"{light}; shield stray light, check lamp, aperture and exposure, {AGAIN}"
            found.append(Condition("brightening", "warning", message))
        if self._softer.near:
            message = (
                f"sharpness is {sharpness:.0%} of what was taught; clean and focus the lens, "
                "lock its ring, and check that this is the recipe's product"
            )
            found.append(Condition("focus_drift", "warning", message))
        if self._risen:
            score = self._score + statistics.median(self._rises) * self._room
            message = (
                f"the usual anomaly score has risen from {self._score:.2f} to {score:.2f}, and frames fail "
                "above 1; look at the product and clean the lens, and teach again if the product is good"
            )
            found.append(Condition("score_drift", "warning", message))
        return found

    @property
    def _room(self) -> float:
        return max(1 - self._score, LEAST_ROOM)

    def _note_look(self, look: Appearance) -> None:
        brightness = look.brightness / self._taught.brightness
        self._shares = brightness, look.sharpness / self._taught.sharpness
        self._darker.note(1 - brightness)
        self._brighter.note(brightness - 1)
        self._softer.note(1 - self._shares[1])
        if any(one.kind not in (*self._off, "score_drift") for one in self.conditions()):
            self._rises.clear()  # the picture explains the score, and one cause gets one alarm
            self._risen = False

    def _note_score(self, inspection: Inspection) -> None:
        if inspection.anomaly_score is None or _in_a_lane(inspection):
            return
        self._rises.append((inspection.anomaly_score - self._score) / self._room)
        if self._risen:
            self._risen = statistics.median(self._rises) > RELEASE * self._warn_rise
        else:
            self._risen = sum(rise > self._warn_rise for rise in self._rises) >= 0.75 * PLACES


def _in_a_lane(inspection: Inspection) -> bool:
    """Its findings lie within a quarter of the width: one defect, perhaps running, gives it its score."""
    if not inspection.findings:
        return False
    lefts, _, rights, _ = zip(*(finding.box_px for finding in inspection.findings), strict=True)
    return bool(4 * (max(rights) - min(lefts)) < inspection.seen_px[1] - inspection.seen_px[0])
