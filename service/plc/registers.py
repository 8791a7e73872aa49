"""The register map. Plants program against it: add to it, and never move or change a register."""

import time
from collections.abc import Sequence

from pymodbus.constants import ExcCodes

from service.plc import travel
from service.plc.levels import levels
from service.plc.memory import Order, Result, Signals, item, latest, push
from service.settings.modbus import Modbus
from service.settings.position import PlcPosition

MAP_VERSION = 1
POSITION, ACKNOWLEDGE, COMMAND, ARGUMENT, COMMAND_NUMBER = 100, 102, 103, 104, 106
SIZE = 110
WORD = 0xFFFF
IDLE, BUSY, OUT_OF_TURN = range(3)


def following(number: int) -> int:
    """Numbers run from 1 to 65535 and round again. 0 is never one, since a PLC starts with zeros."""
    return number % WORD + 1


class Registers:
    """Reading works them out from shared memory, so nothing has to refresh them."""

    def __init__(self, signals: Signals, settings: Modbus, position: PlcPosition | None) -> None:
        self._signals, self._position = signals, position
        self._order = 1 if settings.word_order == "high_first" else -1
        self._written = [0] * SIZE

    def read(self, address: int, count: int) -> list[int] | ExcCodes:
        if address + count > SIZE:
            return ExcCodes.ILLEGAL_ADDRESS
        words = self._written.copy()
        for start, block in (0, self._line), (20, self._last_defect), (30, self._result), (50, self._command):
            values = block()
            words[start : start + len(values)] = values
        return words[address : address + count]

    def write(self, address: int, values: Sequence[int]) -> ExcCodes | None:
        touched, signals, words = range(address, address + len(values)), self._signals, self._written
        halved = (POSITION in touched) != (POSITION + 1 in touched)  # it would leap at each carry
        if address < POSITION or touched.stop > SIZE or halved:
            return ExcCodes.ILLEGAL_ADDRESS
        words[address : touched.stop] = values
        if POSITION in touched and self._position:
            travel.note(signals, self._position, self._signed(POSITION), time.monotonic())
        waiting = signals.results.written > signals.results_acknowledged
        if waiting and ACKNOWLEDGE in touched and words[ACKNOWLEDGE] == self._result_number(waiting):
            dropped = signals.results_dropped
            signals.results_acknowledged += 1
            if signals.results_acknowledged == signals.results.written:
                signals.drops_acknowledged = dropped
        number = words[COMMAND_NUMBER]
        due = number == following(latest(signals.answers).number) and number != latest(signals.orders).number
        if due and COMMAND_NUMBER in touched:
            push(signals.orders, Order(number, words[COMMAND], self._signed(ARGUMENT)))
        return None

    def _line(self) -> list[int]:
        signals = self._signals
        look = latest(signals.looks)  # first, so that the levels are no older than the count of verdicts
        now, health = levels(signals), latest(signals.health)
        return [
            signals.looks.written & WORD,
            _short(signals.defect_count),
            *map(int, (now.ready, now.ok, now.stop, now.marker, now.cause)),
            MAP_VERSION,
            *self._long(health.roll_id),
            *self._long(health.position_mm),
            int(health.approximate),
            _short(health.recipe),
            signals.marks & WORD,
            signals.marks_missed & WORD,
            *self._long(look.verdicts % (1 << 31)),
            *self._long((time.monotonic() - look.verdict_s) * 1e6),
        ]

    def _last_defect(self) -> list[int]:
        defect = latest(self._signals.last_defects)
        return self._defect(defect if defect.roll_id == latest(self._signals.health).roll_id else Result())

    def _result(self) -> list[int]:
        signals = self._signals
        waiting = signals.results.written - signals.results_acknowledged
        if not (waiting or signals.results_acknowledged):
            return []
        result = item(signals.results, signals.results_acknowledged - (not waiting))
        overrun = signals.results_dropped != signals.drops_acknowledged
        head = self._result_number(waiting > 0), waiting, int(overrun), result.kind
        return [*head, *self._defect(result), *self._long(result.roll_id), int(result.stops)]

    def _result_number(self, waiting: bool) -> int:
        return following(self._signals.results_before + self._signals.results_acknowledged - (not waiting))

    def _command(self) -> list[int]:
        answer = latest(self._signals.answers)
        due = following(answer.number)
        if latest(self._signals.orders).number == due:
            state = BUSY
        else:
            state = IDLE if self._written[COMMAND_NUMBER] in (0, answer.number) else OUT_OF_TURN
        return [due, answer.number, answer.outcome, state]

    def _defect(self, defect: Result) -> list[int]:
        size = _short(defect.length_mm), _short(defect.width_mm)
        return [defect.label, _short(defect.across_mm), *self._long(defect.along_mm), *size]

    def _long(self, value: float) -> list[int]:
        whole = min(max(round(value), -(1 << 31)), (1 << 31) - 1)
        return [whole >> 16 & WORD, whole & WORD][:: self._order]

    def _signed(self, address: int) -> int:
        high, low = self._written[address : address + 2][:: self._order]
        return ((high ^ 0x8000) - 0x8000 << 16) + low


def _short(value: float) -> int:
    return min(max(round(value), 0), WORD)
