"""Evidence on disk. A picture is never rewritten: a better one gets a new name."""

import logging
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import cv2

from service.records import Evidence
from service.store.database import StoreError

Part = Literal["jpg", "png"]  # the picture, the mask
JPEG_QUALITY = 95  # a lossless picture costs several times the CPU, which the line shares

log = logging.getLogger(__name__)


class Pictures:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{folder}: {error.strerror}; check data_dir") from error

    def save(self, roll_id: int, evidence: Evidence) -> str:
        """Returns the new name once both files would survive a power cut."""
        name = f"{roll_id}/{uuid.uuid4().hex}"
        encoded: dict[Part, tuple[bool, cv2.typing.MatLike]] = {
            "jpg": cv2.imencode(".jpg", evidence.picture, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)),
            "png": cv2.imencode(".png", evidence.mask, (cv2.IMWRITE_PNG_BILEVEL, 1)),
        }
        if not all(done for done, _ in encoded.values()):
            raise ValueError(f"cannot encode a picture of shape {evidence.picture.shape}")
        roll_folder = self._folder / str(roll_id)
        try:
            if not roll_folder.is_dir():
                roll_folder.mkdir(parents=True)
                _sync_folder(self._folder)
            for part, (_, data) in encoded.items():
                with self._path(name, part).open("wb") as file:
                    file.write(data.data)
                    file.flush()
                    os.fsync(file.fileno())
            _sync_folder(roll_folder)
        except OSError as error:
            self.remove([name])
            raise StoreError(f"{roll_folder}: {error.strerror}") from error
        return name

    def read(self, name: str, part: Part) -> bytes | None:
        try:
            return self._path(name, part).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"{self._path(name, part)}: {error.strerror}") from error

    def remove(self, names: Iterable[str]) -> None:
        """A file that will not go only wastes space, so this raises nothing."""
        for name in names:
            try:
                self._path(name, "jpg").unlink(missing_ok=True)
                self._path(name, "png").unlink(missing_ok=True)
            except OSError as error:
                log.debug("picture %s stays on disk: %s", name, error.strerror)

    def _path(self, name: str, part: Part) -> Path:
        return self._folder / f"{name}.{part}"


def _sync_folder(folder: Path) -> None:
    if os.name != "posix":  # Windows cannot open a folder this way
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
