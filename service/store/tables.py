"""The schema. A change here needs a migration in `migrations/versions`."""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    func,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import TypeCompiler

from models.findings import MeshMeasurement
from service.store.portable import Greater

MAX_VALUES = 10_000  # in one statement; SQLite may be built to take only 32,766
MESH_COLUMNS = tuple(field.name for field in fields(MeshMeasurement))


class UtcTime(TypeDecorator[datetime]):
    """Stored without a zone, because SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


@compiles(Text, "postgresql")
def _in_byte_order(_type: Text, _compiler: TypeCompiler, **where: Any) -> str:
    """A column sorts and pages as it does in SQLite, whatever the server's locale."""
    return 'TEXT COLLATE "C"' if isinstance(where.get("type_expression"), Column) else "TEXT"


Serial = BigInteger().with_variant(Integer(), "sqlite")  # SQLite numbers only INTEGER keys

metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(column_0_name)s"}
)

# Only a plant's database has stations. In a station's own, every `station_id` is null.
stations = Table(
    "stations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("heard", UtcTime, nullable=False),  # by the database's clock
    Column("status", JSON(none_as_null=True)),  # as its API gave it then
    Column("plant", JSON, nullable=False),  # its [plant] section
    Column("outfit", JSON(none_as_null=True)),  # what grading needs of it
    Column("waiting", BigInteger, nullable=False),  # records that it had yet to forward then
    Column("identity", Text),  # of the data folder that forwards under this name now
    Column("batch", BigInteger, nullable=False, server_default="0"),  # counts its batches
    Column("token", Text),  # the last batch's, by which the data folder proves to be the one that sent it
    Column("turn_shifts", JSON(none_as_null=True)),  # [from a turn on, add]: past the rolls that it has lost
    Index("stations_by_name", "name", unique=True),
)

rolls = Table(
    "rolls",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text),
    Column("order", Text),
    Column("lot", Text),
    Column("width_mm", Double),
    Column("opened", UtcTime, nullable=False),
    Column("closed", UtcTime),
    Column("updated", UtcTime, nullable=False),
    Column("position_mm", Double, nullable=False, default=0),
    Column("approximate", Boolean, nullable=False, default=False),
    Column("mm_per_s", Double, nullable=False, server_default="0"),
    # Totals over the roll's stretches and defects, kept by every commit.
    Column("length_mm", Double, nullable=False, default=0),
    Column("inspected_mm", Double, nullable=False, default=0),
    Column("unknown_gaps", Integer, nullable=False, default=0),
    Column("defect_count", Integer, nullable=False, default=0),
    Column("seen_from_mm", Double),
    Column("seen_to_mm", Double),
    Column("replay_key", Text),
    Column("replay_frames", BigInteger),
    Column("held", UtcTime),  # since when it is on hold
    Column("held_by", Text),
    Column("hold_reason", Text),
    Column("picture_bytes", BigInteger, nullable=False, server_default="0"),
    Column("pictures_removed", Integer, nullable=False, server_default="0"),
    Column("removal_audited", UtcTime),
    Column("turn", Double, nullable=False, server_default="0"),  # their order, which a split's id is not
    Column("joined_into", Serial),
    Column("anchored_mm", Double),  # the last place whose position was given as true
    Column("station_id", Text),
    Column("station_roll_id", Serial),  # its id at that station
    Column("arrived", Boolean, nullable=False, server_default=true()),  # none of its records is under way
    Column("detached", Boolean, nullable=False, server_default=false()),  # its station has lost its records
    Column("station_batch", BigInteger),  # the last that touched it
    Column("station_held", UtcTime),  # `held` as its station has it
    Index("rolls_by_turn", "turn", "id"),
    Index("rolls_by_closing", "closed"),
    Index("rolls_by_lot", "lot"),
    Index("rolls_by_order", "order"),
    Index("rolls_by_pictures", "held", "picture_bytes"),
    sqlite_autoincrement=True,
)

