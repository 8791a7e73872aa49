"""Stations, for a plant's database, and how far a station has forwarded."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "stations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("heard", sa.DateTime(), nullable=False),
        sa.Column("status", sa.JSON(none_as_null=True)),
        sa.Column("plant", sa.JSON(), nullable=False),
        sa.Column("outfit", sa.JSON(none_as_null=True)),
        sa.Column("waiting", sa.BigInteger(), nullable=False),
        sa.Column("identity", sa.Text()),
        sa.Column("batch", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("token", sa.Text()),
        sa.Column("turn_shifts", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id", name="pk_stations"),
    )
    op.create_index("stations_by_name", "stations", ["name"], unique=True)
    for table in ("rolls", "defects", "stretches", "alarms", "audit", "reports", "recipes", "choices"):
        op.add_column(table, sa.Column("station_id", sa.Text()))
    for table in ("audit", "reports", "recipes"):
        op.add_column(table, sa.Column("station_number", SERIAL))
    for column in (
        sa.Column("station_roll_id", SERIAL),
        sa.Column("arrived", sa.Boolean(), nullable=False, server_default=sa.true()),
        sa.Column("detached", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("station_batch", sa.BigInteger()),
        sa.Column("station_held", sa.DateTime()),
    ):
        op.add_column("rolls", column)
    op.add_column("reviews", sa.Column("at_station", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index("reference_pictures_by_time", "reference_pictures", ["taken"])

    forwarded = sa.column("station_id").is_not(None)
    for name, table, columns, only in (
        ("rolls_by_origin", "rolls", ["station_id", "station_roll_id"], forwarded),
        ("rolls_under_way", "rolls", ["station_id"], ~sa.column("arrived", sa.Boolean)),
        (
            "rolls_held_anew",
            "rolls",
            ["station_id"],
            sa.column("held").is_distinct_from(sa.column("station_held")),
        ),
        ("rolls_by_station", "rolls", ["station_id", "turn", "id"], forwarded),
        ("rolls_by_opening", "rolls", ["opened", "id"], forwarded),
        ("alarms_by_raising", "alarms", ["raised", "number"], forwarded),
        ("alarms_by_station", "alarms", ["station_id", "raised", "number"], forwarded),
        ("alarms_by_kind_raising", "alarms", ["kind", "raised", "number"], forwarded),
        ("audit_by_station", "audit", ["station_id", "id"], forwarded),
        ("reviews_under_way", "reviews", ["id"], ~sa.column("at_station", sa.Boolean)),
        ("audit_by_origin", "audit", ["station_id", "station_number"], forwarded),
        ("reports_by_origin", "reports", ["station_id", "station_number"], forwarded),
    ):
        op.create_index(name, table, columns, sqlite_where=only, postgresql_where=only)

    op.create_table(
        "refused_records",
        sa.Column("station_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("station_roll_id", SERIAL),
        sa.Column("error", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("station_id", "kind", "key", name="pk_refused_records"),
    )
    op.create_table(
        "forwarding",
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("place", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("stage", name="pk_forwarding"),
    )
