"""Keeps sources and inspection running: restarts the dead and the hung, and sees frames flow again."""

import time
from collections.abc import Callable
from multiprocessing.connection import wait

from models.recipe import Recipe
from service.errors import ServiceError
from service.line.child import SPAWN, Board, Child, Failure, Parcel
from service.line.inspection_process import Rings, inspect_frames
from service.line.keeper import Keeper
from service.line.report import Report
from service.line.source_process import patience_s
from service.line.supply import Supply
from service.station import Folder, Station

POLL_S = 0.1
HANG_S, HANG_FRAMES = 4.0, 10  # no report for this long, and for this many of the slowest recent frame
LOADING_S, TENSORRT_LOADING_S = 120.0, 1800.0  # TensorRT builds its engines on the first start
IDLE_S = 5.0  # without motion; at 0.4 m/min a 20 mm trigger comes every 3 s
QUIET_S = 8.0  # an open camera that has reported no fault for this long is only waiting for a pulse
REWINDS = 3
SOURCE_STOP_S, DRAIN_S = 3.0, 20.0


class Processes:
    """Belongs to the main thread."""

    def __init__(
        self, station: Station, recipe: Recipe, keeper: Keeper, take: Callable[[Report], None]
    ) -> None:
        self.recipe = recipe  # the one that the next inspection process starts with
        self.inspection = Child("inspection", inspect_frames, longest_pause_s=4.0)
        self.board = SPAWN.RawValue(Board)
        self.supplies = [Supply(station, n, self.board.feeds[n], IDLE_S) for n in range(len(station.names))]
        self.loading_s = TENSORRT_LOADING_S if station.provider == "tensorrt" else LOADING_S
        self._station, self._keeper, self._take = station, keeper, take
        self._product = recipe  # a simulated line goes on weaving it
        self._live = not isinstance(station.source, Folder)
        self._rewinds = 0  # since a report last covered a new frame
        self._hang_s = HANG_S
        self._marks: dict[Child, tuple[int, int, float]] = {}  # pictures, losses and time when it last failed
        self.board.roll_id = keeper.latest.bookmark.roll_id
        for supply in self.supplies:
            supply.feed.source_down = self._live and keeper.latest.bookmark.end_mm is not None

    def turn(self) -> None:
        """Raises `ServiceError` if a child fails for good before it has ever worked."""
        supplies, inspection, board = self.supplies, self.inspection, self.board
        if inspection.due:
            if inspection.has_worked and not self._rewind():
                self._write_off()
            rings = [Rings(one.ring, one.viewfinder.ring, one.monitor.ring) for one in supplies]
            inspection.start(Parcel(self._station), self.recipe, rings, board, Parcel(self._keeper.handover))
        for lane, supply in enumerate(supplies):
            if supply.child.due:
                supply.child.start(Parcel(self._station), lane, self._product, supply.ring, board)
        self._listen()
        opening_s, running_s = patience_s(self._station)
        for supply in supplies:
            source = supply.child
            # Several that start together share the cores.
            patience = running_s if source.working else opening_s + (len(supplies) - 1) * running_s
            source.watch(supply.feed.source_beat + source.messages, patience)
            self._follow_up(source, supply.failure, [supply])
        if inspection.watch(inspection.messages, self._hang_s if inspection.working else self.loading_s):
            self._hang_s = min(2 * self._hang_s, LOADING_S)  # in case that frames are merely slow
        self._follow_up(inspection, inspection.failure, supplies)
        # Cameras begin together, so that no lane lacks the roll's start. None waits for one that has failed.
        opened = all(one.child.has_worked or one.child.failure for one in supplies) or len(supplies) == 1
        if inspection.working and opened and not board.began_s:
            board.began_s, board.began_at = time.monotonic(), time.time()
        board.ready = inspection.working and opened
        for supply in supplies:
            if supply.child.failure and not supply.child.working and self._live:
                supply.feed.source_down = True
            supply.note(board.ready)

    def begin_roll(self, roll_id: int) -> None:
        """For any thread. Frames that have come so far stay with the old roll; in a replay, whole steps."""
        steps = [one.ring.offered for one in self.supplies if not one.ring.ended and not self._live]
        for supply in self.supplies:
            supply.feed.roll_start, supply.feed.roll_unseen = (
                min([supply.ring.offered, *steps]),
                supply.overdue,
            )
        self.board.roll_id = roll_id

    def drain(self) -> None:
        """In the order that data flows, so that every frame that was taken is inspected."""
        self.board.stopping = True
        sources = [supply.child for supply in self.supplies]
        for children, limit_s in ((sources, SOURCE_STOP_S), ([self.inspection], DRAIN_S)):
            deadline_s = time.monotonic() + limit_s
            while any(one.pipe and one.has_worked for one in children) and time.monotonic() < deadline_s:
                self._listen()
            for child in children:
                child.dismiss()
            for supply in self.supplies:
                supply.ring.end()

    def _rewind(self) -> bool:
        """A replay gives again the files that died with the inspection, unless they keep killing it."""
        self._rewinds += 1
        if self._live or self._rewinds > REWINDS:
            return False
        for lane, supply in enumerate(self.supplies):
            supply.rewind(self._keeper.latest.tally.of(lane).inspected)
        return True

    def _write_off(self) -> None:
        """What the last inspection process left undone."""
        latest = self._keeper.latest
        self._keeper.distrust_empty_roll()
        for lane, supply in enumerate(self.supplies):
            # With no count, the ring's frames are from before a gap, and have no place.
            supply.write_off(latest.tally.of(lane).inspected, waiting_too=self._live and latest.count is None)

    def _listen(self) -> None:
        children = [*((one.child, one) for one in self.supplies), (self.inspection, None)]
        ready = wait([child.pipe for child, _ in children if child.pipe], POLL_S)
        for child, supply in children:
            message = child.receive() if child.pipe in ready else None
            if isinstance(message, Report):
                self._note(message)
                self._take(message)
            elif message and supply:  # the source is open
                supply.feed.source_down = False

    def _note(self, report: Report) -> None:
        if report.slowest_s:
            self._hang_s = min(max(HANG_S, HANG_FRAMES * report.slowest_s), LOADING_S)
        count = report.handover.count
        for supply, index in zip(self.supplies, count.indices if count else (), strict=False):
            if index is not None and index >= supply.reported:
                supply.reported, self._rewinds = index + 1, 0

    def _follow_up(self, child: Child, failure: Failure | None, supplies: list[Supply]) -> None:
        """A failure is over when a picture has gone all the way, or there is none to be had."""
        pictures, lost = sum(one.feed.pictures for one in supplies), sum(one.feed.lost for one in supplies)
        if not child.working or child not in self._marks:
            self._marks[child] = pictures, lost, time.monotonic()
        if failure is None:
            return
        if child.hopeless:
            raise ServiceError(failure.reason)
        pictures_then, lost_then, since_s = self._marks[child]
        if child is self.inspection:
            no_frames = not any(one.ring.waiting for one in supplies)
        else:
            silent = lost == lost_then and time.monotonic() - since_s > QUIET_S
            no_frames = silent and not self._station.on_a_clock
        if child.done or (child.working and (pictures > pictures_then or no_frames)):
            child.failure = None
