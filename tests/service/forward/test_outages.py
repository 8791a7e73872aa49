"""The real service on a real PostgreSQL, each of them killed mid-roll."""

from contextlib import closing

import httpx2

from service.doctor import forward
from service.launch import launch
from service.settings.forward import Forward
from service.status import ForwardStatus
from service.store import Store, reviews, tables
from tests import postgres
from tests.service.forward.line import assert_equal, rows
from tests.service.running import SIMULATOR, client, more_frames, raised, station
from tests.waiting import until

SMALL = SIMULATOR.replace("512, 384", "256, 192").replace("m_per_min = 3", "m_per_min = 2.5")


def test_every_record_arrives_once(tmp_path, plant):
    server, settings = postgres.shared(), Forward(name="三号线", **dict(plant.settings))
    text = f'{SMALL}\ndefects_per_m = 20\n[forward]\nname = "三号线"\n{postgres.keys(settings)}'
    with launch(*station(tmp_path, text)) as service:
        first = until(lambda: rows(plant, tables.defects))[0]
        server.kill()
        try:
            assert "server is running" in raised(service, "forward_down")["message"]
            status = service.wait_for(lambda status: status["forward"]["waiting"])
            assert status["state"] == "inspecting"
            assert "wiresight_forward_up 0.0" in httpx2.get(f"{service.url}/metrics", trust_env=False).text
            assert (
                forward.told(ForwardStatus(**status["forward"])).outcome
                == forward.tried(settings).outcome
                == "warn"
            )
        finally:
            server.start()
        service.process.kill()
        assert server.password not in service.log
    assert forward.tried(settings).outcome == "ok"
    with plant.write() as connection:
        reviews.add(connection, [first.id], "confirm", "seen at the plant")

    with launch(*station(tmp_path, text)) as service, client(service) as api:
        more_frames(service)
        for step in ("close", "release"):
            api.post(f"/rolls/1/{step}").raise_for_status()
        until(lambda: api.get(f"/defects/{first.id}/reviews").json()["items"])
        assert service.stop() == 0
    assert rows(plant, tables.stations)[0].status["state"] == "stopping"
    with closing(Store(tmp_path / "data")) as store:
        assert_equal(store, plant)
