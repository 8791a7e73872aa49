"""How far each pixel departs from what its repeats show."""

import numpy as np

from models.compiled import Greys, compiled, step
from models.findings import Pixels


@compiled
def departures(image: Greys, low: Greys, high: Greys, slack_x: int, slack_y: int) -> tuple[Pixels, Pixels]:
    """How far each pixel lies outside its range, and how much of that no shift within the slack explains."""
    height, width = image.shape
    outside, sure = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    lowest, highest, brightest = (
        np.empty(width, np.uint8),
        np.empty(width, np.uint8),
        np.empty(width, np.uint8),
    )
    spare = np.empty(width + 2 * slack_x, np.uint8)
    for y in range(height):
        near = slice(max(y - slack_y, 0), y + slack_y + 1)
        _highest(low[near], 255, spare, lowest)
        _highest(high[near], 0, spare, highest)
        _highest(image[near], 0, spare, brightest)
        for x in range(width):
            grey = image[y, x]
            outside[y, x] = max(over(grey, high[y, x]), over(low[y, x], grey))
            # The first two terms keep thin things, and the last lost wire.
            thin = max(over(lowest[x], grey), over(grey, highest[x]))
            sure[y, x] = max(thin, over(low[y, x], brightest[x]))
    return outside, sure


@step
def _highest(rows: Pixels, flip: int, spare: Pixels, out: Pixels) -> None:
    """Of all rows, and of as many columns to each side as `spare` is longer. A `flip` of 255: the lowest."""
    width, reach = len(out), (len(spare) - len(out)) // 2
    spare[:], out[:] = 0, 0
    within = spare[reach:]
    for y in range(len(rows)):
        for x in range(width):
            within[x] = max(within[x], np.uint8(rows[y, x] ^ flip))
    for shift in range(2 * reach + 1):
        shifted = spare[shift:]
        for x in range(width):
            out[x] = max(out[x], shifted[x])
    for x in range(width if flip else 0):
        out[x] ^= flip


@step
def over(one: np.uint8, other: np.uint8) -> np.uint8:
    return np.uint8(max(one, other) - other)
