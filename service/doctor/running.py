"""A service that is running keeps its camera and its cores. It is asked instead."""

import fcntl
import os
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

import psutil

from service.data_dir import LOCK
from service.doctor import broker, forward, plc
from service.doctor.check import Check
from service.doctor.nets import FASTER
from service.logs import CHILD_PREFIX
from service.settings.api import Api
from service.status import Status

ANSWER_S = 5.0
TOKEN = "WIRESIGHT_TOKEN"
STOP = "Stop the service for this check"


def owned(data_dir: Path) -> bool:
    try:
        with (data_dir / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)  # what cannot be seen may be running
    return False


def any_line() -> bool:
    """Any station on this machine, whatever its data folder."""
    return any(one.info["name"] == f"{CHILD_PREFIX}inspection" for one in psutil.process_iter(["name"]))


def asked(api: Api) -> Iterator[Check]:
    status = _status(api)
    if status is None:
        found = "a service has the data folder, and its status cannot be read from here"
        yield Check(
            "service", "skip", found, f"Set {TOKEN} to a viewer's token" if api.needs_token else "See its log"
        )
        yield from (Check(name, "skip", "the service is running", STOP) for name in ("provider", "speed"))
        return
    found = ": ".join(filter(None, (f"it is running, in the state {status.state}", status.reason)))
    alarms = [alarm for alarm in status.alarms if alarm.severity != "quality"]
    if status.state == "fault" or alarms:
        faulty = status.state == "fault" or any(alarm.severity == "fault" for alarm in alarms)
        fix = "; ".join(f"{alarm.kind}: {alarm.message}" for alarm in alarms) or "See its log"
        yield Check("service", "fail" if faulty else "warn", found, fix)
    else:
        yield Check("service", "ok", found)
    if status.plc and status.plc.port:
        yield plc.traffic(status.plc)
    if status.mqtt:
        yield broker.told(status.mqtt)
    if status.forward:
        yield forward.told(status.forward)
    if status.provider:
        yield Check("provider", "ok", f"the service's nets run on {status.provider}")
    else:
        yield Check("provider", "skip", "the service is loading its nets")
    p99_ms = status.latency_ms.recent_p99
    found = f"the service's recent p99 is {p99_ms:.1f} ms; the budget is {status.budget_ms:g} ms"
    found += f" for {len(status.cameras)} cameras, whose frames queue" if status.cameras else ""
    if not status.frames.inspected:
        yield Check("speed", "skip", "the service has inspected no frame yet")
    else:
        yield (
            Check("speed", "warn", found, FASTER)
            if p99_ms > status.budget_ms
            else Check("speed", "ok", found)
        )


def _status(api: Api) -> Status | None:
    if not api.port:
        return None
    headers = {"authorization": f"Bearer {os.environ.get(TOKEN, '').strip()}"} if api.needs_token else {}
    with suppress(OSError, HTTPException, ValueError), closing(_connect(api)) as connection:
        connection.request("GET", "/api/v1/status", headers=headers)
        return Status.model_validate_json(connection.getresponse().read())
    return None


def _connect(api: Api) -> HTTPConnection:
    """With TLS, only the station's own certificate is trusted, under whatever name."""
    if api.tls_certificate is None:
        return HTTPConnection(api.host, api.port, timeout=ANSWER_S)
    context = ssl.create_default_context(cafile=api.tls_certificate)
    context.check_hostname, context.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    return HTTPSConnection(api.host, api.port, timeout=ANSWER_S, context=context)
