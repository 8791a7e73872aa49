"""A process of the line, and what it shares with the supervisor."""

import ctypes
import logging
import multiprocessing
import os
import pickle
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import DupFd
from typing import Any

from service import posix
from service.errors import is_for_users
from service.logs import start_logging
from service.plc.memory import Signals
from service.settings.cameras import MAX_CAMERAS

SPAWN = multiprocessing.get_context("spawn")
FIRST_PAUSE_S = 0.1
STEADY_S = 10.0  # a child that lived this long is restarted after the first pause again
FALSE_STARTS = 3  # unexplained deaths, before a child that has never worked is given up
LONGEST_TURN_S = 0.5  # of the supervisor's. If it took longer, the whole machine may have stood still.
MESSAGE_S = 5.0  # a child that stalls this long in the middle of a message is ended

log = logging.getLogger(__name__)


class Feed(ctypes.Structure):
    """One camera's part of the board."""

    _fields_ = (
        (
            "roll_start",
            ctypes.c_int64,
        ),  # the supervisor's: frames with a lower index belong to the roll before
        ("roll_unseen", ctypes.c_bool),  # frames were overdue when that one was closed
        ("source_down", ctypes.c_bool),  # set while no source counts the mesh; one that opens clears it
        ("looks", ctypes.c_int64),  # the viewfinder's: advances when it wants a frame
        ("peeks", ctypes.c_int64),  # the monitor's, likewise
        ("received", ctypes.c_int64),  # the source process's
        ("lost", ctypes.c_int64),
        ("source_beat", ctypes.c_int64),  # advances at every turn of its loop, also with no frame
        ("taken", ctypes.c_int64),  # the inspection process's: frames with pixels
        ("pictures", ctypes.c_int64),  # those that it has finished with, and glances
    )


