"""The real service on a real broker, each of them stopped and killed mid-roll."""

import signal

import httpx2

from service.doctor.running import asked
from service.launch import launch
from service.settings.api import Api
from tests.broker import mosquitto, subscribed
from tests.service.running import SIMULATOR, alarms, client, everything, more_frames, raised, station
from tests.waiting import until


def test_every_record_arrives_once_and_in_order(tmp_path):
    with mosquitto(tmp_path) as broker, subscribed(broker) as mes:
        text = f'{SIMULATOR}\ndefects_per_m = 20\n[mqtt]\nport = {broker.port}\ntopic = "plant/line-1"'
        with launch(*station(tmp_path, text)) as service, client(service) as api:
            first = until(lambda: mes.events("defect"))[0]
            broker.signal(signal.SIGTERM)
            assert "Connection refused" in raised(service, "mqtt_down")["message"]
            assert service.wait_for(lambda status: status["mqtt"]["waiting"])["state"] == "inspecting"
            assert "wiresight_mqtt_up 0.0" in httpx2.get(f"{service.url}/metrics", trust_env=False).text
            checks = {check.name: check for check in asked(Api(port=httpx2.URL(service.url).port))}
            assert (checks["mqtt"].outcome, "refused" in checks["mqtt"].found) == ("warn", True)
            api.post(f"/defects/{first['key']}/reviews", json={"decision": "reject"}).raise_for_status()
            broker.start()
            until(lambda: mes.events("review"))
            broker.signal(signal.SIGKILL)
            more_frames(service)
            broker.start()
            service.wait_for(lambda status: status["mqtt"]["connected"] and not status["mqtt"]["error"])
            until(lambda: mes.states[-1]["online"])
            service.process.kill()
            until(lambda: mes.states[-1]["why"] == "connection_lost")
        with subscribed(broker, "late") as late:
            will = until(lambda: late.states)[0]
        assert (will["topic"], will["retained"], will["online"]) == ("plant/line-1/state", True, False)

        with launch(*station(tmp_path, text)) as service, client(service) as api:
            more_frames(service)
            for step in ("close", "hold", "release"):
                api.post(f"/rolls/1/{step}").raise_for_status()
            roll, found = service.get("/api/v1/rolls/1"), everything(service, "/defects?roll_id=1")
            stored = {alarm["id"] for alarm in alarms(service)}
            until(lambda: len(mes.events("action")) == 3 and stored <= mes.records("alarm").keys())
            broker.signal(signal.SIGSTOP)
            assert service.stop() == 0

    assert mes.records("roll")["1"] == roll
    standing = [
        one for one in mes.records("defect").values() if one["roll_id"] == 1 and not one["merged_into"]
    ]
    assert {one["id"]: one for one in standing} == {one["id"]: one for one in found}
    assert {one["id"] for one in found} <= {event["key"] for event in mes.events("defect") if event["new"]}
    assert mes.records("review")["1"]["defect_id"] == first["key"]
    assert mes.records("report")["1"].items() >= roll["report"].items()
    assert [one["action"] for one in mes.records("action").values()] == [
        "roll.open",
        "roll.hold",
        "roll.release",
    ]
    assert any(state["ready"] and state["roll"]["length_mm"] for state in mes.states)
