"""The points of a control chart over more stretches than can be read one by one."""

import math

import numpy as np
from sqlalchemy import Connection

from service.statistics.answers import Product
from service.statistics.formulas import Values
from service.store import measurements
from service.store.matching import Filters
from service.store.measurements import Place
from service.store.portable import moment, seconds
from service.store.rollups.ledger import DAY_S, HOUR_S, QUARTER_S

MAX_STEPS = 2000


def points(
    connection: Connection, filters: Filters, product: Product, size: int
) -> tuple[Values, list[tuple[Place, Place]]]:
    """Oldest first: a row of means for each, and its first and last stretch.

    Each is the shortest run of steps of time with `size` stretches. The oldest also takes what is left.
    """
    first_s, last_s = seconds(product.since), seconds(product.until)
    least_s = (last_s - first_s) / MAX_STEPS
    step_s = next((s for s in (QUARTER_S, HOUR_S) if s >= least_s), DAY_S * math.ceil(least_s / DAY_S))
    edges_s = range(first_s // step_s * step_s, last_s + step_s + 1, step_s)
    sums = measurements.sums(connection, filters, edges_s[1:-1])
    runs = list[list[int]]()
    count = float(size)
    for step in sorted(sums, reverse=True):
        if count >= size:
            runs.append([])
            count = 0
        runs[-1].append(step)
        count += sums[step][0]
    if count < size and len(runs) > 1:
        runs[-2:] = [runs[-2] + runs[-1]]
    runs.reverse()
    totals = np.array([np.sum([sums[step] for step in run], axis=0) for run in runs])
    periods = [(moment(edges_s[run[-1]]), moment(edges_s[run[0] + 1])) for run in runs]
    wanted = [(product.recipe_version, product.calibrated, *period) for period in periods]
    return totals[:, 1:] / totals[:, :1], measurements.ends(connection, filters, wanted)
