"""Stations, for a plant's database."""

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
        sa.Column("waiting", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stations"),
    )
    op.create_index("stations_by_name", "stations", ["name"], unique=True)
    for table in ("rolls", "defects", "stretches"):
        op.add_column(table, sa.Column("station_id", sa.Text()))
    op.add_column("rolls", sa.Column("station_roll_id", SERIAL))
