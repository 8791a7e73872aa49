"""The control channel: discovery, register access, the heartbeat and requests to resend."""

import select
import socket
import struct
import time

from tests.rig.registers import CONTROL_PRIVILEGE, HEARTBEAT_MS

PORT = 3956
_DISCOVERY, _RESEND, _READ_WORDS, _WRITE_WORDS, _READ_MEMORY, _WRITE_MEMORY = (
    0x02,
    0x40,
    0x80,
    0x82,
    0x84,
    0x86,
)
_SUCCESS, _NOT_IMPLEMENTED, _ACCESS_DENIED = 0, 0x8001, 0x8006
_DISCOVERY_BYTES = 0xF8


class ControlChannel:
    def __init__(self, camera, address):
        self._camera = camera
        self._controller = None
        self._heard_s = 0.0
        self._socket, self._broadcasts = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        for one, host in (self._socket, address), (self._broadcasts, ""):
            one.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # every camera hears a discovery
            one.bind((host, PORT))

    def serve(self):
        while True:
            ready, _, _ = select.select([self._socket, self._broadcasts], [], [], 0.2)
            request, host = ready[0].recvfrom(1024) if ready else (None, None)
            with self._camera.lock:
                self._check_heartbeat()
                if request and self._camera.connected:
                    self._answer(request, host)

    def _check_heartbeat(self):
        registers = self._camera.registers
        if self._camera.seized:
            self._controller = None
        if self._controller and time.monotonic() - self._heard_s > registers.word(HEARTBEAT_MS) / 1000:
            self._camera.write(CONTROL_PRIVILEGE, 0)
        if not registers.word(CONTROL_PRIVILEGE):
            self._controller = None

    def _answer(self, request, host):
        command, length, request_id = struct.unpack_from(">2xHHH", request)
        body, memory = request[8 : 8 + length], self._camera.registers.memory
        status, reply = _SUCCESS, b""
        if command == _RESEND:
            self._camera.stream.resend(*struct.unpack_from(">2xHII", body))
            return
        if command == _DISCOVERY:
            reply = memory[:_DISCOVERY_BYTES]
        elif command == _READ_WORDS:
            reply = b"".join(memory[address : address + 4] for address in _words(body))
        elif command == _READ_MEMORY:
            address, count = struct.unpack(">I2xH", body)
            reply = body[:4] + memory[address : address + count].ljust(count, b"\0")
        elif command == _WRITE_WORDS:
            status, reply = self._write(struct.iter_unpack(">II", body), host), (length // 8).to_bytes(4)
        elif command == _WRITE_MEMORY:
            address, *words = _words(body)
            writes = ((address + 4 * n, word) for n, word in enumerate(words))
            status, reply = self._write(writes, host), (length - 4).to_bytes(4)
        else:
            status = _NOT_IMPLEMENTED
        if host == self._controller:
            self._heard_s = time.monotonic()
        self._socket.sendto(struct.pack(">4H", status, command + 1, len(reply), request_id) + reply, host)

    def _write(self, writes, host):
        for address, word in writes:
            if self._camera.seized:
                return _ACCESS_DENIED
            if address == CONTROL_PRIVILEGE and self._controller is None:
                self._controller = host
            if host != self._controller or not self._camera.write(address, word):
                return _ACCESS_DENIED
        return _SUCCESS


def _words(body):
    return struct.unpack(f">{len(body) // 4}I", body)
