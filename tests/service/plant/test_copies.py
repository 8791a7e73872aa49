"""`wiresight serve` itself: two copies, tokens, an outage, and the commands that take plant.toml."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
from typer.testing import CliRunner

from service.cli import app
from service.launch import spawn
from tests import postgres
from tests.console.plant import Locked
from tests.service.plant.floor import Floor
from tests.waiting import until

URL = '[database]\nurl = "postgresql://me@127.0.0.1/plant"\n'


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def checks(config):
    result = command("doctor", "--json", "-c", config)
    assert result.exit_code < 2, result.stderr
    return {one["name"]: one for one in json.loads(result.stdout)["checks"]}


def first_events(api, count, **headers):
    with api.stream("GET", "/events", headers=headers) as stream:
        lines = (line for line in stream.iter_lines() if line.startswith(("event", "id")))
        return [next(lines).partition(": ")[2] for _ in range(count)]


def test_two_copies_are_one_service_and_outlive_the_database(tmp_path, monkeypatch):
    server, config = postgres.shared(), tmp_path / "plant.toml"
    with ExitStack() as stack:
        settings = stack.enter_context(server.database(migrated=False))
        config.write_text(f"[database]\n{postgres.keys(settings)}[api]\nport = 0\nrequire_token = true\n")
        before = checks(config)
        assert ("is empty" in before["database"]["found"], before["access"]["outcome"]) == (True, "fail")
        tokens = {
            role: command("token", "create", role, "--role", role, "-c", config) for role in ("qa", "viewer")
        }
        qa, viewer = ({"authorization": f"Bearer {made.stdout.strip()}"} for made in tokens.values())

        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind("")
        systemd.settimeout(60)
        server.stop()
        try:
            started = [stack.enter_context(spawn("serve", "--config", config))]
            monkeypatch.setenv("NOTIFY_SOCKET", "@" + systemd.getsockname()[1:].decode())
            started.append(stack.enter_context(spawn("serve", "--config", config)))
            assert systemd.recv(1000).startswith(f"STATUS=waiting: PostgreSQL at {settings.address}".encode())
        finally:
            monkeypatch.undo()  # or the server would report there too
            server.start()
        stack.enter_context(Floor(tmp_path, settings))
        copies = [Locked(one.process, one.log_path) for one in started]
        for copy in copies:
            copy.api = stack.enter_context(httpx2.Client(headers=qa, trust_env=False, timeout=100))
            copy.wait_for(lambda status: status["stations"]["ok"] + status["stations"]["silent"] == 2)
            copy.api.base_url = f"{copy.url}/api/v1"
        one, other = (copy.api for copy in copies)
        while (told := systemd.recv(1000)).startswith(b"STATUS=waiting"):
            pass
        assert told == b"READY=1\nWATCHDOG=1\nSTATUS=serving"
        libraries = Path(f"/proc/{copies[0].process.pid}/maps").read_text()
        assert ("onnxruntime" in libraries, "genicam" in libraries) == (False, False)

        first = one.get("/rolls?limit=3").json()
        assert len(other.get("/rolls", params={"cursor": first["next_cursor"]}).json()["items"]) == 1
        name, event_id = first_events(one, 2)
        assert (name, first_events(other, 1, **{"last-event-id": event_id})) == ("ready", ["reset"])
        roll = f"/rolls/{first['items'][1]['id']}"
        assert other.post(f"{roll}/release", headers=viewer).status_code == 403
        assert other.get("/rolls", headers={"authorization": ""}).status_code == 401
        with ThreadPoolExecutor() as threads:
            both = list(threads.map(lambda api: api.post(f"{roll}/release").json()["report"], (one, other)))
        assert [report["number"] for report in both] == [1, 1]
        assert command("token", "revoke", "viewer", "-c", config).exit_code == 0
        assert [api.get("/me", headers=viewer).status_code for api in (one, other)] == [401, 401]
        assert 'wiresight_station_waiting{station="line-2"} 0.0' in one.get(f"{copies[0].url}/metrics").text
        assert checks(config)["access"]["outcome"] == "ok"

        server.stop()
        try:
            cause = copies[0].wait_for(lambda status: status["state"] == "fault")["reason"]
            answers = [one.get(path) for path in ("/rolls", f"{copies[0].url}/readyz")]
            assert [(a.status_code, str(settings.address) in a.text) for a in answers] == [(503, True)] * 2
            assert one.get(f"{copies[0].url}/healthz").status_code == 200
            assert checks(config)["database"]["outcome"] == "fail"
        finally:
            server.start()
        for copy in copies:
            until(lambda copy=copy: copy.api.get(f"{copy.url}/readyz").status_code == 200)
            until(lambda copy=copy: copy.api.get("/stations").status_code == 200)
            assert copy.stop() == 0
            assert ("Traceback" in copy.log, server.password in copy.log + cause) == (False, False)


@pytest.mark.parametrize(
    ("verb", "text", "words"),
    [
        ("run", URL, "which `wiresight serve` starts"),
        ("serve", '[source]\nkind = "simulator"', "which `wiresight run` starts"),
        ("serve", f'{URL}[[cameras]]\nname = "left"', "cameras belongs in a station's file"),
        ("serve", "", "[database] is missing"),
        ("serve", 'database = "postgresql://me:s3cret@db/plant"', "database is one section"),
        ("serve", URL.replace("me@", "me:s3cret@"), "takes no password"),
        ("serve", f"{URL}[plant]\ncamera_to_cutter_mm = 5", "each station's own"),
        ("serve", f"{URL}[storage]\nkeep_picture_days = 5", "did you mean keep_pictures_days"),
    ],
)
def test_a_wrong_file_is_told_its_fix(tmp_path, verb, text, words):
    (tmp_path / "some.toml").write_text(text)
    result = command(verb, "--config", tmp_path / "some.toml")
    assert (result.exit_code, words in result.stderr, "s3cret" in result.output) == (2, True, False)
