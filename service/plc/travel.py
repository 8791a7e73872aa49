"""The PLC's encoder count or speed, turned into the mesh's travel at the moment of each frame."""

import dataclasses
from bisect import bisect_right

from acquisition.frame import Frame
from service.plc.memory import Reading, Signals, item, latest, push
from service.settings.position import MM_PER_S, PlcEncoder, PlcPosition

PACE_S = 0.2  # an encoder's speed is taken over this long, so that the network's jitter evens out
SPARE_READINGS = 256  # the oldest, which the server may overwrite during a search


def note(signals: Signals, position: PlcPosition, value: int, now_s: float) -> None:
    """The server's part. After silence or a leap, as when the PLC restarts, a new run begins."""
    last = latest(signals.readings)
    elapsed_s, top_mm_per_s = now_s - last.at_s, position.max_m_per_min * MM_PER_S
    if isinstance(position, PlcEncoder):
        half = 1 << position.bits - 1
        step_mm = ((value - last.value + half) % (2 * half) - half) * position.mm_per_count
        plausible = abs(step_mm) <= top_mm_per_s * (elapsed_s + position.stale_s)
    elif plausible := abs(value) / 60 <= top_mm_per_s:
        step_mm = (last.value + value) / 2 / 60 * elapsed_s
    else:
        return  # so it goes stale
    if signals.readings.written and plausible and elapsed_s <= position.stale_s:
        push(signals.readings, Reading(now_s, last.run, last.travel_mm + step_mm, value))
    else:
        push(signals.readings, Reading(now_s, last.run + 1, 0.0, value))


def stale(signals: Signals, position: PlcPosition, now_s: float) -> bool:
    return not signals.readings.written or now_s - latest(signals.readings).at_s > position.stale_s


def placed(frame: Frame, signals: Signals, position: PlcPosition) -> Frame:
    """With the travel at its arrival, which is None where no fresh reading tells it."""
    ring, at_s = signals.readings, frame.arrived_s
    numbers = range(max(ring.written - len(ring.items) + SPARE_READINGS, 0), ring.written)

    def until(limit_s: float) -> int:
        return bisect_right(numbers, limit_s, key=lambda number: ring.items[number % len(ring.items)].at_s)

    count = until(at_s)
    if not count or at_s - (last := item(ring, numbers[count - 1])).at_s > position.stale_s:
        return dataclasses.replace(frame, travel_mm=None)
    other = item(ring, numbers[count if count < len(numbers) else max(until(last.at_s - PACE_S) - 1, 0)])
    if not isinstance(position, PlcEncoder):
        mm_per_s = last.value / 60
    elif other.run == last.run and other.at_s != last.at_s:
        mm_per_s = (other.travel_mm - last.travel_mm) / (other.at_s - last.at_s)
    else:
        mm_per_s = 0.0
    travel_mm = last.travel_mm + mm_per_s * (at_s - last.at_s)
    return dataclasses.replace(frame, travel_mm=travel_mm, travel_run=last.run)
