"""The inspection process: frames from the ring in, reports to the supervisor out."""

import copy
import gc
import queue
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing.connection import Connection

import cv2

from acquisition.ring import FrameRing
from models.cascade import Cascade
from models.cores import spare_threads
from models.findings import MeshMeasurement, Verdict
from models.recipe import Recipe
from service import posix
from service.line.child import Board
from service.line.inspector import Inspector
from service.line.tally import Tally
from service.records import Entry, Replayed
from service.roll.books import Bookmark
from service.station import Folder, Station

REPORT_S = 0.25
POLL_S = 0.05
WAITING_REPORTS = 4


@dataclass(frozen=True, slots=True)
class Report:
    entries: list[Entry]
    bookmark: Bookmark
    position_mm: float
    approximate: bool
    tally: Tally
    moved_s: float | None
    trouble: str | None
    verdict: Verdict | None
    mesh: MeshMeasurement | None
    provider: str
    warnings: tuple[str, ...]
    model_version: str


def inspect_frames(
    pipe: Connection,
    station: Station,
    recipe: Recipe,
    ring: FrameRing,
    board: Board,
    bookmark: Bookmark,
    tally: Tally,
) -> None:
    posix.keep_freed_memory()
    cv2.setNumThreads(spare_threads())
    with closing(Cascade(recipe, station.provider)) as cascade:
        inspector = Inspector(station, cascade, bookmark, tally)
        gc.collect()
        gc.freeze()  # a full collection over the libraries' objects would take longer than a frame
        _Loop(pipe, inspector, cascade, replay=isinstance(station.source, Folder)).run(ring, board)


class _Loop:
    """While the supervisor is slow to take reports, changes stay in the books and go with a later one."""

    def __init__(self, pipe: Connection, inspector: Inspector, cascade: Cascade, replay: bool) -> None:
        self._pipe, self._inspector, self._cascade, self._replay = pipe, inspector, cascade, replay
        self._outbox: queue.Queue[Report | None] = queue.Queue(WAITING_REPORTS)
        self._entries: list[Entry] = []

    def run(self, ring: FrameRing, board: Board) -> None:
        sender = threading.Thread(target=self._send, name="reports", daemon=True)
        sender.start()
        inspector, due_s = self._inspector, 0.0
        while True:
            if time.monotonic() >= due_s and (self._replay or not self._outbox.full()):
                self._report()  # only a replay can afford to wait
                due_s = time.monotonic() + REPORT_S
            try:
                frame = ring.read(POLL_S)
            except EOFError:
                break
            if (roll_id := board.roll_id) != inspector.books.roll_id:
                inspector.books.close()
                self._take_entry()
                replayed = inspector.books.replayed
                inspector.open(
                    Bookmark(roll_id, datetime.now(UTC), replayed=replayed and Replayed(replayed.key))
                )
                due_s = 0.0
            if frame:
                board.taken += frame.pixels is not None
                inspector.take(frame)
            elif board.source_down:
                inspector.books.lose_track("source_down", datetime.now(UTC))
            else:
                inspector.books.stand(datetime.now(UTC))
        inspector.finish(ring.offered)
        self._report()
        self._outbox.put(None)
        sender.join()

    def _take_entry(self) -> None:
        if entry := self._inspector.books.take_entry():
            self._entries.append(entry)

    def _report(self) -> None:
        self._take_entry()
        inspector, cascade = self._inspector, self._cascade
        books, latest = inspector.books, inspector.latest
        report = Report(
            entries=self._entries,
            bookmark=books.bookmark,
            position_mm=books.position_mm,
            approximate=books.approximate,
            tally=copy.deepcopy(inspector.tally),
            moved_s=inspector.moved_s,
            trouble=inspector.trouble,
            verdict=latest.verdict if latest else None,
            mesh=latest.mesh if latest else None,
            provider=cascade.provider,
            warnings=cascade.warnings,
            model_version=cascade.model_version,
        )
        self._entries = []
        self._outbox.put(report)

    def _send(self) -> None:
        for report in iter(self._outbox.get, None):
            self._pipe.send(report)
