"""What the line is doing now, put together from its processes, its books and the latest report."""

import time
from dataclasses import asdict

import numpy as np

from models.tolerances import tolerances
from service.line.keeper import Keeper
from service.line.processes import Processes
from service.line.report import Glimpse, Report
from service.line.supply import Supply
from service.line.tally import Verdicts
from service.settings.position import MM_PER_S
from service.station import Station, of_camera
from service.status import CameraStatus, Frames, Latency, Nets, RecentFinding, Restarts, State, Status

SILENT_S = 4.0  # less than a standstill takes to show
BLIND_S = 60.0  # glances come at least twice in this time
DEFECT_S = 3.0  # long enough to look up at a screen
NO_FRAMES = "no frames come, though the mesh may be moving; check the camera's trigger"
RANKS = ("stopping", "fault", "finished", "starting", "uninspectable", "idle", "inspecting", "outside")

_Found = tuple[State, str | None, str | None]  # with the reason's code, and the reason


def line_status(station: Station, processes: Processes, keeper: Keeper, report: Report | None) -> Status:
    board, recipe, handover = processes.board, processes.recipe, keeper.latest
    tally, bookmark, storage = handover.tally, handover.bookmark, keeper.recorder.status()
    storage.dropped += tally.not_stored
    supplies = processes.supplies
    glimpses = report.glimpses if report else [Glimpse()] * len(supplies)
    cameras = [
        _camera(processes, supply, tally.of(lane), report, glimpses[lane], storing=storage.pending > 0)
        for lane, supply in enumerate(supplies)
    ]
    worst = min(cameras, key=lambda camera: RANKS.index(camera.state))
    state = "idle" if worst.state == "outside" else worst.state
    status = Status(
        state=state,
        reason=worst.reason,
        reason_code=worst.reason_code,
        restarts=Restarts(
            source=sum(one.restarts for one in cameras), inspection=processes.inspection.deaths
        ),
        frames=Frames(
            **{key: sum(getattr(one.frames, key) for one in cameras) for key in Frames.model_fields}
        ),
        budget_ms=tally.budget_ms,
        cameras=cameras if station.cameras else [],
        nets=Nets(runs=tally.net_runs),
        latency_ms=Latency(
            p50=round(tally.percentile_ms(50), 2),
            p99=round(tally.percentile_ms(99), 2),
            max=round(tally.max_ms, 2),
            recent_p99=round(float(np.sort(tally.recent_ms)[-1 - len(tally.recent_ms) // 100]), 2)
            if tally.inspected
            else 0.0,
        ),
        storage=storage,
        source=station.source.kind,
        recipe=recipe.name,
        recipe_version=recipe.version,
        tolerances=tolerances(recipe),
        roll_id=board.roll_id,
        uncalibrated=station.uncalibrated,
    )
    for child in (*(supply.child for supply in supplies), processes.inspection):
        if child.deaths:
            status.warnings.append(f"failures of the {child.name} process since the start: {child.deaths}")
    if state == "idle" and time.monotonic() - max(supply.pictured_s for supply in supplies) > BLIND_S:
        status.warnings.append("the camera takes no glances, so a dead encoder would look like a standstill")
    if report:
        status.provider, status.model_version = report.provider, report.model_version
        verdicts = [one.verdict for one in glimpses if not one.outside]
        status.verdict = min(verdicts, key=("fail", "uninspectable", None, "pass").index, default=None)
        middle = glimpses[station.middle]
        shown = next((one for one in (middle, *glimpses) if one.mesh), middle)
        status.mesh, status.drift = shown.mesh, shown.drift
        status.warnings += report.warnings
        if bookmark.roll_id == status.roll_id:
            status.position_mm, status.approximate = round(bookmark.position_mm, 3), bookmark.approximate
            status.m_per_min = round(bookmark.mm_per_s / MM_PER_S, 3)
    if state in ("fault", "starting"):  # an old pass must not stand for mesh that nobody sees
        status.verdict = None
    age_s = time.monotonic() - tally.failed_s
    if tally.failed and (status.verdict == "fail" or age_s < DEFECT_S):
        status.defect = RecentFinding(classes=sorted(tally.failed_with), age_s=age_s)
    return status


def _camera(
    processes: Processes,
    supply: Supply,
    counts: Verdicts,
    report: Report | None,
    glimpse: Glimpse,
    storing: bool,
) -> CameraStatus:
    state, code, reason = _line_state(processes, report, storing) or ("inspecting", None, None)
    own = _own_state(supply, report, glimpse)
    # Only a failure counts while the inspection starts or has ended.
    if own and (state == "inspecting" or supply.failure) and RANKS.index(own[0]) < RANKS.index(state):
        state, code, reason = own
    outside = glimpse.outside and state in ("inspecting", "idle")
    shared = supply.feed
    return CameraStatus(
        name=supply.name,
        state="outside" if outside else state,
        reason="the roll does not reach its view" if outside else reason,
        reason_code=None if outside else code,
        # An old pass must not stand for mesh that nobody sees.
        verdict=None if state in ("fault", "starting") else glimpse.verdict,
        mesh=glimpse.mesh,
        frames=Frames(
            received=shared.received,
            lost=shared.lost + supply.lost_in_crashes,
            queued=supply.ring.waiting,
            **asdict(counts),
        ),
        restarts=supply.child.deaths,
        across_mm=supply.across_mm,
        uncalibrated=supply.view.uncalibrated,
    )


def _line_state(processes: Processes, report: Report | None, storing: bool) -> _Found | None:
    inspection = processes.inspection
    if processes.board.stopping:
        return "stopping", None, None
    if inspection.failure:
        return "fault", "inspection_down", inspection.failure.reason
    if inspection.done and not storing:
        return "finished", "source_ended", "the source has no more frames"
    if report is None or not (inspection.working or inspection.done):
        return "starting", "loading_models", "loading the models"
    return None


def _own_state(supply: Supply, report: Report | None, glimpse: Glimpse) -> _Found | None:
    def named(message: str) -> str:
        return of_camera(supply.name, message)

    if supply.failure:
        return "fault", "source_down", supply.failure.reason
    if not supply.child.has_worked:
        return "starting", "opening_source", named("opening the source")
    if supply.overdue:
        return "fault", "no_frames", named(NO_FRAMES)
    if supply.child.still_s > SILENT_S:
        return "fault", "source_silent", named("the source does not answer")
    for condition in report.conditions if report else ():
        if (condition.kind, condition.subject) == ("no_frames", supply.name):
            return "fault", "no_frames", condition.message
    if glimpse.trouble:
        return "uninspectable", glimpse.trouble, named(glimpse.trouble)
    if not report or report.moved_s is None or time.monotonic() - report.moved_s > supply.idle_s:
        return "idle", "standing", "the mesh is not moving"
    return None
