"""Stretches that are worked out anew, held against those that were sent, so that only changes go out."""

import dataclasses
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from uuid import uuid4

from service.records import Span, Stretch


class Tiling:
    def __init__(self) -> None:
        self._tiles: list[Stretch] = []
        self._changed: dict[str, Stretch] = {}
        self._removed: list[str] = []

    @property
    def span(self) -> Span | None:
        return (self._tiles[0].along_mm[0], self._tiles[-1].along_mm[1]) if self._tiles else None

    def around(self, span: Span) -> Span:
        """Widened to the ends of the stretches that it touches."""
        tiles = self._tiles[self._touching(span)]
        return (min(span[0], tiles[0].along_mm[0]), max(span[1], tiles[-1].along_mm[1])) if tiles else span

    def lay(self, stretches: Sequence[Stretch]) -> None:
        """They tile a span that `around` gave. Each takes the id of one that lay in its place."""
        first = bisect_right(self._tiles, stretches[0].along_mm[0], key=lambda tile: tile.along_mm[1])
        last = bisect_left(self._tiles, stretches[-1].along_mm[1], key=lambda tile: tile.along_mm[0])
        spare, laid = self._tiles[first:last][::-1], []
        for stretch in stretches:
            while spare and spare[-1].along_mm[1] <= stretch.along_mm[0]:
                self._remove(spare.pop())
            old = spare.pop() if spare and spare[-1].along_mm[0] < stretch.along_mm[1] else None
            laid.append(new := dataclasses.replace(stretch, id=old.id if old else uuid4().hex))
            if new != old:
                self._changed[new.id] = new
        for old in spare:
            self._remove(old)
        self._tiles[first:last] = laid

    def note(self, stretches: Sequence[Stretch]) -> None:
        """They go out with the changes, and are never laid again."""
        self._changed.update((stretch.id, stretch) for stretch in stretches)

    def forget(self, before_mm: float) -> float | None:
        """Drops the stretches that end by then, and returns where they did."""
        count = bisect_right(self._tiles, before_mm, key=lambda tile: tile.along_mm[1])
        end_mm = self._tiles[count - 1].along_mm[1] if count else None
        del self._tiles[:count]
        return end_mm

    def take_changes(self) -> tuple[tuple[Stretch, ...], tuple[str, ...]]:
        changes = tuple(self._changed.values()), tuple(self._removed)
        self._changed, self._removed = {}, []
        return changes

    def _touching(self, span: Span) -> slice:
        first = bisect_left(self._tiles, span[0], key=lambda tile: tile.along_mm[1])
        return slice(first, bisect_right(self._tiles, span[1], key=lambda tile: tile.along_mm[0]))

    def _remove(self, tile: Stretch) -> None:
        self._changed.pop(tile.id, None)
        self._removed.append(tile.id)
