"""What the lanes of a stretch come to across the roll, and their stored form."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Any

from service.records import Lane, Span

BETWEEN_VIEWS = "between_views"
TOUCHING_MM = 0.1  # about a pixel: rounding in the offsets, not a strip

_FIELDS = [field.name for field in fields(Lane)]


def united(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch made one."""
    whole: list[Span] = []
    for low, high in sorted(spans):
        if whole and low <= whole[-1][1] + TOUCHING_MM:
            whole[-1] = whole[-1][0], max(whole[-1][1], high)
        else:
            whole.append((low, high))
    return whole


def seen_strips(lanes: Sequence[Lane]) -> list[Span]:
    return united(lane.across_mm for lane in lanes if lane.reason is None)


def unseen_strips(lanes: Sequence[Lane]) -> list[Span]:
    """What a camera missed and no neighbour saw, and what lies between the views."""
    left, right = min(lane.across_mm[0] for lane in lanes), max(lane.across_mm[1] for lane in lanes)
    strips = pairwise([(left, left), *seen_strips(lanes), (right, right)])
    return [(one[1], other[0]) for one, other in strips if other[0] - one[1] > TOUCHING_MM]


def seen_mm(lanes: Sequence[Lane]) -> float:
    return sum(right - left for left, right in seen_strips(lanes))


def seen_share(lanes: Sequence[Lane]) -> float:
    width_mm = seen_mm(lanes)
    return width_mm and width_mm / (width_mm + sum(right - left for left, right in unseen_strips(lanes)))


def missed_by(lanes: Sequence[Lane]) -> list[str]:
    return [lane.camera for lane in lanes if lane.reason]


def lanes_json(lanes: Sequence[Lane] | None) -> list[dict[str, Any]] | None:
    return [{name: getattr(lane, name) for name in _FIELDS} for lane in lanes] if lanes else None


def lanes_from(stored: Sequence[dict[str, Any]] | None) -> tuple[Lane, ...] | None:
    """Keys that a later release has added are left out."""
    if not stored:
        return None
    known = ({name: lane[name] for name in _FIELDS if name in lane} for lane in stored)
    return tuple(Lane(**{name: _frozen(value) for name, value in lane.items()}) for lane in known)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
