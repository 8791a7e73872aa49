"""How the station is doing, as the API tells it."""

from dataclasses import astuple
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

from models.findings import Verdict
from models.tolerances import Measure, Tolerance
from service.alarms import Severity
from service.image_result import DECIMALS, Rounded, RoundedMesh
from service.line.tally import BUDGET_MS

State = Literal["starting", "inspecting", "idle", "uninspectable", "fault", "finished", "stopping"]


class Frames(BaseModel):
    """Counts since the service started."""

    received: int = 0
    inspected: int = Field(default=0, description="Frames that got a verdict")
    lost: int = Field(default=0, description="Frames that never came, came unusable or found no room")
    failed: int = Field(default=0, description="Inspected frames with findings")
    uninspectable: int = Field(default=0, description="Inspected frames that were dark, blurred or the like")
    over_budget: int = Field(default=0, description="Inspected frames that took over budget_ms")
    queued: int = Field(default=0, description="Frames that wait for inspection now")


class Nets(BaseModel):
    runs: int = Field(default=0, description="Crops and tiles that went through a net")


class Latency(BaseModel):
    """From the complete frame in host memory to its verdict."""

    p50: float = 0.0
    p99: float = 0.0
    max: float = 0.0
    recent_p99: float = Field(
        default=0.0, description="Over the last 1,000 frames; the others, since the start"
    )


class Storage(BaseModel):
    pending: int = Field(default=0, description="Records that wait to be committed")
    dropped: int = Field(default=0, description="Changes given up; their stretches count as uninspected")
    error: str | None = Field(default=None, description="Why commits are failing, while they are")


class MqttStatus(BaseModel):
    broker: str
    topic: str = Field(description="What every topic begins with")
    station: str = Field(description="The station's identity, as in every message")
    connected: bool
    waiting: int = Field(description="Messages in the outbox that the broker has yet to acknowledge")
    sent: int = Field(description="Those that it has acknowledged since the service started")
    error: str | None = Field(description="Why messages do not get through, while they do not")


class ForwardStatus(BaseModel):
    database: str
    name: str = Field(description="The station's, at the plant")
    connected: bool
    waiting: int = Field(
        description="Records that the plant has yet to get; an estimate while history is sent"
    )
    behind_s: float = Field(description="Since the plant last had every record, or the service started")
    sent: int = Field(description="Records that it has confirmed since the service started")
    refused: int = Field(description="Records that it refuses; they are tried again")
    error: str | None = Field(description="Why records do not get through, while they do not")


class Restarts(BaseModel):
    """How often each process has failed since the service started."""

    source: int = 0
    inspection: int = 0


class ActiveAlarm(BaseModel):
    id: str
    kind: str
    subject: str
    severity: Severity
    message: str
    raised: datetime


class TaughtDrift(BaseModel):
    brightness: Rounded = Field(description="As a share of the taught value")
    sharpness: Rounded = Field(description="Likewise")
    score: Rounded | None = Field(description="The usual anomaly score: 0 is the taught one, and 1 the limit")


def _rounded(limits: Tolerance) -> Tolerance:
    nominal_mm, low_mm, high_mm = (round(value, DECIMALS) for value in astuple(limits)[:3])
    return Tolerance(nominal_mm, low_mm, high_mm, limits.derived)


class RecentFinding(BaseModel):
    classes: list[str] = Field(description="In the latest frame that failed")
    age_s: Rounded


class Plc(BaseModel):
    """The signals as a PLC gets them, and the Modbus server's counts since the service started."""

    ready: bool
    ok: bool
    cause: str | None = Field(description="Why it is not OK, such as defect, unseen or inspection_down")
    stop: bool = Field(description="A stop request stands")
    port: int | None = Field(description="Null where only the camera's lines carry the signals")
    clients: int
    requests: int
    refused: int = Field(description="Requests that were malformed, or not allowed")
    silent_s: Rounded | None = Field(description="Since the last request")
    results_waiting: int
    results_dropped: int
    marks: int
    marks_missed: int


class CameraStatus(BaseModel):
    name: str
    state: State | Literal["outside"] = Field(description="outside: it looks past the roll's edge, no fault")
    reason: str | None = None
    reason_code: str | None = None
    verdict: Verdict | None = Field(default=None, description="Its latest frame's")
    mesh: RoundedMesh | None = Field(default=None, description="Its latest frame's")
    frames: Frames = Frames()
    restarts: int = 0
    across_mm: Rounded = Field(description="Its view's left edge")
    uncalibrated: bool = False


class Status(BaseModel):
    state: State
    reason: str | None = Field(default=None, description="Why the line is not inspecting")
    reason_code: str | None = Field(
        default=None,
        description="The same for a program: loading_models, opening_source, standing, source_ended, "
        "source_down, source_silent, no_frames, inspection_down, stalled or, in the state uninspectable, "
        "the reason that the stretch gets, such as dark",
    )
    defect: RecentFinding | None = Field(
        default=None, description="Set while the latest frame fails, and for 3 s after any that did"
    )
    provider: str | None = Field(default=None, description="Where the nets run, once they are loaded")
    warnings: list[str] = []
    alarms: list[ActiveAlarm] = []
    restarts: Restarts = Restarts()
    frames: Frames = Frames()
    nets: Nets = Nets()
    latency_ms: Latency = Latency()
    budget_ms: float = Field(default=BUDGET_MS, description="For that latency: 27.5 × the cameras")
    storage: Storage = Storage()
    mqtt: MqttStatus | None = Field(default=None, description="Null without [mqtt]")
    forward: ForwardStatus | None = Field(default=None, description="Null without [forward]")
    source: str | None = None
    cameras: list[CameraStatus] = Field(default=[], description="Empty without [[cameras]]")
    recipe: str | None = None
    recipe_version: str | None = None
    model_version: str | None = None
    roll_id: int | None = None
    position_mm: float | None = None
    m_per_min: float = Field(default=0.0, description="The line's recent speed")
    approximate: bool = Field(default=False, description="The position lies past a gap of unknown length")
    verdict: Verdict | None = Field(default=None, description="The latest frame's")
    mesh: RoundedMesh | None = Field(default=None, description="The latest frame's")
    tolerances: dict[Measure, Annotated[Tolerance, PlainSerializer(_rounded)]] = Field(
        default={}, description="The recipe's, by the names in `mesh`"
    )
    drift: TaughtDrift | None = Field(default=None, description="From the state of a taught recipe")
    uncalibrated: bool = Field(default=False, description="A real camera, measuring at the recipe's scale")
    plc: Plc | None = Field(default=None, description="Null with neither [modbus] nor camera outputs")

    @property
    def ready(self) -> bool:
        """A frame would be inspected and its findings kept. A finished replay still serves uploads."""
        return self.state not in ("starting", "fault", "stopping") and self.storage.error is None
