"""Two Modbus clients that are not pymodbus: Debian's mbpoll, and bytes on a socket."""

import re
import socket
import struct
import subprocess

from tests.waiting import until

READY, OK, STOP, MARKER, CAUSE = 2, 3, 4, 5, 6


def port_of(service):
    return service.get("/api/v1/status")["plc"]["port"]


class Mbpoll:
    def __init__(self, port):
        self._port = port

    def _run(self, address, wide, *rest):
        kind = ("-t", "4:int", "-B") if wide else ("-t", "4")
        command = ["mbpoll", "-1", "-0", "-a", "1", "-o", "10", "-p", self._port, "-r", address, *kind, *rest]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout

    def read(self, address, count=1, wide=False):
        text = self._run(address, wide, "-c", count, "127.0.0.1")
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(-?\d+)", text, re.MULTILINE)]

    def write(self, address, *values, wide=False):
        self._run(address, wide, "127.0.0.1", "--", *values)

    def command(self, command, argument=0):
        """Gives the outcome."""
        [number] = self.read(50)
        self.write(103, command, argument >> 16 & 0xFFFF, argument & 0xFFFF, number)
        until(lambda: self.read(51) == [number])
        return self.read(52)[0]


class Raw(socket.socket):
    def __init__(self, port, source="127.0.0.1"):
        super().__init__()
        self.settimeout(30)
        self.bind((source, 0))
        self.connect(("127.0.0.1", port))

    def ask(self, pdu, unit=1):
        self.sendall(framed(pdu, unit))
        transaction, _, length, echoed = struct.unpack(">HHHB", self._take(7))
        assert (transaction, echoed) == (0xFFFF, unit)
        return self._take(length - 1)

    def read(self, address, count=1):
        return list(struct.unpack(f">{count}H", self.ask(struct.pack(">BHH", 3, address, count))[2:]))

    def write(self, address, *values):
        return self.ask(
            struct.pack(f">BHHB{len(values)}H", 16, address, len(values), 2 * len(values), *values)
        )

    def _take(self, count):
        taken = b""
        while len(taken) < count:
            taken += (more := self.recv(count - len(taken)))
            assert more, "the server hung up"
        return taken


def framed(pdu, unit=1):
    return struct.pack(">HHHB", 0xFFFF, 0, len(pdu) + 1, unit) + pdu
