"""A camera that looks at bare belt, past the edge of a narrower roll, has missed nothing.

Mesh that is lost or hidden on the way moves the edge inward, which `Edges` makes a finding.
"""

from collections.abc import Sequence
from typing import NamedTuple

from models.findings import Inspection
from service.roll.mount import Mount

# What the gauge makes of belt, of a backlight, or of the roll's last few wires on either.
BARE = ("no_mesh", "dark", "blank", "blinded", "defocused")

Sides = tuple[bool, bool]  # left, right


class Shown(NamedTuple):
    reason: str | None  # why the lane is uninspected
    edges: Sides  # it shows the roll's edge on that side


def past_the_edge(lanes: Sequence[Shown]) -> set[int]:
    """Of lanes from left to right: the outermost that show nothing, if the next one shows the mesh ending."""
    found: set[int] = set()
    for side, inward in enumerate((range(len(lanes)), range(len(lanes))[::-1])):
        count = next((n for n, lane in enumerate(inward) if lanes[lane].reason not in BARE), 0)
        if lanes[inward[count]].reason is None and lanes[inward[count]].edges[side]:
            found.update(inward[:count])
    return found


def beyond_edge(mounts: Sequence[Mount], latest: Sequence[Inspection | None]) -> set[int]:
    """The lanes that are excused by each camera's latest picture; None where one has none."""
    order = sorted(range(len(mounts)), key=lambda lane: mounts[lane].across_mm)
    return {order[at] for at in past_the_edge([_shown(latest[lane]) for lane in order])}


def _shown(inspection: Inspection | None) -> Shown:
    if inspection is None or inspection.verdict == "uninspectable":
        return Shown((inspection and inspection.reason) or "error", (False, False))
    return Shown(None, (inspection.edges_px[0] is not None, inspection.edges_px[1] is not None))
