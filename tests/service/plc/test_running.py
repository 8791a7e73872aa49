"""The real service, as a PLC sees it."""

import socket
import sqlite3
import struct
import time
from contextlib import ExitStack, closing, suppress

import pytest

from service.launch import launch
from service.plc.levels import Cause
from tests import needs
from tests.service.plc.master import CAUSE, OK, READY, STOP, Mbpoll, Raw, framed, port_of
from tests.service.running import SIMULATOR, child, client, everything, raised, station, unknown_gaps
from tests.waiting import until

MODBUS = '\n[modbus]\nport = 0\nwriters = ["127.0.0.1"]'
START_ROLL, END_ROLL, RECIPE, ANCHOR, CLEAR_STOP = range(1, 6)
DONE, UNKNOWN, BAD_ARGUMENT, REFUSED = range(1, 5)
CLASSES = [None, "missing_warp", "missing_weft", "hole", "dense_warp", "dense_weft", "anomaly"]


def by_the_plc(service):
    return [row["action"] for row in reversed(everything(service, "/audit")) if row["actor"] == "PLC"]


def test_defects_stop_the_line_and_commands_run_once_across_a_restart(tmp_path):
    needs.debian("mbpoll")
    arguments = station(tmp_path, f"{SIMULATOR}\ndefects_per_m = 20\n[marker]\ndistance_mm = 10{MODBUS}")
    with launch(*arguments) as service:
        plc = Mbpoll(port_of(service))
        until(lambda: plc.read(31)[0] >= 2 and plc.read(1)[0] >= 2 and plc.read(14)[0])
        assert (plc.read(STOP), plc.read(7), plc.read(8, wide=True)) == ([1], [1], [1])
        assert plc.read(20)[0] in range(1, 7)
        raised(service, "stop_requested")

        number, _, overrun, kind, label, across_mm = plc.read(30, 6)
        assert (number, overrun, kind) == (1, 0, 1)
        place = (
            CLASSES[label],
            pytest.approx(across_mm, abs=3),
            pytest.approx(plc.read(36, wide=True)[0], abs=15),
        )
        until(
            lambda: (
                place
                in [(d["class"], d["across_mm"], d["along_mm"]) for d in everything(service, "/defects")]
            )
        )
        for _ in range(2):
            plc.write(102, 1)
        assert plc.read(30) == [2]

        assert [plc.command(99), plc.command(RECIPE, 77), plc.command(ANCHOR, -90_000)] == [
            UNKNOWN, BAD_ARGUMENT, REFUSED,
        ]  # fmt: skip
        assert [plc.command(CLEAR_STOP), plc.command(RECIPE, 1), plc.command(ANCHOR, 70_000)] == [DONE] * 3
        until(lambda: plc.read(10, wide=True)[0] >= 70_000 and plc.read(22, wide=True)[0] >= 69_900)
        assert plc.command(START_ROLL, 100_043) == DONE
        assert service.get("/api/v1/rolls/2")["name"] == "100043"
        scan = plc.read(103, 4)
        plc.write(103, *scan)
        until(lambda: plc.read(STOP) == [1])
        assert 'wiresight_plc_signal{signal="stop"} 1.0' in client(service).get(f"{service.url}/metrics").text

    with launch(*station(tmp_path, f"{SIMULATOR}\ndefects_per_m = 0{MODBUS}")) as service:
        plc = Mbpoll(port_of(service))
        plc.write(103, *scan)
        assert plc.read(50, 4) == [scan[3] + 1, scan[3], DONE, 0]
        plc.write(103, START_ROLL, 0, 0, 1)  # a PLC that counts from the start again
        assert plc.read(53) == [2]
        until(lambda: plc.read(READY, 3) == [1, 1, 1])
        assert plc.read(30)[0] > 500
        while plc.read(33) == [1] and plc.read(31)[0]:  # defects that were in view at the stop
            plc.write(102, *plc.read(30))
        assert plc.read(33) == [2]  # the restart's gap
        assert plc.read(1) == [service.get("/api/v1/rolls/2")["defect_count"]]
        assert client(service).delete("/stop-request").status_code == 204
        assert plc.read(STOP) == [0]
        assert plc.command(END_ROLL) == DONE
        until(lambda: plc.read(1) + plc.read(8, wide=True) + plc.read(20) == [0, 3, 0])
        assert by_the_plc(service) == ["stop.clear", "roll.anchor", "roll.open", "roll.open"]
        assert "Traceback" not in service.log


