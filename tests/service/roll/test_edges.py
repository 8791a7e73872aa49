from models.recipe import DEFAULT_RECIPE
from service.roll.edges import Edges

VIEW = (1088, 2048)


def test_a_cover_from_the_first_frame_is_a_finding_once_it_has_left_and_returns():
    edges = Edges(DEFAULT_RECIPE)
    assert edges.check((None, 900), VIEW) == edges.check((None, None), VIEW) == []
    (finding,) = edges.check((None, 900), VIEW)
    assert finding.box_px == (900, 0, 2048, 1088)


def test_an_edge_may_wander_two_pitches_either_way():
    edges = Edges(DEFAULT_RECIPE)
    assert not any(edges.check((x, None), VIEW) for x in (300, 250, 350, 250, 350))
