"""A roll's edge so near the side of the view that no further warp wire would fit."""

import numpy as np
import pytest

from acquisition.simulator import Defect, Look, Roll, Weave, render
from tests.models.test_gauge import labels, read

SIZE_PX, WIDTH_MM = (400, 384), 34.4
pytestmark = pytest.mark.parametrize(("light", "skew_deg"), [("front", 0), ("back", 0.7), ("front", -3)])


def both_sides(roll, light, skew_deg):
    """The picture's right side, and the same mirrored."""
    pixels = render(roll, Look(light=light, skew_deg=skew_deg), 0, SIZE_PX, 1).pixels
    return read(pixels), read(np.ascontiguousarray(pixels[:, ::-1]))


@pytest.mark.parametrize("inside_mm", [0.5, 1.5, 2, 2.4, 3, 3.5])
def test_it_is_no_defect(light, skew_deg, inside_mm):
    edge_mm = WIDTH_MM - inside_mm
    roll = Roll(Weave(right_edge_mm=edge_mm + 0.01, first_warp_mm=edge_mm % 2.54), defects=())
    right, left = both_sides(roll, light, skew_deg)
    assert (right.verdict, left.verdict) == ("pass", "pass")
    if inside_mm >= 2:
        assert left.edges_px[0] == pytest.approx(inside_mm / 0.086, abs=4)
        assert right.edges_px[1] == pytest.approx(edge_mm / 0.086, abs=4)


@pytest.mark.parametrize(
    "defect", [Defect("missing_warp", (-20, 60), (31, 40)), Defect("missing_weft", (14, 19), (27, 40))]
)
def test_wires_that_are_missing_there_are_no_edge(light, skew_deg, defect):
    for result in both_sides(Roll(defects=[defect]), light, skew_deg):
        assert (labels(result), result.edges_px) == ([defect.label], (None, None))
