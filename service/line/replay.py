"""Knows a folder again, so that a restart does not book its frames a second time."""

import hashlib
from pathlib import Path

from acquisition.images import ImageError, list_images
from models.calibration.optics import PLAIN
from models.recipe import Recipe
from service.records import Replayed
from service.station import Folder, Station


def recognise(folder: Folder, station: Station, recipe: Recipe, stored: Replayed | None) -> Replayed:
    """Keeps the count of frames if the files and settings are the stored ones. Files may have been added."""
    folders = [_stamps(view.source.path) for view in station.views if isinstance(view.source, Folder)]

    def key(count: int) -> str:
        facts = folders[0][:count], folder.fps, station.position, station.mesh_moves, recipe.model_dump_json()
        optics = "" if station.optics == PLAIN else ascii(station.optics)  # older stations keep their keys
        cameras = "".join(
            ascii((files[:count], camera.model_dump(exclude={"source": True, "calibration": {"date"}})))
            for camera, files in zip(station.cameras, folders, strict=False)
        )
        return f"{count}:{hashlib.sha256((ascii(facts) + optics + cameras).encode()).hexdigest()}"

    known = stored and stored.key == key(int(stored.key.partition(":")[0]))
    return Replayed(key(max(map(len, folders))), stored.frames if stored and known else 0)


def _stamps(folder: Path) -> list[tuple[str, int, int]]:
    try:
        return [_stamp(path) for path in list_images(folder)]
    except ImageError:  # the source will report it
        return []


def _stamp(path: Path) -> tuple[str, int, int]:
    try:
        facts = path.stat()
    except OSError:
        return path.name, 0, 0
    return path.name, facts.st_size, facts.st_mtime_ns
