"""Rolls, defects, stretches and reviews."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "rolls",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("order", sa.Text()),
        sa.Column("lot", sa.Text()),
        sa.Column("width_mm", sa.Double()),
        sa.Column("opened", sa.DateTime(), nullable=False),
        sa.Column("closed", sa.DateTime()),
        sa.Column("updated", sa.DateTime(), nullable=False),
        sa.Column("position_mm", sa.Double(), nullable=False),
        sa.Column("approximate", sa.Boolean(), nullable=False),
        sa.Column("length_mm", sa.Double(), nullable=False),
        sa.Column("inspected_mm", sa.Double(), nullable=False),
        sa.Column("unknown_gaps", sa.Integer(), nullable=False),
        sa.Column("defect_count", sa.Integer(), nullable=False),
        sa.Column("seen_from_mm", sa.Double()),
        sa.Column("seen_to_mm", sa.Double()),
        sa.Column("replay_key", sa.Text()),
        sa.Column("replay_frames", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="pk_rolls"),
        sqlite_autoincrement=True,
    )
    op.create_index("rolls_by_closing", "rolls", ["closed"])
    op.create_table(
        "defects",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("roll_id", SERIAL, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("along_from_mm", sa.Double(), nullable=False),
        sa.Column("along_to_mm", sa.Double(), nullable=False),
        sa.Column("across_from_mm", sa.Double(), nullable=False),
        sa.Column("across_to_mm", sa.Double(), nullable=False),
        sa.Column("first_seen", sa.DateTime(), nullable=False),
        sa.Column("last_seen", sa.DateTime(), nullable=False),
        sa.Column("gauge_label", sa.Text()),
        sa.Column("net_label", sa.Text()),
        sa.Column("needs_review", sa.Boolean(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.Column("approximate", sa.Boolean(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("recipe_version", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Text(), nullable=False),
        sa.Column("picture", sa.Text()),
        sa.Column("merged_into", sa.Text()),
        sa.ForeignKeyConstraint(["roll_id"], ["rolls.id"], name="fk_defects_roll_id"),
        sa.PrimaryKeyConstraint("id", name="pk_defects"),
    )
    op.create_index(
        "defects_by_class",
        "defects",
        ["label", "first_seen", "id", "along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm"],
    )
    op.create_index(
        "defects_by_roll",
        "defects",
        ["roll_id", "first_seen", "id", "along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm"],
    )
    op.create_index(
        "defects_by_roll_class",
        "defects",
        [
            "roll_id",
            "label",
            "first_seen",
            "id",
            "along_from_mm",
            "along_to_mm",
            "across_from_mm",
            "across_to_mm",
        ],
    )
    op.create_index(
        "defects_by_time",
        "defects",
        ["first_seen", "id", "along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm"],
    )
    op.create_table(
        "stretches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("roll_id", SERIAL, nullable=False),
        sa.Column("along_from_mm", sa.Double(), nullable=False),
        sa.Column("along_to_mm", sa.Double(), nullable=False),
        sa.Column("across_from_mm", sa.Double()),
        sa.Column("across_to_mm", sa.Double()),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("ended", sa.DateTime(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("length_known", sa.Boolean(), nullable=False),
        sa.Column("frames", sa.Integer(), nullable=False),
        sa.Column("warp_pitch_mm", sa.Double()),
        sa.Column("weft_pitch_mm", sa.Double()),
        sa.Column("warp_aperture_mm", sa.Double()),
        sa.Column("weft_aperture_mm", sa.Double()),
        sa.Column("warp_wire_mm", sa.Double()),
        sa.Column("weft_wire_mm", sa.Double()),
        sa.Column("warp_skew_deg", sa.Double()),
        sa.Column("weft_skew_deg", sa.Double()),
        sa.Column("light", sa.Text()),
        sa.Column("apertures", sa.BigInteger()),
        sa.ForeignKeyConstraint(["roll_id"], ["rolls.id"], name="fk_stretches_roll_id"),
        sa.PrimaryKeyConstraint("id", name="pk_stretches"),
    )
    op.create_index("stretches_by_end", "stretches", ["roll_id", "along_to_mm"])
    op.create_index("stretches_by_start", "stretches", ["roll_id", "along_from_mm", "id"])
    op.create_table(
        "reviews",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("defect_id", sa.Text(), nullable=False),
        sa.Column("decision", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text()),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["defect_id"], ["defects.id"], name="fk_reviews_defect_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reviews"),
    )
    op.create_index("reviews_by_defect", "reviews", ["defect_id", "id"])
