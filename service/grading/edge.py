"""Where the mesh's edge lay. The books hold the strip that was seen, which stops a selvedge short of it."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import itemgetter
from typing import Literal

from models.gauge.reading import selvedge_px
from service.grading.recipes import Ran
from service.grading.wound import Flaw
from service.records import Span

Side = Literal["left", "right"]


class Edge:
    """The left one if that was ever in view, else the right one."""

    def __init__(self, ran: Sequence[Ran], view_px: int, views_mm: Span | None = None) -> None:
        places: dict[Side, list[tuple[float, float, float]]] = {"left": [], "right": []}
        for one in ran:
            if not (one.recipe and (mesh := one.recipe.mesh)):
                continue
            selvedge_mm = selvedge_px(mesh, mesh.warp_pitch_mm, 1)
            low_mm, high_mm = views_mm or (0.0, view_px * one.recipe.mm_per_px)
            for from_mm, to_mm, (left_mm, right_mm) in map(itemgetter(0, 1, 4), one.lengths):
                # With no edge in view, the strip reaches the side of the view.
                if left_mm >= low_mm + selvedge_mm / 2:
                    places["left"].append((to_mm, from_mm, left_mm - selvedge_mm))
                if right_mm <= high_mm - selvedge_mm / 2:
                    places["right"].append((to_mm, from_mm, right_mm + selvedge_mm))
        self.side: Side | None = next((side for side in places if places[side]), None)
        self._places = sorted(places[self.side or "left"])
        lefts_mm = {place[:2]: place[2] for place in places["left"]}
        widths_mm = (right[2] - lefts_mm[right[:2]] for right in places["right"] if right[:2] in lefts_mm)
        self.narrowest_mm = min(widths_mm, default=None)  # of the mesh, where both edges were in view

    def distance_mm(self, flaw: Flaw) -> float | None:
        """Of its centre, from where the edge lay beside it."""
        along_mm = (flaw.from_mm + flaw.to_mm) / 2
        at = bisect_left(self._places, (along_mm,))
        if at == len(self._places) or self._places[at][1] > along_mm:
            return None
        inward_mm = sum(flaw.across_mm) / 2 - self._places[at][2]
        return inward_mm if self.side == "left" else -inward_mm
