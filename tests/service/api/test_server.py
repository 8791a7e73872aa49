"""The server on real sockets, with and without TLS."""

import http.client
import socket
import ssl
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import psutil
import pytest
import trustme

from service.api import connections, exports, pacing, server, spreadsheet
from service.errors import ServiceError
from service.settings.api import Api
from tests.service.entries import defect, entry
from tests.waiting import until

BIG_FILE = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /api/v1/inspect HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"


@dataclass
class Served:
    port: int
    trust: ssl.SSLContext | None
    turning: object
    stack: ExitStack

    def connect(self, first=b"", handshake=True, source="127.0.0.1"):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
        client.settimeout(60)
        client.bind((source, 0))
        client.connect(("127.0.0.1", self.port))
        if self.trust and handshake:
            client = self.trust.wrap_socket(client, server_hostname="localhost")
        client.sendall(first)
        return self.stack.enter_context(client)

    def get(self, path):
        with self.connect(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) as client:
            return read(client)

    def held(self):
        """The server's ends, until it has closed them."""
        mine = psutil.Process().net_connections("tcp4")
        return sum(one.laddr.port == self.port and bool(one.raddr) for one in mine)


def read(client):
    with closing(http.client.HTTPResponse(client)) as answer:
        answer.begin()
        return answer.status, answer.read()


@pytest.fixture(params=["http", "https"])
def served(request, make_app, store, tmp_path, caplog):
    api, trust = Api(port=0), None
    if request.param == "https":
        authority, trust, pem = trustme.CA(), ssl.create_default_context(), tmp_path / "tls.pem"
        authority.configure_trust(trust)
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
        api = Api(port=0, tls_certificate=pem, tls_key=pem)
    with (
        server.listen(api, store) as listener,
        server.answering(make_app(api), listener, api) as turning,
        ExitStack() as stack,
    ):
        yield Served(listener.getsockname()[1], trust, turning.turns, stack)
        assert turning.turns()
    assert not turning.turns()
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


def test_a_healthy_client_gets_in_past_idle_ones(served, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 20)
    monkeypatch.setattr(connections, "SEND_S", 1000)
    slow = served.connect(b"GET /healthz HTTP/1.1\r\n", source="127.0.0.2")
    for number in range(90):
        served.connect(b"GET /" * (number % 3 == 2), handshake=number % 3 > 0)
    assert served.get("/api/v1/status")[0] == 200
    until(lambda: served.held() <= 20)
    slow.sendall(b"Host: localhost\r\n\r\n")
    assert read(slow)[0] == 200


def test_silence_and_trickles_are_dropped(served, monkeypatch):
    served.connect(handshake=False)
    starts = (b"GET /healthz HTTP/1.1\r\nX: ", POST % 10_000_000, POST % (1 << 30))
    trickles = [served.connect(start) for start in starts]
    monkeypatch.setattr(connections, "SEND_S", 1)
    while served.held():
        time.sleep(0.1)
        for client in trickles:
            with suppress(OSError):
                client.sendall(b"x")
    monkeypatch.setattr(connections, "SEND_S", 10)
    assert served.get("/healthz")[0] == 200


def test_a_slow_route_and_a_steady_upload_are_waited_for(served, line, monkeypatch):
    monkeypatch.setattr(line, "switch_roll", lambda *_: time.sleep(2) or 1)
    slow = served.connect(b"POST /api/v1/rolls HTTP/1.1\r\nHost: localhost\r\n\r\n")
    upload = served.connect(POST % (20 << 16))
    monkeypatch.setattr(connections, "SEND_S", 1.5)
    for _ in range(20):
        upload.sendall(bytes(1 << 16))
        time.sleep(0.1)
    assert b"not a PNG" in read(upload)[1]
    assert read(slow)[0] == 201


def test_exports_are_limited_and_a_reader_that_stops_loses_its_place(served, store, monkeypatch):
    monkeypatch.setattr(connections, "READ_S", 1000)
    monkeypatch.setattr(spreadsheet, "_cells", lambda *_: ["x" * 100_000])
    store.commit(entry(1, [defect(number) for number in range(30)]), {})
    for _ in range(exports.MAX_EXPORTS):
        export = served.connect(b"GET /api/v1/defects.csv HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert export.recv(12) == b"HTTP/1.1 200"
    served.connect(BIG_FILE * 5)
    assert served.get("/api/v1/defects.csv")[0] == 429
    monkeypatch.setattr(connections, "READ_S", 0.2)
    until(lambda: not served.held())
    monkeypatch.setattr(connections, "READ_S", 30)
    until(lambda: served.get("/api/v1/defects.csv")[0] == 200)
    assert served.get("/api/v1/defects.csv")[1].count(b"x" * 100_000) == 30


def test_an_endless_header_or_pipeline_is_cut_off(served, monkeypatch):
    monkeypatch.setattr(connections, "SEND_S", 1000)
    assert read(served.connect(b"GET / HTTP/1.1\r\nX: " + b"x" * 16_380))[0] == 400
    client = served.connect()
    icon = BIG_FILE.replace(b"swagger-ui-bundle.js", b"favicon.png")

    def answers():
        with suppress(OSError):
            while client.recv(1 << 20):
                client.sendall(icon * 100)
                yield 1

    client.sendall(icon)
    assert sum(answers()) < 2000


def test_the_check_fails_while_the_loop_is_stuck(served, line, monkeypatch):
    free = threading.Event()
    monkeypatch.setattr(line, "status", lambda: free.wait() and line.now)
    client = served.connect(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    with monkeypatch.context() as patch:
        patch.setattr(server, "STUCK_S", 0.5)
        until(lambda: not served.turning())
        free.set()
        until(served.turning)
    assert read(client)[0] == 200


def test_a_busy_loop_rests_and_a_quiet_one_does_not(monkeypatch):
    class Clock:
        wall_s = cpu_s = 0.0

        def monotonic(self):
            return self.wall_s

        def thread_time(self):
            return self.cpu_s

        def sleep(self, duration_s):
            self.wall_s += duration_s

    monkeypatch.setattr(pacing, "time", clock := Clock())
    with pacing.PacedSelector() as selector:
        for turn in range(10_000):
            clock.wall_s, clock.cpu_s = clock.wall_s + 0.01, clock.cpu_s + 0.01
            selector.select(0)
            assert turn > 50 or clock.wall_s == clock.cpu_s
    assert clock.cpu_s / clock.wall_s == pytest.approx(1 / 3, abs=0.01)


def test_no_socket_is_opened_without_a_live_token(store):
    with pytest.raises(ServiceError, match=r"require_token is set[\s\S]*wiresight token create"):
        server.listen(Api(port=0, require_token=True), store)
