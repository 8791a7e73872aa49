"""The machine's doings: its clock is set, it stands still, it loses power, and systemd watches."""

import select
import socket
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import pytest

from service.launch import launch
from service.systemd import Systemd
from tests import needs
from tests.service.running import (
    SIMULATOR,
    alarms,
    child,
    cleared,
    client,
    everything,
    more_frames,
    raised,
    station,
    stretches,
    unknown_gaps,
)


def test_a_clock_that_jumps_raises_an_alarm_and_changes_no_length(tmp_path, monkeypatch):
    needs.debian("gcc", "libc6-dev")
    shim = tmp_path / "set_clock.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("set_clock.c")], check=True
    )
    offset_s = np.memmap(tmp_path / "offset", np.int64, "w+", shape=1)
    monkeypatch.setenv("CLOCK_OFFSET", str(tmp_path / "offset"))
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    with launch(*station(tmp_path, SIMULATOR)) as service:
        for times, ahead_s in enumerate((400 * 86_400, -7200), 1):
            more_frames(service)
            offset_s[0] = ahead_s
            service.wait_for(
                lambda _, times=times: [a["times"] for a in alarms(service, "clock_jumped")] == [times]
            )
            cleared(service, "clock_jumped")
        status = more_frames(service)
        assert (status["restarts"], unknown_gaps(service)) == ({"source": 0, "inspection": 0}, [])
        assert status["m_per_min"] == pytest.approx(3, rel=0.9)
        times = [[datetime.fromisoformat(s[end]) for end in ("started", "ended")] for s in stretches(service)]
        assert all(started <= ended for started, ended in times)


def test_a_hung_source_is_replaced_and_a_machine_that_stood_still_is_no_hang(tmp_path):
    with launch(*station(tmp_path, SIMULATOR)) as service:
        more_frames(service)
        everyone = [main := psutil.Process(service.process.pid), *main.children()]
        for process in everyone:
            process.suspend()
        psutil.wait_procs(everyone, timeout=5)  # longer than the inspection may be silent
        for process in everyone:
            process.resume()
        assert more_frames(service)["restarts"] == {"source": 0, "inspection": 0}

        child(service, "source").suspend()
        assert "hung" in cleared(service, "source_down")["message"]
        more_frames(service)
        assert unknown_gaps(service) == ["source_down"]


def test_only_a_start_after_a_kill_raises_an_alarm_which_can_be_acknowledged(tmp_path):
    command = station(tmp_path, SIMULATOR)
    with launch(*command) as service:
        assert service.stop() == 0
    with launch(*command) as service:
        more_frames(service)
        assert alarms(service, "restarted") == []
        service.process.kill()
    with launch(*command) as service, client(service) as api:
        path = f"/alarms/{raised(service, 'restarted')['id']}"
        seen = api.post(f"{path}/acknowledge").json()
        assert api.post(f"{path}/acknowledge").json()["acknowledged"] == seen["acknowledged"]
        assert cleared(service, "restarted")["acknowledged_by"] == "local"
        assert everything(service, "/alarms?kind=restarted&acknowledged=false") == []
        assert len(everything(service, "/audit?action=alarm.acknowledge")) == 1
        assert api.post("/alarms/none/acknowledge").status_code == 404


def test_records_that_a_stop_cannot_store_and_a_lost_database_are_not_passed_over(tmp_path):
    command, database = (
        station(tmp_path, SIMULATOR + "\ndefects_per_m = 30"),
        tmp_path / "data" / "wiresight.db",
    )
    with launch(*command) as service, closing(sqlite3.connect(database, timeout=60)) as other:
        service.wait_for(lambda _: everything(service, "/defects"))
        other.execute("BEGIN IMMEDIATE")
        service.wait_for(lambda status: status["storage"]["pending"])
        assert (service.stop(), "records not stored" in service.log.splitlines()[-1]) == (2, True)
    database.write_bytes(b"")
    with launch(*command) as service:
        assert "restore a backup" in raised(service, "database_new")["message"]


def test_systemd_hears_of_readiness_progress_and_the_stop(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + systemd.getsockname()[1:].decode())
        with launch(*station(tmp_path, SIMULATOR)) as service:
            while "STATUS=inspecting" not in (words := systemd.recv(1000).decode().split("\n")):
                assert "WATCHDOG=1" in words
            assert "READY=1" in words
            while select.select([systemd], [], [], 0)[0]:  # a full queue would drop the last word
                systemd.recv(1000)
            service.process.terminate()
            assert b"STOPPING=1" in iter(lambda: systemd.recv(1000), None)


def test_systemd_is_asked_for_time_for_as_long_as_a_migration_takes(monkeypatch):
    monkeypatch.setattr("service.systemd.ASK_S", 0.01)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + systemd.getsockname()[1:].decode())
        with Systemd().waiting():
            assert all(systemd.recv(1000).startswith(b"EXTEND_TIMEOUT_USEC=900000000\n") for _ in range(2))
