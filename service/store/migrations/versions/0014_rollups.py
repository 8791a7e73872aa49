"""Sums that keep statistics quick over years, and indexes for what seldom matches."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from service.store.rollups import triggers

revision = "0014"
down_revision = "0013"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
SIDES_MM = "along_to_mm - along_from_mm, across_to_mm - across_from_mm"
TEXTS = ("scope", "recipe", "label", "final_class", "review", "recipe_version", "strips")
LEDGERS = {
    "defect": ("recipe label final_class review size roll_id first_lane last_lane", "records"),
    "stretch": (
        "recipe recipe_version mm_per_px calibrated roll_id left_mm right_mm strips",
        "records length_um area_mm_um left_um2 right_um2"
        " measured warp_pitch_nm weft_pitch_nm warp_aperture_nm weft_aperture_nm",
    ),
}


def upgrade() -> None:
    for noun, (keys, facts) in LEDGERS.items():
        by = ["scope", "at_s", *keys.split()]
        op.create_table(
            f"{noun}_sums",
            sa.Column("grain", sa.Integer(), nullable=False),
            *map(_column, [*by, *facts.split()]),
            sa.PrimaryKeyConstraint("grain", *by, name=f"pk_{noun}_sums"),
            sqlite_with_rowid=False,
        )
        op.create_table(
            f"{noun}_changes",
            sa.Column("number", SERIAL, nullable=False),
            *map(_column, [*by, *facts.split()]),
            sa.PrimaryKeyConstraint("number", name=f"pk_{noun}_changes"),
        )
    triggers.install(op.get_bind())

    greater = "max" if op.get_bind().dialect.name == "sqlite" else "GREATEST"
    op.create_index("defects_by_size", "defects", [sa.text(f"{greater}({SIDES_MM})")])
    op.create_index("defects_by_left", "defects", ["across_from_mm"])
    op.create_index("defects_by_right", "defects", ["across_to_mm"])
    forwarded, inspected = sa.column("station_id").is_not(None), sa.column("reason").is_(None)
    product = ["recipe_version", "calibrated", "started"]
    for name, table, columns, only in (
        ("defects_by_station", "defects", ["station_id", "first_seen", "id"], forwarded),
        ("stretches_by_product", "stretches", product, inspected),
        ("stretches_by_station", "stretches", ["station_id", *product], forwarded & inspected),
    ):
        op.create_index(name, table, columns, sqlite_where=only, postgresql_where=only)


def _column(name: str) -> sa.Column[Any]:
    if name in TEXTS:
        return sa.Column(name, sa.Text(), nullable=False)
    return sa.Column(name, sa.BigInteger() if name == "at_s" else sa.Double(), nullable=False)
