"""Judges a new recipe by whether the line holds up under it. What the pictures show plays no part."""

import time

from service.status import Status

# Of inspecting. A changeover is made at a standstill, where no net runs and so none is proven.
PROBATION_S = 600.0
LINGER_S = 10.0  # an alarm that the last recipe left behind clears within this
DEATHS = 2  # one may have any cause, and the recipe before may be another product's
NET_ERROR = "net_error"


class Probation:
    def __init__(self, status: Status) -> None:
        self.failure: str | None = None
        self._restarts = status.restarts.inspection
        self._served_s, self._seen_s = 0.0, time.monotonic()
        self._excused_until_s = self._seen_s + LINGER_S
        self._inherited = _net_error(status) is not None

    @property
    def served(self) -> bool:
        return self._served_s >= PROBATION_S

    def see(self, status: Status) -> None:
        now_s, net_error = time.monotonic(), _net_error(status)
        if status.state == "inspecting":
            self._served_s += now_s - self._seen_s
        self._seen_s = now_s
        self._inherited &= net_error is not None and now_s < self._excused_until_s
        if self.failure or status.state == "stopping":
            return
        if net_error and not self._inherited:
            self.failure = f"the nets failed ({net_error})"
        elif status.restarts.inspection >= self._restarts + DEATHS:
            self.failure = "the inspection process died or hung again and again"


def _net_error(status: Status) -> str | None:
    return next((alarm.message for alarm in status.alarms if alarm.kind == NET_ERROR), None)
