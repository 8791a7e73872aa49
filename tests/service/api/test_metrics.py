import threading
from datetime import UTC, datetime

import pytest

from models.findings import Inspection
from service.status import ActiveAlarm


def scrape(client):
    answer = client.get("http://127.0.0.1:8000/metrics")
    assert answer.status_code == 200
    pairs = (line.rpartition(" ") for line in answer.text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("wiresight_"): float(value) for name, _, value in pairs}


def test_stages_are_cumulative_and_in_seconds(client, line):
    for latency_ms in (5, 27.5, 5000):
        line.counts.count(Inspection("pass", 0.1, elapsed_ms=3), latency_ms, queue_ms=1)
    values = scrape(client)
    bounds = ("0.004", "0.006", "0.0275", "1.0", "+Inf")
    assert [values[f'stage_seconds_bucket{{le="{le}",stage="frame"}}'] for le in bounds] == [0, 1, 2, 2, 3]
    assert values['stage_seconds_sum{stage="queue"}'] == pytest.approx(0.003)


def test_alarms_are_counted_without_their_subjects(client, line):
    facts = {"kind": "lane", "severity": "quality", "message": "words", "raised": datetime.now(UTC)}
    line.now.alarms = [ActiveAlarm(id=str(n), subject=str(n), **facts) for n in range(50)]
    values = scrape(client)
    assert {name: value for name, value in values.items() if name.startswith("alarms")} == {
        'alarms_active{kind="lane",severity="quality"}': 50
    }
    assert [name for name in values if name.startswith("state") and values[name]] == ['state{state="idle"}']


def test_it_answers_while_the_database_is_damaged(client, line, store):
    line.now.roll_id = 1
    assert scrape(client)["roll_id"] == 1
    with store.database.write() as connection:
        connection.exec_driver_sql("ALTER TABLE rolls RENAME TO gone")
    values = scrape(client)
    assert (values["database_readable"], "roll_id" in values, values["ready"]) == (0, False, 1)
    assert values["disk_free_bytes"] > 0


def test_it_answers_while_the_disk_hangs(client, store, monkeypatch):
    mended, read = threading.Event(), store.database.read
    monkeypatch.setattr(store.database, "read", lambda: mended.wait() and read())
    try:
        assert scrape(client)["database_readable"] == 0
    finally:
        mended.set()
