"""Prometheus metrics. Labels come from the program or the station's file, so the series are bounded."""

import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import accumulate
from typing import get_args

import anyio
from fastapi import APIRouter, Response
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily

from service.api.families import CONTENT_TYPE, counter, gauge, processes
from service.api.inputs import StationStore, TheLine
from service.line.tally import BOUNDS_MS, Tally
from service.status import CameraStatus, Plc, State, Status
from service.store import Store, StoreError, rolls

STORE_S = 2.0  # how long a scrape waits for the disk
VERSION = version("wiresight")

router = APIRouter(tags=["line"])
_reading = threading.Lock()  # a disk that hangs keeps one thread, and not one for each scrape


@router.get("/metrics", response_class=Response, responses={200: {"content": {CONTENT_TYPE: {}}}})
async def metrics(line: TheLine, store: StationStore) -> Response:
    """Prometheus's text format. The open roll's figures are left out while the database is away."""
    status, stored = line.status(), None
    with anyio.move_on_after(STORE_S):
        own = anyio.CapacityLimiter(
            1
        )  # waiting behind other requests would look like a database that is away
        stored = await anyio.to_thread.run_sync(
            _stored, store, status.roll_id, abandon_on_cancel=True, limiter=own
        )
    readable, disk_and_roll = stored or (False, [])
    scrape = _Scrape(status, line.tally(), readable, disk_and_roll)
    return Response(generate_latest(scrape), media_type=CONTENT_TYPE)


