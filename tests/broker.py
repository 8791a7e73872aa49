"""A real Mosquitto on loopback, and a subscriber that reads as an MES would."""

import getpass
import json
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests import needs
from tests.waiting import until

KEEPING = (Path(__file__).parents[1] / "deploy/mosquitto.conf").read_text().partition("\n\n")[2]


class Broker:
    def __init__(self, folder, settings):
        needs.debian("mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._folder, self._process = folder, None
        self.configure(settings)

    def configure(self, settings):
        (self._folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\n{KEEPING}persistence_location {self._folder}/\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self):
        with (self._folder / "mosquitto.log").open("ab") as log:
            command = ["/usr/sbin/mosquitto", "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(self._listens)

    def signal(self, number):
        self._process.send_signal(number)
        if number in (signal.SIGTERM, signal.SIGKILL):
            self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "mosquitto.log").read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def mosquitto(folder, settings="allow_anonymous true"):
    broker = Broker(folder, settings)
    try:
        broker.start()
        yield broker
    finally:
        broker.signal(signal.SIGKILL)


class Mes:
    def __init__(self):
        self.received, self.states = [], []

    def take(self, _client, _data, message):
        payload = json.loads(message.payload) | {"topic": message.topic, "retained": message.retain}
        (self.received if "id" in payload else self.states).append(payload)

    def events(self, kind=None):
        """De-duplicated, in the order of their first coming. That must be the order of their sequence."""
        first = {}
        for event in list(self.received):
            first.setdefault(event["id"], event)
        sequences = [event["sequence"] for event in first.values()]
        assert sequences == sorted(set(sequences))
        return [event for event in first.values() if kind in (None, event["kind"])]

    def records(self, kind):
        return {event["key"]: event["record"] for event in self.events(kind)}


@contextmanager
def subscribed(broker, name="mes"):
    """In a persistent session, which the broker has saved."""
    mes, granted = Mes(), []
    client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
    client.on_message, client.on_subscribe = mes.take, lambda *_: granted.append(True)
    client.reconnect_delay_set(0.2, 0.2)
    client.connect("127.0.0.1", broker.port)
    client.subscribe("#", 1)
    client.loop_start()
    try:
        until(lambda: granted)
        broker.signal(signal.SIGUSR1)
        yield mes
    finally:
        client.disconnect()
        client.loop_stop()