defects = Table(
    "defects",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roll_id", Serial, ForeignKey(rolls.c.id), nullable=False),
    Column("label", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("along_from_mm", Double, nullable=False),
    Column("along_to_mm", Double, nullable=False),
    Column("across_from_mm", Double, nullable=False),
    Column("across_to_mm", Double, nullable=False),
    Column("first_seen", UtcTime, nullable=False),
    Column("last_seen", UtcTime, nullable=False),
    Column("gauge_label", Text),
    Column("net_label", Text),
    Column("needs_review", Boolean, nullable=False),
    Column("detail", Text),
    Column("approximate", Boolean, nullable=False),
    Column("recipe", Text, nullable=False),
    Column("recipe_version", Text, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("picture", Text),
    Column("merged_into", Text),
    Column("picture_removed", UtcTime),
    Column("cut_from", Text),  # the defect that a split parted it from; of several, the first
    # What its reviews come to, kept by each of them.
    Column("review_state", Text),  # confirm, reject or relabel
    Column("review_label", Text),  # the class given in place of the machine's
    Column("camera", Text),  # whose picture it shows, where there are several
    Column("station_id", Text),
)
# Each index gives a list its order, and carries the place so that a position filter reads no rows.
_LISTED = ("first_seen", "id", "along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm")
for _name, _leading in {"time": (), "roll": ("roll_id",), "class": ("label",)}.items():
    Index(f"defects_by_{_name}", *(defects.c[column] for column in (*_leading, *_LISTED)))
Index("defects_by_end", defects.c.roll_id, defects.c.along_to_mm)
Index("defects_by_roll_class", defects.c.roll_id, defects.c.label, *(defects.c[name] for name in _LISTED))
_KEY = defects.c["first_seen", "id"]
Index("defects_by_final_class", func.coalesce(defects.c.review_label, defects.c.label), *_KEY)
Index("defects_by_recipe", defects.c.recipe, *_KEY)
_REVIEWED = defects.c.review_state.is_not(None)
Index("defects_by_review", defects.c.review_state, *_KEY, sqlite_where=_REVIEWED, postgresql_where=_REVIEWED)
_DISPUTED = defects.c.needs_review & ~_REVIEWED
Index("defects_by_dispute", *_KEY, sqlite_where=_DISPUTED, postgresql_where=_DISPUTED)

stretches = Table(
    "stretches",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roll_id", Serial, ForeignKey(rolls.c.id), nullable=False),
    Column("along_from_mm", Double, nullable=False),
    Column("along_to_mm", Double, nullable=False),
    Column("across_from_mm", Double),
    Column("across_to_mm", Double),
    Column("started", UtcTime, nullable=False),
    Column("ended", UtcTime, nullable=False),
    Column("reason", Text),
    Column("length_known", Boolean, nullable=False),
    Column("frames", Integer, nullable=False),
    Column("warp_pitch_mm", Double),
    Column("weft_pitch_mm", Double),
    Column("warp_aperture_mm", Double),
    Column("weft_aperture_mm", Double),
    Column("warp_wire_mm", Double),
    Column("weft_wire_mm", Double),
    Column("warp_skew_deg", Double),
    Column("weft_skew_deg", Double),
    Column("light", Text),
    Column("apertures", BigInteger),
    Column("recipe", Text),
    Column("recipe_version", Text),
    Column("model_version", Text),
    Column("mm_per_px", Double),
    Column("calibrated", Boolean),
    Index("stretches_by_time", "started"),
    Column("cut_from", Text),  # the stretch that an edit parted it from
    Column("anchored", UtcTime),  # when an anchor gave this gap its length
    Column("approximate", Boolean, nullable=False, server_default=false()),  # among gaps that share a sum
    Column("lanes", JSON(none_as_null=True)),  # a list of `Lane`s, where there are several cameras
    Column("seen_mm", Double),  # with lanes: the width that they inspected, also if the stretch has a reason
    Column("station_id", Text),
    Index("stretches_by_start", "roll_id", "along_from_mm", "id"),
    Index("stretches_by_end", "roll_id", "along_to_mm"),
)
for _table in (defects, stretches):
    _cut = _table.c.cut_from.is_not(None)
    Index(f"{_table.name}_by_cut", _table.c.cut_from, sqlite_where=_cut, postgresql_where=_cut)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("defect_id", Text, ForeignKey(defects.c.id), nullable=False),
    Column("decision", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("reviewer", Text),
    Column("created", UtcTime, nullable=False),
    Column("label", Text),  # the class that a relabel names
    Column("length_mm", Double),  # the defect's size at the time
    Column("width_mm", Double),
    Column("at_station", Boolean, nullable=False, server_default=false()),  # at a plant: the station has it
    Index("reviews_by_defect", "defect_id", "id"),
)


def partial_index(name: str, *columns: ColumnElement[Any], only: ColumnElement[bool]) -> None:
    Index(name, *columns, sqlite_where=only, postgresql_where=only)


partial_index(
    "rolls_by_origin", *rolls.c["station_id", "station_roll_id"], only=rolls.c.station_id.is_not(None)
)
partial_index("rolls_by_station", *rolls.c["station_id", "turn", "id"], only=rolls.c.station_id.is_not(None))
partial_index("rolls_by_opening", *rolls.c["opened", "id"], only=rolls.c.station_id.is_not(None))
partial_index("rolls_under_way", rolls.c.station_id, only=~rolls.c.arrived)
HELD_ANEW = rolls.c.held.is_distinct_from(rolls.c.station_held)  # at a plant: its station has yet to hear
partial_index("rolls_held_anew", rolls.c.station_id, only=HELD_ANEW)
partial_index("reviews_under_way", reviews.c.id, only=~reviews.c.at_station)

LENGTH_MM = defects.c.along_to_mm - defects.c.along_from_mm
WIDTH_MM = defects.c.across_to_mm - defects.c.across_from_mm
SIZE_MM = Greater(LENGTH_MM, WIDTH_MM)  # a defect's longer side
Index("defects_by_size", SIZE_MM)
Index("defects_by_left", defects.c.across_from_mm)
Index("defects_by_right", defects.c.across_to_mm)
partial_index("defects_by_station", defects.c.station_id, *_KEY, only=defects.c.station_id.is_not(None))
_PRODUCT, _INSPECTED = stretches.c["recipe_version", "calibrated", "started"], stretches.c.reason.is_(None)
partial_index("stretches_by_product", *_PRODUCT, only=_INSPECTED)
partial_index(
    "stretches_by_station",
    stretches.c.station_id,
    *_PRODUCT,
    only=stretches.c.station_id.is_not(None) & _INSPECTED,
)
