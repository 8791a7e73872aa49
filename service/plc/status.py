"""The link as the status shows it."""

import time

from service.plc.levels import levels
from service.plc.memory import Signals
from service.status import Plc


def plc_status(signals: Signals) -> Plc:
    now = levels(signals)
    return Plc(
        ready=now.ready,
        ok=now.ok,
        cause=now.cause.name.lower() if now.cause else None,
        stop=now.stop,
        port=signals.port or None,
        clients=signals.clients,
        requests=signals.requests,
        refused=signals.refused,
        silent_s=time.monotonic() - signals.asked_s if signals.requests else None,
        results_waiting=signals.results.written - signals.results_acknowledged,
        results_dropped=signals.results_dropped,
        marks=signals.marks,
        marks_missed=signals.marks_missed,
    )
