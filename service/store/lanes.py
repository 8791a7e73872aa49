"""Where a camera looked, and at what scale, as the stretches have it."""

from sqlalchemy import Connection, select

from service.lanes import lanes_from
from service.records import Lane, Span
from service.store.tables import stretches

TRIED = 8  # stretches: a frame or a defect lies on two or three


def lane_at(connection: Connection, roll_id: int, along_mm: float, camera: str) -> Lane | None:
    """The camera's first inspected lane from that place on."""
    query = select(stretches.c.lanes).where(
        stretches.c.roll_id == roll_id, stretches.c.along_to_mm > along_mm
    )
    stored = connection.scalars(query.order_by(stretches.c.along_to_mm).limit(TRIED)).all()
    lanes = (lane for one in stored for lane in lanes_from(one) or ())
    return next((lane for lane in lanes if lane.camera == camera and lane.reason is None), None)


def views_mm(connection: Connection, roll_id: int) -> Span | None:
    """From the first camera's left side to the last one's right, of those that saw the roll's first mesh."""
    query = select(stretches.c.lanes).where(stretches.c.roll_id == roll_id, stretches.c.reason.is_(None))
    lanes = lanes_from(connection.scalar(query.order_by(stretches.c.along_to_mm).limit(1))) or ()
    views = [lane.view_mm for lane in lanes if lane.view_mm]
    return (min(view[0] for view in views), max(view[1] for view in views)) if views else None
