"""A clean roll passes wherever its edge lies among the views."""

from contextlib import closing

import pytest

from acquisition.frame import Frame
from acquisition.simulator import Look, Roll, Weave, render
from models.cascade import Cascade
from models.recipe import DEFAULT_RECIPE
from service.line.report import Handover
from service.line.wide.inspector import WideInspector
from service.roll.bookmark import Bookmark
from service.station import Station
from tests.service.ledger import START, Ledger

SIZE_PX, ACROSS_MM = (640, 384), (0, 35)  # they share 20 mm
STATION = Station(
    source={"kind": "simulator", "size_px": SIZE_PX},
    cameras=[{"name": f"c{mm}", "across_mm": mm} for mm in ACROSS_MM],
)


@pytest.fixture(scope="module")
def cascade():
    with closing(Cascade(DEFAULT_RECIPE, "cpu")) as cascade:
        yield cascade


@pytest.mark.parametrize("edge_mm", [30, 38, 43, 47, 49, 51, 52.3, 53, 54.5, 56, 70])
def test_a_clean_roll_has_no_defect_and_no_gap(cascade, edge_mm):
    roll = Roll(Weave(right_edge_mm=edge_mm + 0.01, first_warp_mm=edge_mm % 2.54), defects=())
    inspector, ledger = WideInspector(STATION, cascade, Handover(Bookmark(1, START))), Ledger()
    ledger.books = inspector.books
    for lane, across_mm in enumerate(ACROSS_MM):
        pixels = render(roll, Look(), 0, SIZE_PX, lane, across_mm).pixels
        inspector.take(Frame(pixels, 0, 0, 0, travel_mm=0), lane)
    inspector.finish(1, 1)
    assert (ledger.defects, ledger.uninspected) == ([], [])
    assert edge_mm - 6 < ledger.stretches[0].across_mm[1] < edge_mm + 1
