"""A folder of images, replayed once as if a camera took them."""

import time
from dataclasses import replace
from pathlib import Path

from acquisition.frame import Frame, SourceError
from acquisition.images import ImageError, printable, read_image, require_images


class FolderSource:
    """Gives at most `fps` frames a second. A slow reader slows the replay and loses nothing."""

    def __init__(self, path: Path, fps: float, start: int = 0) -> None:
        """Begins with the file whose index is `start`."""
        try:
            self._paths = require_images(path)
        except ImageError as error:
            raise SourceError(f"{error}; check the source's path") from error
        self._period_s = 1 / fps
        self._index = start
        self._due_s: float | None = None
        self._decoded: Frame | None = None

    def read(self, timeout_s: float) -> Frame | None:
        if self._index >= len(self._paths):
            raise EOFError
        deadline_s = time.monotonic() + timeout_s
        self._decoded = self._decoded or self._decode()
        now_s = time.monotonic()
        due_s = max(now_s, self._due_s or now_s)
        if due_s > max(now_s, deadline_s):
            time.sleep(max(0, deadline_s - now_s))
            return None
        time.sleep(due_s - now_s)
        frame, self._decoded = self._decoded, None
        self._index += 1
        self._due_s = due_s + self._period_s
        return replace(frame, arrived_s=time.monotonic())

    def close(self) -> None:
        """Nothing stays open between reads."""

    def _decode(self) -> Frame:
        path = self._paths[self._index]
        frame = Frame(None, self._index, self._index * self._period_s, 0.0, printable(path.name))
        try:
            return replace(frame, pixels=read_image(path))
        except ImageError as error:
            return replace(frame, fault=str(error))
