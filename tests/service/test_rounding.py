import math
import random

from service.image_result import DECIMALS, rounded


def test_the_quick_rounding_gives_what_round_gives():
    chance = random.Random(0)
    values = [0.0, -0.0, -1e-9, 5e-5, 3, 1e308, math.inf, -math.inf, math.nan]
    values += [chance.uniform(-1, 1) * 10 ** chance.uniform(-6, 17) for _ in range(20_000)]
    ties = [(chance.randrange(10 ** chance.randint(1, 13)) + 0.5) / 10**DECIMALS for _ in range(5000)]
    values += [math.nextafter(tie, way) * sign for tie in ties for way in (0, tie, 1e99) for sign in (1, -1)]
    for value in values:
        assert repr(rounded(value)) == repr(float(round(value, DECIMALS))), value
