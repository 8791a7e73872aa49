"""Defects per square metre of inspected mesh, as a u chart."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sqlalchemy import Connection, select

from service.plant_time import shift_at
from service.settings.plant import Plant
from service.statistics import buckets
from service.statistics.answers import Bucket, Density, DensityPoint
from service.statistics.formulas import u_limits
from service.store.defects import Filters
from service.store.statistics import Survey
from service.store.tables import rolls


@dataclass
class _Sample:
    since: datetime
    until: datetime | None
    shift: str | None = None
    roll_id: int | None = None
    roll_name: str | None = None
    defects: int = 0
    area_m2: float = 0.0

    def point(self, centre_per_m2: float | None) -> DensityPoint:
        per_m2 = lower = upper = None
        out = False
        if centre_per_m2 is not None and self.area_m2 > 0:
            per_m2, (lower, upper) = self.defects / self.area_m2, u_limits(centre_per_m2, self.area_m2)
            out = not lower <= per_m2 <= upper
        return DensityPoint(
            **vars(self), per_m2=per_m2, lower_limit=lower, upper_limit=upper, out_of_control=out
        )


def density(connection: Connection, filters: Filters, bucket: Bucket | None, plant: Plant) -> Density:
    survey, samples = Survey(connection, filters), []
    if period := survey.period():
        bucket = bucket or buckets.suitable(*period)
        samples = (
            _by_roll(connection, survey) if bucket == "roll" else _by_time(survey, bucket, period, plant)
        )
    if bucket == "shift" and "shift" in filters:
        worked = {sample.shift for sample in samples if sample.defects or sample.area_m2}
        samples = [sample for sample in samples if sample.shift in worked]
    defects, area_m2 = sum(one.defects for one in samples), sum(one.area_m2 for one in samples)
    per_m2 = defects / area_m2 if area_m2 > 0 else None
    return Density(
        bucket=bucket or "hour",
        time_zone=plant.zone.key or "UTC",
        defects=defects,
        area_m2=area_m2,
        per_m2=per_m2,
        points=[sample.point(per_m2) for sample in samples],
    )


def _by_time(
    survey: Survey, bucket: Bucket, period: tuple[datetime, datetime], plant: Plant
) -> list[_Sample]:
    edges, zone = buckets.edges(bucket, *period, plant), plant.zone
    samples = [
        _Sample(since, until, shift_at(since, zone, plant.shifts) if bucket == "shift" else None)
        for since, until in pairwise(edges)
    ]
    counts, areas_m2 = survey.by_time(edges[1:-1])
    for at, sample in enumerate(samples):
        sample.defects, sample.area_m2 = int(counts.get(at, 0)), areas_m2.get(at, 0)
    return samples


def _by_roll(connection: Connection, survey: Survey) -> list[_Sample]:
    counts, areas_m2 = survey.by_roll()
    if len(roll_ids := counts.keys() | areas_m2.keys()) > buckets.MAX_POINTS:
        raise buckets.too_many("roll")
    query = select(*rolls.c["id", "name", "opened", "closed"]).where(rolls.c.id.in_(roll_ids))
    return [
        _Sample(opened, closed, None, roll_id, name, int(counts.get(roll_id, 0)), areas_m2.get(roll_id, 0))
        for roll_id, name, opened, closed in connection.execute(query.order_by(*rolls.c["opened", "id"]))
    ]
