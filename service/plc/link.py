"""The main process's part: it vouches for the station, keeps the server alive and runs the commands."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from service.alarms import Condition
from service.errors import ServiceError
from service.line.child import Board, Child
from service.line.supervisor import Supervisor
from service.listening import open_port
from service.plc import travel
from service.plc.commands import Commands
from service.plc.levels import Cause, levels
from service.plc.memory import Answer, Health, latest, push
from service.plc.notes import Notes
from service.plc.server import MAX_CLIENTS, SOCKET_BYTES, answer_plcs
from service.plc.signaller import HOLD_S
from service.recipes import Recipes
from service.settings.modbus import Modbus
from service.station import Station
from service.status import Status
from service.store import Store, StoreError, rolls

VOUCH_S = 2.0  # a turn of the supervisor's takes 0.1 s, and longer while it waits for a commit
COMMANDS_S, COUNT_S, END_S = 0.02, 0.1, 5.0
OPENING_S, HANG_S = 120.0, 3.0
RESERVED_RESULTS = 1000  # numbers that are noted ahead, so that a restart never shows one of them again
STATES = {"starting": Cause.STARTING, "stopping": Cause.STOPPING, "finished": Cause.FINISHED}
FAULTS = {"inspection_down": Cause.INSPECTION_DOWN, "no_frames": Cause.NO_FRAMES, "stalled": Cause.STALLED}
STOP = "the recipe's [stop] rules have asked the line to stop; look at the mesh, then clear the request"
NO_POSITION = "the PLC sends no plausible position, so mesh passes uncounted; check its program and the cable"

log = logging.getLogger(__name__)


class Link:
    """Belongs to the main thread. On a station that gives no signals it does nothing."""

    def __init__(self, station: Station, store: Store, line: Supervisor, shelf: Recipes) -> None:
        self._station, self._store, self._line, self._shelf = station, store, line, shelf
        self._board: Board = line.board
        self._signals = line.board.plc
        self._server = Child("modbus", answer_plcs, longest_pause_s=2.0)
        self._listener: socket.socket | None = None
        self._no_port: str | None = None
        self._dropped, self._dropped_until_s = 0, 0.0

    @contextmanager
    def running(self, roll_lock: threading.Lock) -> Iterator[None]:
        """Raises `ServiceError`."""
        signals = self._signals
        with ExitStack() as stack:
            if self._station.signals:
                notes = Notes(self._station.data_dir)
                push(signals.answers, Answer(notes.noted.command, notes.noted.outcome))
                signals.stops_cleared, signals.results_before = -notes.noted.stop, notes.noted.results
                stack.callback(self._keep_up, notes)
                stack.enter_context(_repeating("plc-books", lambda: self._keep_up(notes), COUNT_S))
            if (modbus := self._station.modbus) and (listener := self._open(modbus)):
                self._listener = stack.enter_context(listener)
                signals.port = self._listener.getsockname()[1]
                log.info("Modbus TCP is on %s port %d", modbus.host, signals.port)
                commands = Commands(signals, notes, self._store, self._line, self._shelf, roll_lock)
                stack.enter_context(_repeating("plc-commands", commands.turn, COMMANDS_S))
                stack.callback(self._server.dismiss)
            yield

    def turn(self, status: Status, stopping: bool) -> None:
        if not self._station.signals:
            return
        line_roll_id = self._board.roll_id
        roll_id, shift_mm = self._store.trail.way(line_roll_id).head(0.0)
        place = line_roll_id, roll_id, shift_mm, status.position_mm or 0.0, status.approximate
        cause = Cause.STOPPING if stopping else self._cause(status)
        until_s = float("inf") if stopping else time.monotonic() + VOUCH_S
        push(self._signals.health, Health(until_s, cause, *place, self._shelf.choice.number))
        if self._listener:
            self._tend_server()

    def conditions(self) -> Iterator[Condition]:
        if levels(self._signals).stop:
            yield Condition("stop_requested", "quality", STOP)
        if latest(self._signals.health).cause == Cause.NO_POSITION:
            yield Condition("plc_position", "fault", NO_POSITION)
        if self._server.failure:
            yield Condition("modbus_down", "warning", self._server.failure.reason)
        if self._no_port:
            yield Condition("modbus_down", "warning", self._no_port)

    def _open(self, modbus: Modbus) -> socket.socket | None:
        """A section with only a port may be 0.2.0's, which opened none, so it must not keep the line off."""
        try:
            return open_port("modbus", modbus.host, modbus.port, MAX_CLIENTS, SOCKET_BYTES)
        except ServiceError as error:
            if modbus.model_fields_set - {"port"}:
                raise
            self._no_port = f"[modbus] {error} or remove the section, then restart"
            return None

    def _cause(self, status: Status) -> Cause:
        now_s, position = time.monotonic(), self._station.plc_position
        if status.storage.dropped != self._dropped:
            self._dropped, self._dropped_until_s = status.storage.dropped, now_s + HOLD_S
        if status.state == "fault":
            return FAULTS.get(status.reason_code or "", Cause.SOURCE_DOWN)
        if status.state in STATES:
            return STATES[status.state]
        if status.storage.error:
            return Cause.STORAGE
        if position and travel.stale(self._signals, position, now_s):
            return Cause.NO_POSITION
        return Cause.UNSEEN if now_s < self._dropped_until_s else Cause.NONE

    def _tend_server(self) -> None:
        server, station = self._server, self._station
        if server.due:
            server.start(self._listener, station.modbus, station.plc_position, self._board)
        if server.pipe and server.pipe.poll() and server.receive():
            server.failure = None
        server.watch(self._signals.server_beat, HANG_S if server.working else OPENING_S)
        if server.hopeless and server.failure:
            raise ServiceError(server.failure.reason)

    def _keep_up(self, notes: Notes) -> None:
        """All that may wait for the disk. What fails is tried again, and the recorder raises the alarm."""
        signals, results = self._signals, notes.noted.results
        if (shown := signals.results_before + signals.results.written) > results - RESERVED_RESULTS // 2:
            results = shown + RESERVED_RESULTS
        with suppress(OSError):
            notes.keep(stop=levels(signals).stop, results=results)
        with suppress(StoreError), self._store.database.read() as connection:
            if roll := rolls.find(connection, latest(signals.health).roll_id):
                signals.defect_count = roll["defect_count"]


@contextmanager
def _repeating(name: str, work: Callable[[], None], pause_s: float) -> Iterator[None]:
    def repeat() -> None:
        while not stop.wait(pause_s):
            work()

    stop, thread = threading.Event(), threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(END_S)
