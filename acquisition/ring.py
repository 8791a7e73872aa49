"""Carries frames from the source's process to the inspection process through shared memory.

The supervisor makes one `FrameRing` and passes it as an argument to the processes that it spawns. One of them
calls `put`, the other `read`. Either may be killed at any moment and replaced: there is no lock, each counter
has one author, and a frame is published by a single store.

The memory is an anonymous Linux file, so it has no name to leave behind, takes no room in a container's small
/dev/shm, and is committed page by page as frames touch it.
"""

import dataclasses
import mmap
import os
import pickle
import select
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.reduction import DupFd
from typing import Any

import numpy as np

from acquisition.frame import Frame, SourceError

CAPACITY_BYTES = 64 << 20  # thirty 2048×1088 frames: 0.6 s at 49.5 frames/s
MAX_FRAME_BYTES = 101 << 20  # 100 megapixels. A frame larger than the capacity has the ring to itself.
MAX_FRAMES = 256
_ALIGNMENT = 64
_CONTROL = np.dtype(
    [
        *((counter, "u8") for counter in ("begun", "written", "offered", "ended")),  # the writer's
        *((counter, "u8") for counter in ("taken", "released")),  # the reader's
        ("extents", "u8", (MAX_FRAMES, 2)),  # start and stop of frame n, in row n % MAX_FRAMES
    ]
)
_CONTROL_BYTES = 2 * mmap.PAGESIZE