class Board(ctypes.Structure):
    """Shared memory. A field has one author at a time and no lock, so any process may be killed."""

    _fields_ = (
        ("roll_id", ctypes.c_int64),  # the supervisor's; written after each feed's roll_start and roll_unseen
        ("began_s", ctypes.c_double),  # time.monotonic() when it was first ready
        ("began_at", ctypes.c_double),  # and time.time()
        ("ready", ctypes.c_bool),
        ("stopping", ctypes.c_bool),
        ("feeds", Feed * MAX_CAMERAS),
        ("plc", Signals),
    )


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a child is not working: its last words, or a notice while it waits for a `passing` one to pass."""

    reason: str
    passing: bool = False  # it may mend by itself, like an unplugged camera


class Parcel:
    """A large argument for a child, which gets the contents in its place.

    A start blocks for ever if its arguments outgrow a pipe's 64 KiB and the child dies before it reads them.
    """

    def __init__(self, contents: object) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Callable[[Any], object], tuple[Any]]:
        file = os.fdopen(os.memfd_create("wiresight-parcel"), "w+b")  # open until the child has it
        weakref.finalize(self, file.close)
        pickle.dump(self._contents, file)
        file.seek(0)
        return _unpack, (DupFd(file.fileno()),)


def _unpack(descriptor: Any) -> object:
    with os.fdopen(descriptor.detach(), "rb") as file:
        return pickle.load(file)


class Child:
    """Use it from the main thread: Linux ends a child with the thread that started it."""

    def __init__(self, name: str, work: Callable[..., None], longest_pause_s: float) -> None:
        self.name = name
        self.pipe: Connection | None = None  # while it lives
        self.working = False  # it has said so, in this life
        self.has_worked = False  # in any life
        self.done = False  # it came to its end, and is not restarted
        self.deaths = 0
        self.messages = 0
        self.failure: Failure | None = None  # its latest, until the supervisor has seen frames flow again
        self._work, self._longest_pause_s = work, longest_pause_s
        self._process: BaseProcess | None = None
        self._started_s = self._due_s = self._watched_s = self._still_s = 0.0
        self._progress = self._unexplained = 0
        self._pause_s = FIRST_PAUSE_S
        self._last_words: Failure | None = None

    @property
    def due(self) -> bool:
        return self.pipe is None and not self.done and time.monotonic() >= self._due_s

    @property
    def still_s(self) -> float:
        """For how long it has worked without progress."""
        return self._still_s if self.working else 0.0

    @property
    def hopeless(self) -> bool:
        """It has never worked, and has said why or died again and again."""
        if self.pipe or self.has_worked or self.failure is None or self.failure.passing:
            return False
        return self._last_words is not None or self._unexplained >= FALSE_STARTS

    def start(self, *arguments: Any) -> None:
        self.pipe, theirs = SPAWN.Pipe()
        posix.limit_reads(self.pipe, MESSAGE_S)
        self._process = SPAWN.Process(
            target=_live, args=(self._work, theirs, *arguments), name=self.name, daemon=True
        )
        self._started_s = self._watched_s = time.monotonic()
        self._still_s, self._last_words = 0.0, None
        try:
            with posix.stop_signals_blocked(), theirs:
                self._process.start()
        except OSError as error:  # no memory, or no more processes
            self._bury(Failure(f"the {self.name} process cannot be started: {error.strerror}"))
            return
        log.info("the %s process is %d", self.name, self._process.pid)

    def send(self, message: object) -> None:
        assert self.pipe
        with suppress(OSError):  # it has died, which `receive` will find
            self.pipe.send(message)

    def receive(self) -> Any:
        """The child's next report, which shows that it works; None if it has failed or ended."""
        assert self.pipe
        try:
            message = self.pipe.recv()
        except BlockingIOError:
            self.end(Failure(f"the {self.name} process hung in the middle of a report"))
            return None
        except (EOFError, OSError):
            self.end(wait_s=2.0)
            return None
        self.messages += 1
        if isinstance(message, Failure):
            self.working, self._last_words = False, message
            self._fail(message)
            return None
        if message is None:
            self.done = self._last_words is None
            return None
        self.working, self.has_worked, self._last_words = True, True, None
        return message

    def watch(self, progress: int, patience_s: float) -> bool:
        """Ends the child once `progress` has stood still for `patience_s`, and then returns True."""
        now_s = time.monotonic()
        self._still_s += min(now_s - self._watched_s, LONGEST_TURN_S)
        self._watched_s = now_s
        if progress != self._progress:
            self._progress, self._still_s = progress, 0.0
        if self.pipe is None or self._still_s <= patience_s:
            return False
        self.end(self._last_words or Failure(f"the {self.name} process hung for {patience_s:.0f} s"))
        return True

    def end(self, why: Failure | None = None, wait_s: float = 0.0) -> None:
        if self._process is None:
            return
        if why and not self.done:
            self._fail(why)  # first: a process that is stuck in a driver may take long to die
        self._process.join(wait_s)
        self._process.kill()
        self._process.join()
        died = Failure(f"the {self.name} process died with exit code {self._process.exitcode}")
        self._bury(None if self.done else why or self._last_words or died)

    def dismiss(self) -> None:
        """Ends it for no fault of its own. The next one is due at once."""
        if self._process:
            self._process.kill()
            self._process.join()
            self._bury(None)
        self._due_s = 0.0

    def _bury(self, failure: Failure | None) -> None:
        assert self._process
        assert self.pipe
        self._process.close()
        self.pipe.close()
        self._process, self.pipe, self.working = None, None, False
        if failure:
            self.deaths += 1
            self._unexplained += self._last_words is None
            self._fail(failure)
            if failure.passing or time.monotonic() - self._started_s > STEADY_S:
                self._pause_s = FIRST_PAUSE_S
            self._due_s = time.monotonic() + self._pause_s
            self._pause_s = min(2 * self._pause_s, self._longest_pause_s)

    def _fail(self, failure: Failure) -> None:
        if failure != self.failure:
            log.error("%s", failure.reason)
        self.failure = failure


def _live(work: Callable[..., None], pipe: Connection, *arguments: Any) -> None:
    posix.die_with_parent()
    posix.share_one_heap()
    start_logging()
    try:
        work(pipe, *arguments)
        pipe.send(None)  # it came to its end
    except Exception as error:
        if not is_for_users(error):
            raise
        pipe.send(Failure(str(error)))
