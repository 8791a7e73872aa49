"""The Modbus TCP server. It has a process of its own, so that no other work delays an answer.

pymodbus decodes, checks and answers each request. The connections are ours: its server tells a data store
nothing of who writes, and reads on from a client that floods it or takes no answers.
"""

import asyncio
import socket
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from service.line.child import Board
from service.plc.memory import Signals
from service.plc.registers import Registers
from service.settings.modbus import Modbus
from service.settings.position import PlcPosition

HEADER = struct.Struct(">HHH")  # transaction, protocol, and the length of the rest
LENGTHS = range(2, 255)
UNITS = (1, 255)  # the second is what the standard has a client send to a device that is no gateway
READS, WRITES = (3, 4), (6, 16, 23)  # function codes
MAX_CLIENTS, REQUEST_S, BURST_S = 16, 0.001, 0.02  # for the listed addresses, and again for all others
SOCKET_BYTES = 4096
BEAT_S = 0.25


def answer_plcs(
    pipe: Connection, listener: socket.socket, settings: Modbus, position: PlcPosition | None, board: Board
) -> None:
    asyncio.run(_Server(board.plc, settings, position).run(listener, pipe))


@dataclass(slots=True)
class _Share:
    """Room and time for one kind of client, so that onlookers cannot crowd out the PLC."""

    heard_s: dict[asyncio.StreamWriter, float] = field(default_factory=dict)  # 0 until its first request
    due_s: float = 0.0

    def admit(self, client: asyncio.StreamWriter) -> None:
        """A PLC that lost power has left connections behind, so the longest silent one makes room."""
        if len(self.heard_s) >= MAX_CLIENTS:
            self.drop(min(self.heard_s, key=self.heard_s.__getitem__))
        self.heard_s[client] = 0.0

    def drop(self, client: asyncio.StreamWriter) -> None:
        self.heard_s.pop(client, None)
        client.transport.abort()

    async def turn(self) -> None:
        now_s = time.monotonic()
        self.due_s = max(self.due_s, now_s - BURST_S) + REQUEST_S
        await asyncio.sleep(self.due_s - now_s)


class _Server:
    def __init__(self, signals: Signals, settings: Modbus, position: PlcPosition | None) -> None:
        self._signals, self._settings = signals, settings
        self._registers, self._framer = Registers(signals, settings, position), FramerSocket(True, None)
        self._shares = {True: _Share(), False: _Share()}

    async def run(self, listener: socket.socket, pipe: Connection) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._beat())
            pipe.send("open")
            door = _Share()
            while True:
                await door.turn()
                with suppress(OSError):  # it has hung up already
                    connection, address = await asyncio.get_running_loop().sock_accept(listener)
                    reader, client = await asyncio.open_connection(sock=connection, limit=SOCKET_BYTES)
                    listed = self._settings.may_write(address[0])
                    self._shares[listed].admit(client)
                    group.create_task(self._serve(reader, client, listed))

    async def _beat(self) -> None:
        while True:
            self._signals.server_beat += 1
            self._signals.clients = sum(len(share.heard_s) for share in self._shares.values())
            await asyncio.sleep(BEAT_S)

    async def _serve(self, reader: asyncio.StreamReader, client: asyncio.StreamWriter, listed: bool) -> None:
        share, signals = self._shares[listed], self._signals
        with suppress(OSError, EOFError):
            while True:
                transaction, protocol, length = HEADER.unpack(header := await reader.readexactly(HEADER.size))
                if protocol or length not in LENGTHS:  # nothing says where the next request begins
                    signals.refused += 1
                    break
                body = await reader.readexactly(length)
                await share.turn()
                if client not in share.heard_s:
                    break
                share.heard_s[client] = signals.asked_s = time.monotonic()
                answer = await self._answer(header + body, body[0], body[1], listed)
                answer.dev_id, answer.transaction_id = body[0], transaction
                signals.requests += 1
                signals.refused += answer.isError()
                client.write(self._framer.buildFrame(answer))
                await client.drain()
        share.drop(client)

    async def _answer(self, request: bytes, unit: int, function: int, listed: bool) -> ModbusPdu:
        if unit not in UNITS:
            return PDUexception(unit, function, ExcCodes.GATEWAY_NO_RESPONSE)
        if function not in (READS + WRITES if listed else READS):
            return PDUexception(unit, function, ExcCodes.ILLEGAL_FUNCTION)
        with suppress(ModbusIOException, struct.error):
            if pdu := self._framer.handleFrame(request, 0, 0)[1]:
                return await pdu.build_response(self._read, self._write)
        return PDUexception(unit, function, ExcCodes.ILLEGAL_VALUE)

    async def _read(self, unit: int, function: int, address: int, count: int) -> list[int] | ExcCodes:
        return self._registers.read(address, count)

    async def _write(self, unit: int, function: int, address: int, values: Sequence[int]) -> ExcCodes | None:
        return self._registers.write(address, values)