class FrameRing:
    """To its reader, a `Source`."""

    def __init__(self, capacity_bytes: int = CAPACITY_BYTES) -> None:
        memory = os.memfd_create("wiresight-frames")
        os.ftruncate(memory, _CONTROL_BYTES + max(capacity_bytes, MAX_FRAME_BYTES))
        bells = [os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC) for _ in range(2)]
        self._attach(capacity_bytes, [memory, *bells])

    def __getstate__(self) -> tuple[int, list[Any]]:
        return self._capacity_bytes, [DupFd(descriptor) for descriptor in self._descriptors]

    def __setstate__(self, state: tuple[int, list[Any]]) -> None:
        self._attach(state[0], [descriptor.detach() for descriptor in state[1]])

    def _attach(self, capacity_bytes: int, descriptors: list[int]) -> None:
        self._capacity_bytes = capacity_bytes
        self._descriptors = descriptors
        memory, self._frame_bell, self._room_bell = descriptors
        whole = np.frombuffer(mmap.mmap(memory, 0), np.uint8)
        self._control = whole[: _CONTROL.itemsize].view(_CONTROL)[0]
        self._data = whole[_CONTROL_BYTES:]

    @property
    def waiting(self) -> int:
        """Frames written and not yet taken. Any process may ask."""
        taken = int(self._control["taken"])  # first, so that it cannot have overtaken the other
        return int(self._control["written"]) - taken

    @property
    def offered(self) -> int:
        """One more than the index of the last frame put, dropped or not. Glances do not count."""
        return int(self._control["offered"])

    @property
    def ended(self) -> bool:
        """No more frames will be put, though some may still wait."""
        return bool(self._control["ended"])

    @property
    def untouched(self) -> bool:
        """No frame has been put or begun since the last one that was read, so its pixels still stand."""
        return bool(self._control["begun"] == self._control["taken"])

    def put(self, frame: Frame) -> bool:
        """Copies the frame in, or drops it and returns False if the ring is full. Never waits."""
        control = self._control
        if not frame.glance:
            control["offered"] = frame.index + 1
        label, size = _measure(frame)
        start = self._find_room(size)
        if start is None:
            return False
        control["begun"] = control["written"] + 1
        record = self._data[start : start + size]
        record[size - len(label) :] = np.frombuffer(label, np.uint8)
        record[:8].view("u8")[0] = len(label)
        if frame.pixels is not None:
            np.copyto(_pixels(record, frame.pixels.shape), frame.pixels, casting="no")
        control["extents"][control["written"] % MAX_FRAMES] = start, start + size
        control["written"] += 1
        os.eventfd_write(self._frame_bell, 1)
        return True

    def wait_for_room(self, frame: Frame, timeout_s: float) -> bool:
        """For a replay, which may wait: once this returns True, `put` will take the frame."""
        _, size = _measure(frame)
        return _wait([self._room_bell], lambda: self._find_room(size) is not None, timeout_s)

    def rewind(self, offered: int) -> None:
        """Empties it, for a replay that goes on from this index. Neither end may be in use."""
        control = self._control
        control["taken"] = control["released"] = control["written"]
        control["offered"], control["ended"] = offered, 0

    def end(self) -> None:
        """No more frames will be put: `read` raises `EOFError` after the last one."""
        self._control["ended"] = 1
        os.eventfd_write(self._frame_bell, 1)

    def read(self, timeout_s: float) -> Frame | None:
        """The oldest frame, in place and read-only. Its pixels are valid until the next call."""
        self.release()
        if not wait_for_any([self], timeout_s):
            return None
        if (frame := self.peek()) is None:
            raise EOFError
        self._control["taken"] += 1
        return frame

    def release(self) -> None:
        """Gives back the memory of the frame that was read last."""
        self._control["released"] = self._control["taken"]
        os.eventfd_write(self._room_bell, 1)

    def peek(self) -> Frame | None:
        """The frame that `read` will give next, if it is there."""
        control = self._control
        if control["written"] == control["taken"]:
            return None
        start, stop = control["extents"][control["taken"] % MAX_FRAMES]
        record = self._data[start:stop]
        record.flags.writeable = False
        label: tuple[Frame, tuple[int, ...] | None] = pickle.loads(
            record[-int(record[:8].view("u8")[0]) :].data
        )
        frame, shape = label
        return dataclasses.replace(frame, pixels=_pixels(record, shape)) if shape else frame

    def close(self) -> None:
        """Closes this process's end. The memory goes when no process refers to it."""
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _find_room(self, size: int) -> int | None:
        """The lowest gap that fits: a reader that keeps up sees the same few warm pages again and again."""
        held = range(int(self._control["released"]), int(self._control["written"]))
        if not held:
            return 0
        if len(held) == MAX_FRAMES:
            return None
        start = 0
        for begin, end in sorted(self._control["extents"].take(held, axis=0, mode="wrap").tolist()):
            if start + size <= begin:
                break
            start = end
        return start if start + size <= self._capacity_bytes else None


def wait_for_any(rings: Sequence[FrameRing], timeout_s: float) -> bool:
    """Until one of them has a frame or has ended. For their reader."""
    bells = [ring._frame_bell for ring in rings]
    return _wait(bells, lambda: any(ring.waiting or ring.ended for ring in rings), timeout_s)


def _measure(frame: Frame) -> tuple[bytes, int]:
    """A record is the label's length, the pixels from `_ALIGNMENT` on, and at its very end the label."""
    shape, pixel_bytes = (None, 0) if frame.pixels is None else (frame.pixels.shape, frame.pixels.size)
    label = pickle.dumps((dataclasses.replace(frame, pixels=None), shape))
    size = _ALIGNMENT + pixel_bytes + len(label)
    size += -size % _ALIGNMENT
    if size > MAX_FRAME_BYTES:
        raise SourceError(f"{frame.name or 'a frame'} has more than 100 megapixels; use a smaller region")
    return label, size


def _pixels(record: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return record[_ALIGNMENT : _ALIGNMENT + shape[0] * shape[1]].reshape(shape)


def _wait(bells: list[int], ready: Callable[[], bool], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not ready():
        left_s = deadline_s - time.monotonic()
        if left_s <= 0:
            return False
        for bell in select.select(bells, [], [], left_s)[0]:
            with suppress(BlockingIOError):
                os.eventfd_read(bell)
    return True