def test_an_old_section_whose_port_is_taken_does_not_keep_the_line_off(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        text = f"{SIMULATOR}\n[modbus]\nport = {busy.getsockname()[1]}"
        with launch(*station(tmp_path, text)) as service:
            raised(service, "modbus_down")
            assert service.wait_for(lambda status: status["frames"]["inspected"])["plc"]["port"] is None


@pytest.fixture(scope="module")
def standing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standing")
    source = '[source]\nkind = "simulator"\nsize_px = [512, 384]\nfps = 4\nm_per_min = 0\ndefects_per_m = 0'
    position = (
        '\n[position]\nkind = "plc_encoder"\nmm_per_count = 0.01\nbits = 16\nstale_s = 1\nmax_m_per_min = 5'
    )
    with launch(*station(folder, source + position + MODBUS)) as service:
        yield service, folder
        assert "Traceback" not in service.log


def scan_until(plc, reached, count=65_000):
    until(lambda: plc.write(100, 0, count) and reached(plc.read(0, 20)))


def test_the_plcs_encoder_places_frames_and_not_ok_stands_for_every_fault(standing):
    service, folder = standing
    with Raw(port_of(service)) as plc:
        until(lambda: plc.read(READY, 5) == [0, 0, 0, 0, Cause.NO_POSITION])
        raised(service, "plc_position")
        until(lambda: unknown_gaps(service) == ["motion_unknown"])
        scan_until(plc, lambda words: words[OK] and words[12])
        beat, start_mm = plc.read(0)[0], plc.read(11)[0]
        scan_until(plc, lambda words: words[11] == start_mm + 10, count=464)  # forward, through the wrap
        scan_until(plc, lambda words: words[11] == start_mm + 4, count=65_400)
        assert plc.read(0)[0] != beat

        inspection = child(service, "inspection")
        inspection.suspend()
        scan_until(plc, lambda words: words[CAUSE] == Cause.INSPECTION_DOWN)
        hung = plc.read(0, 4)
        time.sleep(0.2)
        assert plc.read(0, 4) == hung == [hung[0], 0, 0, 0]
        inspection.resume()
        scan_until(plc, lambda words: words[OK])

        source = child(service, "source")
        source.suspend()
        scan_until(plc, lambda words: words[CAUSE] == Cause.NO_PICTURE)
        source.resume()
        scan_until(plc, lambda words: words[OK])

        main = child(service, "source").parent()
        main.suspend()
        try:
            scan_until(plc, lambda words: words[CAUSE] == Cause.STALLED)
        finally:
            main.resume()

        with closing(sqlite3.connect(next((folder / "data").glob("*.db")))) as other:
            other.execute("BEGIN IMMEDIATE")
            scan_until(plc, lambda words: words[CAUSE] == Cause.STORAGE and not words[READY], count=3000)
        scan_until(plc, lambda words: words[OK], count=3000)


def test_bad_clients_get_refusals_and_harm_nothing(standing):
    needs.debian("mbpoll")
    service, _ = standing
    port, read = port_of(service), struct.pack(">BHH", 3, 0, 110)
    with Raw(port) as plc, ExitStack() as stack:
        assert plc.ask(read, unit=2) == b"\x83\x0b"
        assert plc.ask(struct.pack(">BHH", 3, 109, 2)) == b"\x83\x02"
        assert plc.ask(struct.pack(">BHH", 3, 0, 126)) == plc.ask(b"\x03\x00") == b"\x83\x03"
        assert plc.ask(b"\x08\x00\x04\x00\x00") == b"\x88\x01"  # would silence a device
        assert plc.write(OK, 1) == plc.write(100, 1) == plc.write(109, 1, 1) == b"\x90\x02"
        assert plc.ask(struct.pack(">BHHHHBH", 23, 107, 1, 107, 1, 2, 7)) == b"\x17\x02\x00\x07"
        for function in range(256):
            assert plc.ask(bytes([function, 0, 0, 0])[: function % 4 + 1])[0] == function | 0x80

        other, garbled, flood = (stack.enter_context(Raw(port, "127.0.0.2")) for _ in range(3))
        assert other.write(103, START_ROLL, 0, 0, 1) == b"\x90\x01"
        garbled.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with suppress(ConnectionResetError):
            assert garbled.recv(1) == b""
        flood.setblocking(False)
        with suppress(BlockingIOError):
            flood.sendall(framed(read) * 100_000)
        for _ in range(40):
            stack.enter_context(Raw(port, "127.0.0.2")).sendall(b"\x00")
        assert other.read(7) == plc.read(7) == [1]
        assert plc.read(50, 4) == [1, 0, 0, 0]
        assert service.get("/api/v1/status")["plc"]["clients"] <= 17

    child(service, "modbus").kill()
    raised(service, "modbus_down")
    assert Mbpoll(port).read(7) == [1]
