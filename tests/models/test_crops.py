import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.crops import cut

sizes, places, sides = st.integers(1, 200), st.floats(-50, 250), st.floats(0.1, 300)


@given(sizes, sizes, places, places, sides, sides)
def test_the_window_stays_inside_and_keeps_its_size_where_it_can(width, height, x, y, across, along):
    crop, (x0, y0, x1, y1) = cut(np.zeros((height, width), np.uint8), (x, y), (across, along), 16)
    assert crop.shape == (16, 16)
    for start, end, centre, side, limit in ((x0, x1, x, across, width), (y0, y1, y, along, height)):
        assert 0 <= start < end <= limit
        assert abs(end - start - min(side, limit)) < 1
        assert start == 0 or end == limit or abs((start + end) / 2 - centre) <= 0.5


@pytest.mark.parametrize("along_px", [160, 10])
@pytest.mark.parametrize("column", range(100, 110))
def test_a_wire_thinner_than_a_net_pixel_shows_wherever_it_lies(column, along_px):
    pixels = np.zeros((200, 200), np.uint8)
    pixels[:, column] = 250
    crop, _ = cut(pixels, (100, 100), (160, along_px), 16)
    assert crop.sum(axis=1).tolist() == pytest.approx([25] * 16, abs=1)
