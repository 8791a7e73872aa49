"""The station's own faults: its processes, lost frames, the budget, storage and the clock."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from service.alarms import Condition
from service.alarms.events import Events
from service.clock import Clock
from service.line.child import Failure
from service.line.report import Report
from service.line.status import NO_FRAMES
from service.station import Folder, Station, of_camera
from service.status import CameraStatus, Status

WINDOW_S = 10.0  # for rates
FEW_FRAMES = 3  # over the budget, which one stall of the machine explains
SLIVER_MM = 1.0  # at full rate one bad frame leaves less than this, until the next one covers it
ADVICE = {
    "dark": "the picture is dark; check the lamp and the lens cap",
    "blinded": "the picture is overexposed; shorten the exposure or shield the stray light",
    "defocused": "the picture is blurred; check the focus, the lens and the exposure time",
    "faint": "the wire is too faint to show a break; clean the lens, or add light",
    "fouled": "dirt on the lens hides the mesh; clean it",
    "covered": "something covers the mesh",
    "no_mesh": "no mesh is in view; the roll may have ended",
    "wrong_size": "the picture is not of the calibrated size; calibrate again",
    "lost": "frames were lost, and no others covered their mesh",
    "incomplete": "frames arrive with parts missing; check the cable, the MTU and the socket buffers",
    "between_frames": "frames do not overlap; trigger more often or slow the line",
    "between_views": "no camera sees a strip between two views; check across_mm, and for a slit in the mesh",
    "motion_unknown": "the mesh's motion cannot be followed; check the line's speed and the light",
    "unreadable": "an image file cannot be read; the log names it",
    "error": "inspecting a picture failed; the log has the cause",
    "not_stored": "findings could not be stored, so their mesh counts as uninspected",
}
PLC_ADVICE = {"motion_unknown": "the PLC's position was stale or has leapt; anchor the roll once it is back"}
# Reasons whose alarm is raised elsewhere.
HAVE_THEIR_OWN = ("restart", "source_down", "net_error", "encoder_slip", "no_frames")


class _Counts(NamedTuple):
    at_s: float
    inspected: int
    lost: int
    over_budget: int
    restarts: int


class LineWatch:
    def __init__(self, station: Station) -> None:
        self._live = not isinstance(station.source, Folder)
        self._advice = ADVICE | (PLC_ADVICE if station.plc_position else {})
        self._clock, self._events = Clock(), Events()
        self._counts = deque([_Counts(time.monotonic(), 0, 0, 0, 0)])
        self._dropped = 0
        self._report: Report | None = None
        self._names = station.names
        self._troubles: dict[str, str] = {}  # by camera, of two reports in a row
        self._losses: dict[str, tuple[int, float]] = {}  # each camera's lost frames, and when they last rose

    def note(self, report: Report) -> None:
        before, self._report = self._report, report
        self._troubles = {
            name: now.trouble
            for name, now, then in zip(
                self._names, report.glimpses, before.glimpses if before else (), strict=False
            )
            if now.trouble and now.trouble == then.trouble
        }
        for entry in report.entries:
            for stretch in entry.stretches:
                if stretch.reason and stretch.along_mm[1] - stretch.along_mm[0] >= SLIVER_MM:
                    blamed = [(lane.reason, lane.camera) for lane in stretch.lanes or () if lane.reason]
                    for reason, camera in blamed or [(stretch.reason, "")]:
                        self._uninspected(reason, camera)

    def conditions(
        self, status: Status, sources: list[Failure | None], inspection: Failure | None
    ) -> list[Condition]:
        conditions: list[Condition] = []
        parts: Sequence[CameraStatus | Status] = status.cameras or [status]
        for name, camera, failure in zip(self._names, parts, sources, strict=True):
            if camera.state == "uninspectable" and name in self._troubles:
                self._uninspected(self._troubles[name], name)
            if failure:
                conditions.append(Condition("source_down", "fault", failure.reason, name))
            if camera.reason == (message := of_camera(name, NO_FRAMES)):
                conditions.append(Condition("no_frames", "fault", message, name))
        if status.storage.dropped > self._dropped:
            self._dropped = status.storage.dropped
            self._uninspected("not_stored")
        if jump_s := self._clock.jump_s():
            message = f"the clock was set by {jump_s:+.0f} s, and stored times jump with it; check its source"
            self._events.add(Condition("clock_jumped", "warning", message))
        conditions[:0] = [*self._events.conditions(), *self._rates(status)]
        if inspection:
            conditions.append(Condition("inspection_down", "fault", inspection.reason))
        if status.storage.error:
            conditions.append(Condition("storage", "fault", status.storage.error))
        if self._report and status.state != "finished":
            conditions += self._report.conditions
            conditions += [Condition("gpu_unused", "warning", warning) for warning in self._report.warnings]
        return conditions

    def _uninspected(self, reason: str, camera: str = "") -> None:
        if reason not in HAVE_THEIR_OWN:
            advice = self._advice.get(reason, f"mesh goes uninspected: {reason}")
            self._events.add(Condition(reason, "fault", of_camera(camera, advice), camera))

    def _rates(self, status: Status) -> Iterator[Condition]:
        frames = status.frames
        self._counts.append(
            now := _Counts(
                time.monotonic(),
                frames.inspected,
                frames.lost,
                frames.over_budget,
                status.restarts.inspection,
            )
        )
        while self._counts[1].at_s < now.at_s - WINDOW_S:
            self._counts.popleft()
        _, inspected, lost, over, restarts = (
            late - early for late, early in zip(now, self._counts[0], strict=True)
        )
        for camera in status.cameras:
            if camera.frames.lost != self._losses.get(camera.name, (0, 0.0))[0]:
                self._losses[camera.name] = camera.frames.lost, now.at_s
        if lost > 0 and self._live:
            names = ", ".join(name for name, (_, at_s) in self._losses.items() if at_s > self._counts[0].at_s)
            cause = "check the network"
            if restarts:
                cause = "the inspection was restarted"
            elif over > inspected / 2:
                cause = "they come faster than they are inspected"
            message = f"{lost:.0f} frames were lost in {WINDOW_S:.0f} s; {cause}"
            yield Condition("frames_lost", "warning", of_camera(names, message))
        if over > max(inspected / 100, FEW_FRAMES) and self._live:
            message = (
                f"{over:.0f} of {inspected:.0f} frames took over {status.budget_ms:g} ms; check the load"
            )
            yield Condition("over_budget", "warning", message)
