"""Control charts and capability for pitch and aperture, of one product at one scale."""

import math
from dataclasses import asdict

import numpy as np
from sqlalchemy import Connection

from models.tolerances import Measure, Tolerance, tolerances
from service.plant_time import SECOND
from service.statistics import long_chart
from service.statistics.answers import (
    Capability,
    Chart,
    Control,
    NoCapability,
    Product,
    Specification,
    Subgroup,
)
from service.statistics.formulas import SIGMAS, Values, indices, moving_sigma
from service.store import measurements
from service.store.defects import Filters
from service.store.rollups.stretches import MEASURES
from service.store.versions import recipe_of

MAX_STRETCHES = 20_000  # that are read one by one
MIN_POINTS = 10  # for control limits
MIN_STRETCHES = 25  # for capability
NOISE_MM = 1e-9  # of floating point
# Neighbouring stretches share frames, so their range would understate sigma and overstate Cpk.
STRETCH_LAG = 2


class NoSuchProduct(Exception):
    """A version that was asked for has no measurements under the filters."""


def control(
    connection: Connection, filters: Filters, points: int, recipe_version: str | None, calibrated: bool | None
) -> Control:
    found, only_whole = measurements.products(connection, filters, MAX_STRETCHES)
    products = [Product.model_validate(row) for row in found if row["recipe"] is not None]
    unattributed = sum(row["stretches"] for row in found if row["recipe"] is None)
    wanted = [one for one in products if recipe_version in (None, one.recipe_version)]
    if recipe_version is not None and not wanted:
        raise NoSuchProduct(
            f"recipe_version: no stretch that these filters match was measured with {recipe_version!r}; "
            "leave it out, and choose among the answer's products"
        )
    product = next((one for one in wanted if calibrated in (None, one.calibrated)), None)
    answer = Control(products=products, product=product, unattributed=unattributed)
    if product is None:
        return answer

    # A version includes its scale.
    filters = filters | {"recipe_version": product.recipe_version, "calibrated": product.calibrated}
    filters["since"] = product.since
    if only_whole:  # so that the search begins at the end of the rolls that are asked for
        until = product.until + SECOND
        filters["until"] = min(until, filters.get("until", until))
    ids, table = measurements.latest(connection, filters, only_whole, MAX_STRETCHES)
    answer.stretches, answer.charted = len(ids), max(len(ids), product.stretches)
    answer.subgroup_size = size = math.ceil(answer.charted / points)
    if answer.charted > MAX_STRETCHES:
        means_mm, ends = long_chart.points(connection, filters, product, size)
        answer.figures_since = measurements.places(connection, [(ids[0], ids[-1])])[0][0].started
    else:
        firsts = range(len(ids) % size, len(ids), size)  # limits hold for subgroups of one size
        means_mm = table[firsts.start :, 1:].reshape(-1, size, len(MEASURES)).mean(axis=1)
        ends = measurements.places(connection, [(ids[first], ids[first + size - 1]) for first in firsts])
    answer.subgroups = [
        Subgroup(since=first.started, until=last.ended, roll_id=first.roll_id, along_mm=first.along_from_mm)
        for first, last in ends
    ]
    recipe = recipe_of(connection, product.recipe, product.recipe_version, product.mm_per_px)
    allowed = tolerances(recipe) if recipe else {}
    roll_ids, *columns = table[np.argsort(table[:, 0], kind="stable")].T  # a plant's rolls run side by side
    answer.charts = [
        chart(measure, means, values_mm, roll_ids, size, allowed.get(measure), product.calibrated)
        for measure, means, values_mm in zip(MEASURES, means_mm.T, columns, strict=True)
    ]
    return answer


def chart(
    measure: Measure,
    means_mm: Values,
    values_mm: Values,
    roll_ids: Values,
    size: int,
    allowed: Tolerance | None,
    calibrated: bool,
) -> Chart:
    """The subgroups' means are charted as individuals: stretches within one are not independent."""
    centre_mm, lower_mm, upper_mm, out = float(means_mm.mean()), None, None, []
    if len(means_mm) >= MIN_POINTS:
        reach_mm = SIGMAS * (moving_sigma(means_mm, STRETCH_LAG if size == 1 else 1) or 0)
        lower_mm, upper_mm = centre_mm - reach_mm, centre_mm + reach_mm
        out = np.flatnonzero(np.abs(means_mm - centre_mm) > reach_mm + NOISE_MM).tolist()

    mean_mm, within_mm = float(values_mm.mean()), moving_sigma(values_mm, STRETCH_LAG, roll_ids)
    overall_mm = float(values_mm.std(ddof=1)) if len(values_mm) > 1 else None
    capability = None
    lacking: NoCapability | None = None
    if not calibrated:
        lacking = "uncalibrated"
    elif allowed is None:
        lacking = "no_limits"
    elif len(values_mm) < MIN_STRETCHES or within_mm is None or overall_mm is None:
        lacking = "too_few"
    elif within_mm < NOISE_MM:
        lacking = "no_variation"
    else:
        (cp, cpk), (pp, ppk) = (indices(mean_mm, sigma_mm, allowed) for sigma_mm in (within_mm, overall_mm))
        capability = Capability(cp=cp, cpk=cpk, pp=pp, ppk=ppk)
    return Chart(
        measure=measure,
        values_mm=means_mm.tolist(),
        centre_mm=centre_mm,
        lower_limit_mm=lower_mm,
        upper_limit_mm=upper_mm,
        out_of_control=out,
        specification=Specification(**asdict(allowed)) if allowed else None,
        out_of_specification=_outside(values_mm, allowed) if allowed else None,
        mean_mm=mean_mm,
        min_mm=float(values_mm.min()),
        max_mm=float(values_mm.max()),
        sigma_within_mm=within_mm,
        sigma_overall_mm=overall_mm,
        capability=capability,
        no_capability=lacking,
    )


def _outside(values_mm: Values, allowed: Tolerance) -> int:
    return int(np.count_nonzero((values_mm < allowed.low_mm) | (values_mm > allowed.high_mm)))
