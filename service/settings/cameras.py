"""[[cameras]] in station.toml: what each inherits from [source], and what they must agree on."""

import difflib
import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from models.toml_file import ConfigError, Section, check_values
from service.settings.sources import Calibration, Camera, Folder, MeshMoves, Offset, Simulator

MAX_CAMERAS = 16
VIEW_KEYS = ("source", "mesh_moves", "calibration")  # a station of one camera has them at its top
OWN_KEYS = ("name", "across_mm", "along_mm", "mesh_moves", "calibration")  # the rest are the source's
# One line passes under all of them.
SHARED_KEYS = {
    "genicam": ("kind", "trigger"),
    "folder": ("kind", "fps"),
    "simulator": (
        *("kind", "fps", "m_per_min", "defects_per_m", "anomalies_per_m"),
        *("seed", "frames", "loop_mm", "edges_mm"),
    ),
}


class Mounted(Section):
    """One of [[cameras]], with what it has inherited."""

    name: str = Field(strict=True)
    across_mm: float = Field(ge=0, le=20_000, strict=True)  # its view's left edge
    along_mm: Offset = 0.0  # its view's top edge; more is further upstream
    mesh_moves: MeshMoves = "up"
    source: Folder | Camera | Simulator = Field(discriminator="kind")
    calibration: Calibration | None = None

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,31}", name):
            raise ValueError('give up to 32 letters, digits, dots, hyphens and underscores, such as "left-1"')
        return name


def mounted(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """From a station file's values, its `cameras` and the first one's `VIEW_KEYS`. Raises `ValueError`."""
    found = []
    for number, table in enumerate(_tables(values), 1):
        try:
            found.append(check_values(table, Mounted, f"[[cameras]] number {number}", folder))
        except ConfigError as error:
            raise ValueError(str(error)) from error
    _check(found)
    return {key: getattr(found[0], key) for key in VIEW_KEYS} | {"cameras": found}


def _tables(values: dict[str, Any]) -> list[dict[str, Any]]:
    """Each camera's, with a whole `source` of its own."""
    cameras, source = values["cameras"], values.get("source")
    if not (isinstance(cameras, list | tuple) and all(isinstance(camera, dict) for camera in cameras)):
        raise ValueError("cameras is a list of sections: write [[cameras]], in double brackets, above each")
    if len(cameras) < 2:
        raise ValueError("[[cameras]] is for two or more; put a single camera's keys under [source]")
    if len(cameras) > MAX_CAMERAS:
        raise ValueError(f"{len(cameras)} cameras are more than the {MAX_CAMERAS} that one station takes")
    if not isinstance(source, dict):
        raise ValueError("[[cameras]] needs [source], with kind and the keys that the cameras share")
    if "calibration" in values:
        raise ValueError(
            "each camera has its own calibration: move [calibration] below its [[cameras]] as "
            "[cameras.calibration], or remove it and run `wiresight calibrate --camera NAME`"
        )
    found = []
    for camera in cameras:
        if shared := [key for key in SHARED_KEYS[source["kind"]] if key in camera]:
            raise ValueError(f"{shared[0]} is the same for all cameras; move it from [[cameras]] to [source]")
        if source["kind"] == "folder" and "path" not in camera and "path" not in source:
            raise ValueError(
                'each camera replays a folder of its own: add path = "..." under every [[cameras]]'
            )
        if "mm_per_px" in camera:
            raise ValueError("a camera's mm_per_px belongs under [cameras.calibration], below its other keys")
        if "source" in camera:
            raise ValueError("a camera's source keys go straight under its [[cameras]]; remove its source")
        own = {key: value for key, value in camera.items() if _is_own(key)}
        rest = {key: value for key, value in camera.items() if key not in own}
        found.append({"mesh_moves": values.get("mesh_moves", "up")} | own | {"source": source | rest})
    return found


def _check(cameras: Sequence[Mounted]) -> None:
    for camera in cameras:
        if camera.source.kind == "genicam" and not isinstance(camera.source.camera, str):
            raise ValueError(
                f'camera {camera.name} needs camera = "its serial number or id": an index would name '
                "another camera whenever one is away. Given a wrong one, `wiresight doctor` lists them"
            )
    for one, other in combinations(cameras, 2):
        both = f"cameras {one.name} and {other.name}"
        if one.name.casefold() == other.name.casefold():
            raise ValueError(f"two cameras are named {one.name}; give each its own name")
        if (one.across_mm, one.along_mm) == (other.across_mm, other.along_mm):
            raise ValueError(f"{both} have the same offsets; set across_mm to each view's left edge")
        if one.source.kind == other.source.kind == "genicam" and one.source.camera == other.source.camera:
            raise ValueError(f"{both} are one device, {one.source.camera!r}; give each its own camera")
        if one.source.kind == other.source.kind == "folder" and one.source.path == other.source.path:
            raise ValueError(f"{both} read one folder, {one.source.path}; give each its own path")


def _is_own(key: str) -> bool:
    """A misspelt one too, so that its error suggests the right key."""
    return bool(difflib.get_close_matches(key.lower(), OWN_KEYS, 1, 0.8))
