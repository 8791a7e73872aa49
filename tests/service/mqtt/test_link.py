"""The link on a real broker and a real store, with the line stood in for."""

import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest
import trustme

from service.doctor.broker import tried
from service.live import LineUnavailable
from service.mqtt import link as linking
from service.mqtt import reader, session
from service.mqtt.link import Link
from service.mqtt.publishing import publishing
from service.records import RollDetails
from service.settings.mqtt import PASSWORD, Mqtt
from service.status import Status
from service.store import Store, outbox, reviews, sqlite
from tests.broker import mosquitto, subscribed
from tests.service.entries import defect, entry, stretch
from tests.waiting import until

SECRET = "pass word 密"


class Line:
    switching = False

    def __init__(self):
        self.asked = 0

    def status(self):
        return Status(state="idle", roll_id=1)

    def settle(self):
        self.asked += 1
        if self.switching:
            raise LineUnavailable


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name, value in {
        "GRACE_S": 0,
        "BEAT_S": 0.02,
        "RETRY_S": 0.02,
        "MAX_RETRY_S": 0.05,
        "STOP_S": 30,
    }.items():
        monkeypatch.setattr(linking, name, value)
    monkeypatch.setattr(reader, "COUNT_S", 0)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        store.open_roll(RollDetails("+/#\n卷"))
        yield store


@contextmanager
def linked(store, broker, line=None, **settings):
    with closing(Link(store, line or Line(), Mqtt(port=broker.port, topic="w", **settings))) as link:
        yield link


def shown(link):
    link.annotate(status := Status(state="idle"))
    return status.mqtt


def alarm(link, words, kind="mqtt_down"):
    return until(lambda: [one for one in link.conditions() if one.kind == kind and words in one.message])


def unread(store):
    with store.database.read() as connection:
        return outbox.waiting(connection, reader.KINDS, outbox.cursor_of(connection, reader.NAME))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_backlog_arrives_in_order_and_is_pruned(store, tmp_path, protocol):
    store.commit(entry(1, map(defect, range(250))), {})
    with (
        mosquitto(tmp_path, "allow_anonymous true\nmax_inflight_messages 3") as broker,
        subscribed(broker) as mes,
    ):
        with linked(store, broker, protocol=protocol):
            until(lambda: mes.events("roll"))
        until(lambda: mes.states[-1]["why"] == "stopped")
    assert [event["key"] for event in mes.received] == [*(f"d{number}" for number in range(250)), "1"]
    assert {event["topic"] for event in mes.received} == {"w/defect", "w/roll"}
    assert (mes.received[0]["record"]["roll_name"], unread(store)) == ("+/#\n卷", 0)


def test_growth_waits_for_other_news_and_a_closed_roll_for_its_last_records(store, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "GROWTH_S", 1000)
    line = Line()
    with mosquitto(tmp_path) as broker, subscribed(broker) as mes, linked(store, broker, line) as link:
        store.commit(entry(1, [defect(1)]), {})
        until(lambda: mes.events("defect"))
        for end_mm in (120, 130, 140):
            store.commit(entry(1, [defect(1, along_mm=(100, end_mm))]), {})
            until(lambda: shown(link).waiting)
        line.switching, line.asked = True, 0
        store.open_roll(RollDetails())
        until(lambda: line.asked > 1)
        store.commit(entry(1, [], [stretch(1)]), {})
        line.switching = False
        closed = until(lambda: [one["record"] for one in mes.events("roll") if one["record"]["closed"]])
    assert [(one["new"], one["record"]["length_mm"]) for one in mes.events("defect")] == [
        (True, 10),
        (False, 40),
    ]
    assert [roll["length_mm"] for roll in closed] == [100]


