"""Waits for what another thread or process brings about."""

import time


def until(reached, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := reached()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.02)
    return result
