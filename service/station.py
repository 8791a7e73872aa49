"""station.toml: one place on a line, with one camera or several side by side."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, model_validator

from acquisition.camera.settings import Signal
from models.calibration.optics import PLAIN, Optics
from models.recipe import Recipe, load_recipe
from models.toml_file import ConfigError, RelativePath, Section, read_toml
from service.settings.api import Api
from service.settings.cameras import VIEW_KEYS, Mounted, mounted
from service.settings.database import refuse_misshapen
from service.settings.forward import Forward
from service.settings.modbus import Marker, Modbus
from service.settings.mqtt import Mqtt
from service.settings.plant import Plant
from service.settings.position import (
    MM_PER_S,
    SAFE_PITCHES,
    Image,
    PlcEncoder,
    PlcPosition,
    PlcSpeed,
    Speed,
    Trigger,
)
from service.settings.sources import Calibration as Calibration
from service.settings.sources import Camera as Camera
from service.settings.sources import Folder as Folder
from service.settings.sources import MeshMoves
from service.settings.sources import Simulator as Simulator
from service.settings.storage import Storage

QUARTER_TURNS = {"up": 0, "left": 1, "down": 2, "right": 3}  # clockwise, until the mesh moves up


class Station(Section):
    """With `cameras`, its `source`, `mesh_moves` and `calibration` are the first one's."""

    format: Literal[1] = 1
    data_dir: RelativePath = Field(Path("data"), validate_default=True)
    recipe: RelativePath | None = None
    provider: Literal["auto", "cuda", "tensorrt", "cpu"] = "auto"
    mesh_moves: MeshMoves = "up"  # in the image
    source: Folder | Camera | Simulator = Field(discriminator="kind")
    position: (
        Annotated[Trigger | Speed | Image | PlcEncoder | PlcSpeed, Field(discriminator="kind")] | None
    ) = None
    calibration: Calibration | None = None
    cameras: tuple[Mounted, ...] = ()
    plant: Plant = Plant()
    api: Api = Api()
    storage: Storage = Storage()
    mqtt: Mqtt | None = None
    forward: Forward | None = None
    modbus: Modbus | None = None
    marker: Marker | None = None

    @property
    def views(self) -> tuple[Self, ...]:
        """Each camera as a station of its own."""
        return tuple(
            self.model_copy(update={key: getattr(camera, key) for key in VIEW_KEYS} | {"cameras": ()})
            for camera in self.cameras
        ) or (self,)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the `views`. A single camera's is empty."""
        return tuple(camera.name for camera in self.cameras) or ("",)

    @property
    def middle(self) -> int:
        """The place among the `views` of the camera that even a narrow roll is likely to pass."""
        lanes = sorted(range(len(self.cameras)), key=lambda lane: self.cameras[lane].across_mm) or [0]
        return lanes[(len(lanes) - 1) // 2]

    def view(self, name: str | None) -> Self:
        """For work on one camera's pictures, so with several it must be named. Raises `ConfigError`."""
        if self.cameras and name is None:
            raise ConfigError(
                f"the station has several cameras; give --camera, one of {', '.join(self.names)}"
            )
        return self.views[self.lane(name)]

    def lane(self, name: str | None) -> int:
        """A camera's place among the `views`; the `middle`, if none is named. Raises `ConfigError`."""
        if name is None:
            return self.middle
        if not self.cameras:
            raise ConfigError("the station has no [[cameras]], so name none")
        if name not in self.names:
            raise ConfigError(f"no camera is named {name!r}; the station has {', '.join(self.names)}")
        return self.names.index(name)

    @property
    def uncalibrated(self) -> bool:
        return isinstance(self.source, Camera) and not self.true_scale

    @property
    def true_scale(self) -> bool:
        """Unlike `uncalibrated`, which warns, this does not take a folder's scale on trust."""
        return all(one.calibration for one in self.cameras or (self,)) or isinstance(self.source, Simulator)

    @property
    def warnings(self) -> list[str]:
        source, warnings = self.source, self.mqtt.warnings if self.mqtt else []
        warnings += self.forward.warnings if self.forward else []
        if self.uncalibrated and self.cameras:
            names = ", ".join(camera.name for camera in self.cameras if not camera.calibration)
            warnings.append(f"uncalibrated: {names}; run `wiresight calibrate --camera NAME` for each")
        elif self.uncalibrated:
            warnings.append("uncalibrated: sizes use the recipe's mm_per_px; add [calibration]")
        for name, view in zip(self.names, self.views, strict=True):
            if problem := view.wrong_size(view.size_px):
                warnings.append(of_camera(name, problem))
        by_clock = isinstance(source, Camera) and source.trigger in ("software", "fixed")
        if by_clock and isinstance(self.position, Trigger):
            warnings.append('positions count frames, but no encoder times them: the trigger is not "line1"')
        if self.marker and not (self.modbus or "marker" in self.outputs):
            warnings.append("[marker] drives nothing; add [modbus], or a marker line in source.outputs")
        return warnings

    @property
    def outputs(self) -> Mapping[Signal, int]:
        """On any camera."""
        sources = [one.source for one in self.cameras or (self,) if isinstance(one.source, Camera)]
        return {signal: line for source in sources for signal, line in source.outputs.items()}

    @property
    def signals(self) -> bool:
        """Something takes the signals for a PLC."""
        return bool(self.modbus or self.outputs)

    @property
    def plc_position(self) -> PlcPosition | None:
        return self.position if isinstance(self.position, PlcPosition) else None

    @property
    def on_a_clock(self) -> bool:
        """Frames must keep coming. Only an encoder makes silence a standstill; a replay passes no mesh."""
        return isinstance(self.position, Speed | Image | PlcPosition) and not isinstance(self.source, Folder)

    @property
    def mm_per_px(self) -> float | None:
        """Overrides the recipe's."""
        return self.calibration.mm_per_px if self.calibration else None

    @property
    def camera_optics(self) -> Optics:
        """For pictures as the source gives them."""
        return self.calibration.optics if self.calibration else PLAIN

    @property
    def optics(self) -> Optics:
        """For upright pictures."""
        return self.camera_optics.turned(QUARTER_TURNS[self.mesh_moves])

    @property
    def size_px(self) -> tuple[int, int] | None:
        """Of the source's pictures, where this file sets it."""
        if isinstance(self.source, Camera):
            return self.source.region_px[2:] if self.source.region_px else None
        return self.source.size_px if isinstance(self.source, Simulator) else None

    def wrong_size(self, size_px: tuple[int, int] | None) -> str | None:
        """Why the calibration does not hold for the source's pictures of this size."""
        calibrated = self.camera_optics.size_px
        if size_px is None or calibrated is None or size_px == calibrated:
            return None
        return (
            "[calibration] is for pictures of {}×{} px, so those of {}×{} are not inspected; "
            "calibrate again at this size".format(*calibrated, *size_px)
        )

    def misfit(self, recipe: Recipe) -> str | None:
        """Why this station cannot run the recipe."""
        for camera, view in zip(self.cameras, self.views, strict=False):
            try:
                problem = view.misfit(
                    Recipe(**dict(recipe) | {"mm_per_px": view.mm_per_px or recipe.mm_per_px})
                )
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            if problem:
                return of_camera(camera.name, problem)
        position, fps = self.position, self.source.fps
        if not (isinstance(position, Image) and recipe.mesh and fps):
            return None
        step_mm, pitch_mm = position.max_m_per_min * MM_PER_S / fps, recipe.mesh.weft_pitch_mm
        if step_mm <= SAFE_PITCHES * pitch_mm:
            return None
        return (
            f'position.kind = "image" is ambiguous here: at max_m_per_min = '
            f"{position.max_m_per_min:g} and fps = {fps:g} the mesh can move {step_mm:.3g} mm a frame, "
            f"and it looks alike every {pitch_mm:.3g} mm. Raise source.fps to "
            f"{math.ceil(fps * step_mm / (SAFE_PITCHES * pitch_mm))}, lower position.max_m_per_min, "
            "or use an encoder."
        )

    @model_validator(mode="before")
    @classmethod
    def _check_tables(cls, values: Any, info: ValidationInfo) -> Any:
        if "database" in values:
            raise ValueError(
                "[database] belongs in the plant's file, which `wiresight serve` starts. A station keeps its "
                "records in data_dir, and sends them to the plant's database with [forward]"
            )
        if not isinstance(values.get("mqtt"), dict | Mqtt | None):  # the usual error would quote a password
            raise ValueError("mqtt is one section: write [mqtt], and under it host")
        refuse_misshapen(values, "forward")
        if isinstance(values.get("camera"), list):
            raise ValueError("the sections of several cameras are spelt [[cameras]], each with an s")
        for name, kinds in (
            ("source", ("folder", "genicam", "simulator")),
            ("position", ("trigger", "speed", "image", "plc_encoder", "plc_speed")),
        ):
            table = values.get(name)
            if isinstance(table, str):
                raise ValueError(f'{name} is a section: write [{name}], and under it kind = "{table}"')
            if isinstance(table, dict) and table.get("kind") not in kinds:
                problem = f"= {table['kind']!r} is unknown" if "kind" in table else "is missing"
                raise ValueError(
                    f"{name}.kind {problem}; under [{name}] set kind to one of {', '.join(kinds)}"
                )
        return (
            values | mounted(values, (info.context or {}).get("folder", Path()))
            if "cameras" in values
            else values
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.position is None and isinstance(self.source, Camera):
            raise ValueError(
                'a camera needs [position]: kind = "trigger" with mm_per_frame, '
                'kind = "speed" with m_per_min, or kind = "image"'
            )
        if self.plc_position and isinstance(self.source, Folder):
            raise ValueError(
                "a folder's pictures were taken earlier, so no PLC can place them; change position.kind"
            )
        if self.plc_position and isinstance(self.source, Camera) and self.source.trigger == "line1":
            raise ValueError(
                'a position from the PLC needs frames that keep coming: set source.trigger = "fixed"'
            )
        if self.plc_position and not (self.modbus and self.modbus.writers):
            raise ValueError(
                'the PLC must write this position: under [modbus], set writers = ["its address"]'
            )
        if "marker" in self.outputs and not self.marker:
            raise ValueError("source.outputs has a marker line; add [marker] with distance_mm")
        if isinstance(self.source, Simulator) and any(view.mesh_moves != "up" for view in self.views):
            raise ValueError("the simulator's mesh always moves up; remove mesh_moves")
        by_clock = isinstance(self.source, Camera) and self.source.trigger != "line1"
        if self.cameras and by_clock and isinstance(self.position, Trigger):
            raise ValueError(
                'cameras can count one encoder only by its pulses: set source.trigger = "line1" and wire '
                "them to all, or change position.kind"
            )
        return self


def of_camera(name: str, message: str) -> str:
    return f"camera {name}: {message}" if name else message


def load_view(path: Path | None, camera: str | None) -> Station | None:
    """For commands that take --config and --camera."""
    if path is None and camera is not None:
        raise ConfigError("--camera needs --config, the file of the station that has it")
    return read_toml(path, Station).view(camera) if path else None


def load_station(path: Path) -> tuple[Station, Recipe]:
    """The station, and its recipe at the station's scale."""
    station = read_toml(path, Station)
    _ = station.plant.zone  # better to fail here than in every request
    recipe = load_recipe(station.recipe, station.mm_per_px)
    if problem := station.misfit(recipe):
        raise ConfigError(f"{path}: {problem}")
    return station, recipe