def test_a_frozen_broker_moves_no_cursor_and_its_last_acknowledgements_are_not_trusted(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr(reader, "SURE_S", 1000)
    monkeypatch.setattr(linking, "MANY", 2)
    with mosquitto(tmp_path) as broker, subscribed(broker) as mes, linked(store, broker) as link:
        until(lambda: shown(link).sent and mes.received)
        broker.signal(signal.SIGSTOP)
        monkeypatch.setattr(session, "ANSWER_S", 0.3)
        store.commit(entry(1, [defect(1)]), {})
        alarm(link, "came in 0.3 s")
        alarm(link, "none is dropped", "mqtt_backlog")
        assert unread(store) == 2
        broker.signal(signal.SIGCONT)
        until(lambda: mes.events("defect") and not link.conditions())
        until(lambda: [event["kind"] for event in mes.received].count("roll") > 1)
    assert [event["kind"] for event in mes.events()] == ["roll", "defect"]


def test_a_refused_topic_is_an_alarm_and_loses_nothing(store, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("topic read #\ntopic write w/state\ntopic write w/roll\n")
    with (
        mosquitto(tmp_path, f"allow_anonymous true\nacl_file {rules}") as broker,
        subscribed(broker) as mes,
        linked(store, broker) as link,
    ):
        store.commit(entry(1, [defect(1)]), {})
        alarm(link, "refuses w/defect (Not authorized)")
        assert unread(store)
        store.open_roll(RollDetails())
        rules.write_text("topic readwrite #\n")
        broker.signal(signal.SIGHUP)
        until(lambda: mes.events("action") and not link.conditions())
        assert list(mes.records("defect")) == ["d1"]


def test_a_shared_client_id_is_an_alarm(store, tmp_path, monkeypatch):
    monkeypatch.setattr(linking, "GRACE_S", 1000)
    with (
        closing(Store(tmp_path / "twin")) as twin,
        mosquitto(tmp_path) as broker,
        linked(twin, broker, client_id="same"),
        linked(store, broker, client_id="same") as link,
    ):
        assert alarm(link, "no other client has this client_id")


def test_a_locked_database_and_an_unreadable_record_block_nothing(store, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "BUSY_TIMEOUT_S", 0.1)
    store.commit(entry(1, [defect(1)]), {})
    with (
        closing(Store(store.data_dir)) as impatient,
        mosquitto(tmp_path) as broker,
        subscribed(broker) as mes,
    ):
        with closing(sqlite3.connect(store.database.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            link = Link(impatient, Line(), Mqtt(port=broker.port))
            alarm(link, "database is locked")
        with closing(link):
            until(lambda: mes.events("roll"))
            with store.database.write() as connection:
                reviews.add(connection, ["d1"], "no such decision")
            store.commit(entry(1, [defect(2)]), {})
            until(lambda: "d2" in mes.records("defect"))
            assert mes.records("review") == {"1": None}
            alarm(link, "cannot be read", "mqtt_unsent")
    assert mes.received[0]["topic"] == f"wiresight/{mes.received[0]['station']}/defect"


def test_removing_the_link_names_what_was_not_sent(store):
    with store.database.write() as connection:
        outbox.enrol(connection, reader.NAME, reader.KINDS)
    store.commit(entry(1, [defect(1)]), {})
    for expected in (["mqtt_unsent"], []):
        with publishing(store, None, None) as watch:
            assert [one.kind for one in watch() if "2 messages" in one.message] == expected


def test_a_wrong_password_is_named_and_never_shown(store, tmp_path, caplog, monkeypatch):
    users, kept = tmp_path / "users", tmp_path / "password"
    with mosquitto(tmp_path) as broker:
        subprocess.run(["mosquitto_passwd", "-b", "-c", users, "line", SECRET], check=True)
        broker.configure(f"allow_anonymous false\npassword_file {users}")
        broker.signal(signal.SIGHUP)
        with linked(store, broker, username="line", password_file=kept) as link:
            alarm(link, "password: No such file")
            kept.write_text(f"not {SECRET}")
            assert SECRET not in alarm(link, "refuses the connection (Not authorized)")[0].message
            kept.write_text(f"{SECRET}\r\n", "utf-8-sig")
            until(lambda: shown(link).sent and not link.conditions())
        for password, outcome in (SECRET, "ok"), ("wrong", "warn"):
            monkeypatch.setenv(PASSWORD, password)
            assert tried(Mqtt(port=broker.port, username="line")).outcome == outcome
    assert "Not authorized" in caplog.text
    assert SECRET not in caplog.text


def test_tls_is_verified_both_ways(store, tmp_path):
    ours, foreign = trustme.CA(), trustme.CA()
    pems = {
        "ca": ours.cert_pem,
        "foreign": foreign.cert_pem,
        "broker": ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem,
        "station": ours.issue_cert("station").private_key_and_cert_chain_pem,
        "stranger": foreign.issue_cert("station").private_key_and_cert_chain_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(tmp_path / name)
    ca, own, station = (tmp_path / name for name in ("ca", "broker", "station"))
    good = {"tls_ca": ca, "tls_certificate": station, "tls_key": station}
    secure = f"allow_anonymous true\ncafile {ca}\ncertfile {own}\nkeyfile {own}\nrequire_certificate true"
    with mosquitto(tmp_path, secure) as broker:
        for settings, words in (
            (good | {"tls_ca": tmp_path / "foreign"}, "certificate is not trusted"),
            (good | {"tls_ca": None}, "certificate is not trusted"),
            (good | {"host": "localhost"}, "Hostname mismatch"),
            (good | {"tls_ca": tmp_path / "mosquitto.conf"}, "holds no PEM certificate"),
            (good | {"tls_key": own}, "its own key"),
            (
                good | dict.fromkeys(("tls_certificate", "tls_key"), tmp_path / "stranger"),
                "wants a tls_certificate",
            ),
            ({"tls_ca": ca}, "wants a tls_certificate"),
            ({}, "wants tls = true"),
        ):
            assert words in tried(Mqtt(port=broker.port, **settings)).found
        with linked(store, broker, **good | {"tls_ca": tmp_path / "foreign"}) as link:
            alarm(link, "certificate is not trusted")
            ours.cert_pem.write_to_path(tmp_path / "foreign")
            until(lambda: shown(link).sent and not link.conditions())
