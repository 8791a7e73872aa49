"""The MQTT broker. Its trouble is a warning, since the station inspects and keeps its records without it."""

from contextlib import closing
from uuid import uuid4

from service.doctor.check import Check
from service.mqtt.credentials import BrokerError
from service.mqtt.session import Session
from service.settings.mqtt import Mqtt
from service.status import MqttStatus

FIX = "Mend that, or [mqtt]: docs/mqtt.md"


def tried(settings: Mqtt) -> Check:
    """It logs in and leaves: with no will, and without publishing."""
    try:
        with closing(Session(settings, settings.client_id or f"wiresight{uuid4().hex[:14]}")) as session:
            session.connect()
            session.goodbye()
    except BrokerError as error:
        return Check("mqtt", "warn", f"{settings.broker}: {error}", FIX)
    return Check("mqtt", "ok", f"{settings.broker} lets the station in{', over TLS' * settings.encrypted}")


def told(link: MqttStatus) -> Check:
    waiting = f"{link.waiting:,} messages wait"
    if link.error or not link.connected:
        return Check("mqtt", "warn", f"{link.broker}: {link.error or 'not connected yet'}; {waiting}", FIX)
    return Check("mqtt", "ok", f"the service publishes under {link.topic} at {link.broker}; {waiting}")
