"""Holds, reference pictures, and the catalogue of pictures that retention works from."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import context, op

revision = "0004"
down_revision = "0003"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("defects", sa.Column("picture_removed", sa.DateTime()))
    for column in (
        sa.Column("held", sa.DateTime()),
        sa.Column("held_by", sa.Text()),
        sa.Column("hold_reason", sa.Text()),
        sa.Column("picture_bytes", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("pictures_removed", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("removal_audited", sa.DateTime()),
    ):
        op.add_column("rolls", column)
    op.create_index("rolls_by_pictures", "rolls", ["held", "picture_bytes"])
    op.create_table(
        "reference_pictures",
        sa.Column("roll_id", SERIAL, nullable=False),
        sa.Column("metre", sa.Integer(), nullable=False),
        sa.Column("along_mm", sa.Double(), nullable=False),
        sa.Column("taken", sa.DateTime(), nullable=False),
        sa.Column("picture", sa.Text()),
        sa.Column("picture_removed", sa.DateTime()),
        sa.PrimaryKeyConstraint("roll_id", "metre", name="pk_reference_pictures"),
        sa.ForeignKeyConstraint(["roll_id"], ["rolls.id"], name="fk_reference_pictures_roll_id"),
    )
    op.create_table(
        "loose_pictures",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_loose_pictures"),
    )
    pictures = op.create_table(
        "pictures",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roll_id", SERIAL, nullable=False),
        sa.Column("defect_id", sa.Text()),
        sa.Column("metre", sa.Integer()),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.Column("reviewed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_pictures"),
        sa.ForeignKeyConstraint(["roll_id"], ["rolls.id"], name="fk_pictures_roll_id"),
    )
    op.create_index("pictures_by_name", "pictures", ["name"], unique=True)
    op.create_index("pictures_by_turn", "pictures", ["reviewed", "roll_id", "number"])
    if data_dir := context.config.attributes["data_dir"]:
        _catalogue(pictures, data_dir / "pictures")


def _catalogue(pictures: sa.Table, folder: Path) -> None:
    connection = op.get_bind()
    shown = sa.text(
        "SELECT picture AS name, roll_id, id AS defect_id,"
        " EXISTS (SELECT 1 FROM reviews WHERE defect_id = defects.id) AS reviewed"
        " FROM defects WHERE picture IS NOT NULL ORDER BY first_seen, id"
    )
    for rows in connection.execute(shown).mappings().partitions(1000):
        sized = [{**row, "size_bytes": _size_bytes(folder, row["name"])} for row in rows]
        connection.execute(pictures.insert(), sized)
    op.execute(
        "UPDATE rolls SET picture_bytes = (SELECT coalesce(sum(size_bytes), 0) FROM pictures"
        " WHERE reviewed IN (false, true) AND roll_id = rolls.id)"  # both values, so that the index serves
    )


def _size_bytes(folder: Path, name: str) -> int:
    with suppress(FileNotFoundError):
        return sum((folder / f"{name}.{part}").stat().st_size for part in ("jpg", "png"))
    return 0