@dataclass(frozen=True, slots=True)
class _Scrape:
    """A prometheus-client collector."""

    status: Status
    tally: Tally
    readable: bool
    disk_and_roll: list[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from _line(self.status)
        yield from _counts(self.status)
        yield from _cameras(self.status.cameras) if self.status.cameras else ()
        yield from _plc(self.status.plc) if self.status.plc else ()
        yield from _mqtt(self.status)
        yield from _forward(self.status)
        yield _stages(self.tally)
        yield gauge("database_readable", "1 if the database answered this scrape", self.readable)
        yield from self.disk_and_roll
        yield from processes()


def _line(status: Status) -> Iterator[Metric]:
    about = {"version": VERSION, "source": status.source, "provider": status.provider}
    info = GaugeMetricFamily("wiresight_info", "What runs, and where the nets run", labels=list(about))
    info.add_metric([value or "" for value in about.values()], 1)
    yield info
    states = {state: state == status.state for state in get_args(State)}
    yield gauge("state", "1 for the line's state", states, "state")
    yield gauge("ready", "1 while a frame would be inspected and its findings kept", status.ready)
    yield gauge("uncalibrated", "1 if a real camera measures at the recipe's scale", status.uncalibrated)
    yield gauge("speed_meters_per_second", "The line's recent speed", status.m_per_min / 60)
    yield gauge("frames_queued", "Frames that wait for inspection", status.frames.queued)
    yield gauge("storage_pending", "Records that wait to be committed", status.storage.pending)
    yield gauge("storage_failing", "1 while commits fail", status.storage.error is not None)
    if status.drift:
        shares = status.drift.model_dump(exclude_none=True)
        yield gauge("taught_drift_ratio", "The status's drift from the taught state", shares, "measure")
    alarms = GaugeMetricFamily("wiresight_alarms_active", "Active alarms", labels=["kind", "severity"])
    for labels, number in Counter((alarm.kind, alarm.severity) for alarm in status.alarms).items():
        alarms.add_metric(labels, number)
    yield alarms


def _counts(status: Status) -> Iterator[Metric]:
    frames = status.frames
    yield counter("frames_received", "Frames that came from the source", frames.received)
    yield counter("frames_inspected", "Frames that got a verdict", frames.inspected)
    yield counter("frames_lost", "Frames that never came, came unusable or found no room", frames.lost)
    yield counter("frames_failed", "Inspected frames with findings", frames.failed)
    yield counter("frames_uninspectable", "Frames that were dark, blurred or the like", frames.uninspectable)
    yield counter("frames_over_budget", "Frames that took longer than the budget", frames.over_budget)
    yield counter("net_runs", "Crops and tiles that went through a net", status.nets.runs)
    yield counter("storage_dropped", "Changes given up; their mesh is uninspected", status.storage.dropped)
    yield counter("restarts", "Failures of each child process", status.restarts.model_dump(), "process")


def _cameras(cameras: list[CameraStatus]) -> Iterator[Metric]:
    states = GaugeMetricFamily("wiresight_camera_state", "1 for its state", labels=["camera", "state"])
    for camera in cameras:
        for state in (*get_args(State), "outside"):
            states.add_metric([camera.name, state], state == camera.state)
    yield states
    for name in ("received", "inspected", "lost", "failed", "uninspectable"):
        counts = {camera.name: getattr(camera.frames, name) for camera in cameras}
        yield counter(
            f"camera_frames_{name}", f"Its share of wiresight_frames_{name}_total", counts, "camera"
        )
    restarts = {camera.name: camera.restarts for camera in cameras}
    yield counter("camera_restarts", "Failures of its process", restarts, "camera")


def _plc(plc: Plc) -> Iterator[Metric]:
    yield gauge("plc_signal", "1 while it is on", plc.model_dump(include={"ready", "ok", "stop"}), "signal")
    yield gauge("plc_clients", "Open Modbus connections", plc.clients)
    yield counter("plc_requests", "Modbus requests", plc.requests)
    yield counter("plc_refused", "Requests that were malformed, or not allowed", plc.refused)
    yield gauge("plc_results_waiting", "Results that are not yet acknowledged", plc.results_waiting)
    yield counter("plc_results_dropped", "Results that found no room", plc.results_dropped)
    yield counter("plc_marks", "Pulses of the marker", plc.marks)
    yield counter("plc_marks_missed", "Defects that a gap kept from being marked", plc.marks_missed)


def _forward(status: Status) -> Iterator[Metric]:
    if link := status.forward:
        yield gauge("forward_up", "1 while the plant's database takes records", link.connected)
        yield gauge("forward_waiting", "Records that the plant has yet to get", link.waiting)
        yield gauge("forward_behind_seconds", "Since the plant last had every record", link.behind_s)
        yield gauge("forward_refused", "Records that the plant's database refuses", link.refused)
        yield counter("forward_sent", "Records that the plant has confirmed", link.sent)


def _mqtt(status: Status) -> Iterator[Metric]:
    if link := status.mqtt:
        yield gauge("mqtt_up", "1 while the broker takes messages", link.connected and not link.error)
        yield gauge("mqtt_waiting", "Messages that wait in the outbox", link.waiting)
        yield counter("mqtt_sent", "Messages that the broker has acknowledged", link.sent)


def _stages(tally: Tally) -> Metric:
    family = HistogramMetricFamily(
        "wiresight_stage_seconds", "A frame's time in each stage; frame is their sum", labels=["stage"]
    )
    bounds = [*(str(bound_ms / 1000) for bound_ms in BOUNDS_MS), "+Inf"]
    for stage, histogram in tally.stages.items():
        buckets = list(zip(bounds, accumulate(histogram.counts), strict=True))
        family.add_metric([stage], buckets, histogram.total_ms / 1000)
    return family


def _stored(store: Store, roll_id: int | None) -> tuple[bool, list[Metric]]:
    """Whether the database answers, and what could be read."""
    found: list[Metric] = []
    if not _reading.acquire(timeout=STORE_S):
        return False, found
    try:
        with suppress(OSError):
            disk = shutil.disk_usage(store.data_dir)
            found.append(gauge("disk_free_bytes", "Free space in the data folder", disk.free))
            found.append(gauge("disk_size_bytes", "Size of the data folder's disk", disk.total))
        with store.database.read() as connection:
            roll = rolls.find(connection, roll_id or 0)
    except StoreError:
        return False, found
    finally:
        _reading.release()
    if roll:
        unseen_mm = max(roll["length_mm"] - roll["inspected_mm"], 0)
        found += [
            gauge("roll_id", "The open roll", roll["id"]),
            gauge("roll_length_meters", "The open roll's length", roll["length_mm"] / 1000),
            gauge("roll_uninspected_meters", "How much of it was not inspected", unseen_mm / 1000),
            gauge("roll_unknown_gaps", "Its gaps of unknown length", roll["unknown_gaps"]),
            gauge("roll_defects", "Its defects", roll["defect_count"]),
        ]
    return True, found
