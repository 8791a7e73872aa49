"""Lengths along a roll."""

from collections.abc import Iterable, Sequence

from service.records import Span


def united(spans: Iterable[Span]) -> list[Span]:
    """In order, and no two touch."""
    found: list[Span] = []
    if not (in_order := sorted(spans)):
        return found
    low_mm, high_mm = in_order[0]
    for from_mm, to_mm in in_order[1:]:
        if from_mm > high_mm:
            found.append((low_mm, high_mm))
            low_mm, high_mm = from_mm, to_mm
        elif to_mm > high_mm:
            high_mm = to_mm
    return [*found, (low_mm, high_mm)]


def outside(span: Span, others: Sequence[Span]) -> list[Span]:
    """What is left of a span without `others`, which are in order and apart. A point is kept or not."""
    from_mm, to_mm = span
    left = []
    for low_mm, high_mm in others:
        if low_mm > to_mm:
            break
        if high_mm >= from_mm:
            if low_mm > from_mm:
                left.append((from_mm, low_mm))
            if high_mm >= to_mm:
                return left
            from_mm = high_mm
    return [*left, (from_mm, to_mm)]
