"""The service's calls that only Linux has."""

import ctypes
import fcntl
import multiprocessing
import os
import signal
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # malloc.h


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """A child started in here never sees Ctrl-C or SIGTERM, so the parent can stop the children in order."""
    resource_tracker.ensure_running()  # its first start would unblock them
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def die_with_parent() -> None:
    """By the kernel's hand, since a call to a dead camera can keep every Python thread from running."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    parent = multiprocessing.parent_process()
    if parent and parent.pid != os.getppid():
        os._exit(1)


def limit_reads(pipe: Connection, timeout_s: float) -> None:
    """A read of this two-way pipe that gets no byte for so long raises `BlockingIOError`."""
    with socket.socket(fileno=os.dup(pipe.fileno())) as end:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", round(timeout_s), 0))


def share_one_heap() -> None:
    """Otherwise glibc gives threads heaps of their own, and each grows to the largest job it ever had."""
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """Otherwise glibc returns each frame's arrays to the kernel, and the next frame faults them in."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def return_freed_memory() -> None:
    """What the start needed for a moment would otherwise be kept for good."""
    ctypes.CDLL(None).malloc_trim(0)


def yield_to_the_line() -> None:
    """Lowers the priority of this thread and of those that it starts."""
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), min(os.nice(0) + 10, 19))


def sync(path: Path) -> None:
    """A file's contents, or a folder's list of names."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def shared_lock(folder: Path) -> Iterator[None]:
    """Waits for the folder's lock, which ends with the process whatever kills it."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def exclusive_lock(folder: Path) -> Iterator[bool]:
    """Never waits: False if another has the folder's lock."""
    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = True
        except BlockingIOError:
            locked = False
        yield locked


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
