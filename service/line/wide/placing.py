"""Where the mesh stood when a frame of any camera was taken. It outlives an inspection process."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from acquisition.frame import Frame
from models.findings import Inspection
from service.line.wide.pulses import Pulses
from service.line.wide.trace import Point, Trace
from service.roll.checked import CheckedCount, Gap
from service.roll.motion import ImageMotion
from service.roll.position import Odometer, Told
from service.settings.position import MM_PER_S, SAFE_PITCHES, Image, Speed, Trigger
from service.station import Camera, Station

DRIFT = 2e-4  # between a camera's clock and this machine's
RESET_S = 10.0  # no frame takes this long to come, so the camera's clock has gone back
GUESS_S = 1.0  # at a set speed
STUCK_S = 0.5  # frames have come for this long, and nobody has placed any


class Place(NamedTuple):
    point: Point | None  # None: the frame vouches for nothing
    gap: Gap | None = None  # before it, for all cameras
    lost: bool = False  # no camera knows the position


@dataclass(slots=True)
class _Lane:
    odometer: Odometer
    offset_s: float = math.inf  # from its clock to this machine's, by the frame that came soonest
    heard_s: float = 0.0
    since_s: float | None = None  # the frame that its odometer's next step counts from
    stuck: tuple[Point | None, float] | None = None  # the front and the time, when it was first not placed
    doubted: Gap | None = None  # it saw this ahead of the leader, which has yet to see for itself


class Placing:
    def __init__(self, station: Station, odometers: list[Odometer], pitch_mm: float | None) -> None:
        self._lanes = [_Lane(odometer) for odometer in odometers]
        self._position, self._own_clocks = station.position, isinstance(station.source, Camera)
        self.pitch_mm = pitch_mm
        self._travel_mm = 0.0
        self.start_over()

    @property
    def odometers(self) -> list[Odometer]:
        return [lane.odometer for lane in self._lanes]

    @property
    def orphaned(self) -> bool:
        """Every camera that counted has gone."""
        return self.trace.front is not None and self.trace.witness is None

    def awaits_tie(self, lane: int) -> bool:
        """Only another camera's frame of the same pulse can place its next one."""
        return bool(self._pulses and self.trace.front) and not self.trace.counts(lane)

    def start_over(self) -> None:
        """Track was lost, so the next frame that measures begins a new trace."""
        position, rate, reach = self._position, 0.0, 0.0
        counted = self._own_clocks and isinstance(position, Trigger)
        self._pulses = Pulses(position.mm_per_frame) if counted and isinstance(position, Trigger) else None
        if isinstance(position, Speed):
            rate, reach = position.m_per_min * MM_PER_S, GUESS_S
        elif isinstance(position, Image):
            reach = min(
                SAFE_PITCHES * (self.pitch_mm or math.inf) / (position.max_m_per_min * MM_PER_S), GUESS_S
            )
        self.trace, self._told = Trace(self._travel_mm, rate, reach), Told()
        for lane in self._lanes:
            lane.since_s = lane.stuck = lane.doubted = None

    def forget(self, lane: int, odometer: Odometer) -> None:
        """The camera's count and clock have ended."""
        self._lanes[lane] = _Lane(odometer)
        self.trace.forget(lane)
        if self._pulses:
            self._pulses.forget(lane)

    def time_s(self, lane: int, frame: Frame) -> float:
        """When it was taken. Its arrival would not do: a camera's process can be late."""
        if not self._own_clocks:
            return frame.exposed_s
        own, late_s = self._lanes[lane], frame.arrived_s - frame.exposed_s
        offset_s = own.offset_s + DRIFT * (frame.arrived_s - own.heard_s)
        own.offset_s = offset_s if 0 < late_s - offset_s < RESET_S else late_s
        own.heard_s = frame.arrived_s
        return frame.exposed_s + own.offset_s

    def place(self, lane: int, frame: Frame, usable: Inspection | None) -> Place:
        """For a frame with a picture."""
        own = self._lanes[lane]
        if isinstance(own.odometer, Told):  # the PLC's reading is the same for all
            if (step_mm := self._told.step(frame, usable)) is None:
                return Place(None, lost=True)
            self._travel_mm += step_mm
            return Place(Point(frame.arrived_s, self._travel_mm))
        at_s, step_mm = self.time_s(lane, frame), own.odometer.step(frame, usable)
        gap = own.odometer.take_gap() if isinstance(own.odometer, CheckedCount) else None
        moment, since = self._pulses.number(lane, frame.index, at_s) if self._pulses else (at_s, own.since_s)
        travel_mm = None
        if moment is None:
            self.trace.forget(lane)
        elif isinstance(own.odometer, ImageMotion) and not usable:  # the next usable frame answers for it
            travel_mm = self.trace.guess(moment)
        else:
            doubted = gap and self.trace.is_led_by_another(lane)
            travel_mm = self.trace.place(lane, moment, since, None if doubted else step_mm, bool(usable))
            own.since_s, own.doubted = at_s, gap if doubted and travel_mm is None else own.doubted
        if moment is None or travel_mm is None:
            if own.stuck is None or own.stuck[0] != self.trace.front:
                own.stuck = self.trace.front, at_s
            return Place(None, lost=self.orphaned or at_s - own.stuck[1] >= STUCK_S)
        own.stuck, self._travel_mm = None, travel_mm
        if not self.trace.led(lane, moment):
            return Place(Point(moment, travel_mm))
        gap = gap or own.doubted
        for one in self._lanes if usable else (own,):
            one.doubted = None
        return Place(Point(moment, travel_mm), gap)
