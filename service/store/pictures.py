"""Pictures on disk. One is never rewritten: a better one gets a new name."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, Protocol

import cv2
from sqlalchemy import Connection

from models.findings import Pixels
from service import posix
from service.records import Evidence
from service.store import catalogue, files
from service.store.database import Transactions

Part = Literal["jpg", "png", "heat.png"]  # the picture, the mask, the heat map
WITH_HEAT = "_h"  # ends the name of a picture that has one
JPEG_QUALITY = 95  # a lossless picture costs several times the CPU, which the line shares
REFERENCE_QUALITY = 85  # a whole frame; good enough to be judged again
SWEEP_BATCH = 500


def parts_of(name: str) -> tuple[Part, ...]:
    """The files of a defect's picture."""
    return ("jpg", "png", "heat.png") if name.endswith(WITH_HEAT) else ("jpg", "png")


class PictureSource(Protocol):
    def read(self, name: str, part: Part) -> bytes | None: ...


class Pictures:
    """Only files that this very database has listed as loose are ever deleted."""

    def __init__(self, folder: Path, database: Transactions) -> None:
        self.folder, self._database = folder, database
        self._uncommitted: set[str] = set()
        self.stuck: str | None = None  # why the latest files to be deleted would not go

    def save(self, roll_id: int, evidence: Evidence) -> str:
        """Returns the new name once its files would survive a power cut."""
        picture = _encode("jpg", evidence.picture, cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)
        mask = _encode("png", evidence.mask, cv2.IMWRITE_PNG_BILEVEL, 1)
        parts: dict[Part, bytes] = {"jpg": picture, "png": mask}
        if evidence.heat:
            parts["heat.png"] = _encode("png", evidence.heat.spread(evidence.picture.shape))
        return self._save(roll_id, parts)

    def save_reference(self, roll_id: int, pixels: Pixels) -> str:
        return self._save(
            roll_id, {"jpg": _encode("jpg", pixels, cv2.IMWRITE_JPEG_QUALITY, REFERENCE_QUALITY)}
        )

    def copy(self, roll_id: int, name: str) -> str | None:
        """A defect's picture under a new name, as `save` gives it; None if it is gone."""
        parts = {part: data for part in parts_of(name) if (data := self.read(name, part))}
        return self._save(roll_id, parts) if len(parts) == len(parts_of(name)) else None

    def read(self, name: str, part: Part) -> bytes | None:
        with files.blamed_on(self.folder), suppress(FileNotFoundError):
            return self._path(name, part).read_bytes()
        self._database.check()  # with the whole folder away, the picture may well exist
        return None

    def size_bytes(self, name: str) -> int:
        """0 if it is gone."""
        paths = [self._path(name, part) for part in parts_of(name)]
        with files.blamed_on(self.folder):
            return sum(path.stat().st_size for path in paths if path.exists())

    def settle(self, names: Iterable[str]) -> None:
        """Their commit is made or given up, so the database now says whether they are needed."""
        self._uncommitted.difference_update(names)

    def spare(self, connection: Connection) -> list[str]:
        """A batch of loose files that are not about to be committed."""
        listed = catalogue.loose(connection, SWEEP_BATCH + len(self._uncommitted))
        return [name for name in listed if name not in self._uncommitted][:SWEEP_BATCH]

    def sweep(self) -> bool:
        """Deletes loose files: replaced, removed, or left by a crash. True if there may be more.

        Only for the process that records: another cannot know which are about to be committed.
        """
        with self._database.read() as connection:
            if not self.spare(connection):
                return False
        # As a writer, so that none is committed between the look and the deletion.
        with self.unless_backing_up() as free, self._database.write() as connection:
            deleted = self.unlink(self.spare(connection) if free else [])
            catalogue.forget_loose(connection, deleted)
        return len(deleted) == SWEEP_BATCH

    def remove(self, names: list[str]) -> None:
        """Loose files, at once if it can be done. The sweep sees to the rest, so this raises nothing."""
        if names:
            with suppress(files.StoreError), self.unless_backing_up() as free:
                self.unlink(names if free else [])

    @contextmanager
    def unless_backing_up(self) -> Iterator[bool]:
        """True while files may be deleted. A backup shares this lock from before its snapshot to its end."""
        with ExitStack() as stack:
            with files.blamed_on(self.folder):
                free = stack.enter_context(posix.exclusive_lock(self.folder))
            yield free

    def unlink(self, names: Iterable[str]) -> list[str]:
        """Returns those that are gone."""
        gone, stuck = [], None
        for name in names:
            try:
                for part in parts_of(name):
                    self._path(name, part).unlink(missing_ok=True)
                gone.append(name)
            except OSError as error:
                stuck = f"{error.filename}: {error.strerror}"
        if gone or stuck:
            self.stuck = None if gone else stuck
        return gone

    def _save(self, roll_id: int, parts: Mapping[Part, bytes]) -> str:
        name = f"{roll_id}/{uuid.uuid4().hex}{WITH_HEAT if 'heat.png' in parts else ''}"
        roll_folder = self.folder / str(roll_id)
        self._uncommitted.add(name)
        try:
            with self._database.write() as connection:
                catalogue.add_loose(connection, [name])
            with files.blamed_on(roll_folder):
                for folder in (self.folder, roll_folder):  # but never the data folder, which may be away
                    if not folder.is_dir():
                        folder.mkdir()
                        posix.sync(folder.parent)
                for part, data in parts.items():
                    self._path(name, part).write_bytes(data)
                    posix.sync(self._path(name, part))
                posix.sync(roll_folder)
        except files.StoreError:
            self.unlink([name])
            self.settle([name])
            raise
        return name

    def _path(self, name: str, part: Part) -> Path:
        return self.folder / f"{name}.{part}"


def _encode(part: Part, pixels: Pixels, *option: int) -> bytes:
    done, data = cv2.imencode(f".{part}", pixels, option)
    if not done:
        raise ValueError(f"cannot encode a picture of shape {pixels.shape}")
    return data.tobytes()
