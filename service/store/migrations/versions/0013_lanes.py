"""Each camera's part of a stretch, and whose picture a record shows."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("stretches", sa.Column("lanes", sa.JSON(none_as_null=True)))
    op.add_column("stretches", sa.Column("seen_mm", sa.Double()))
    op.add_column("defects", sa.Column("camera", sa.Text()))
    op.add_column("reference_pictures", sa.Column("camera", sa.Text()))
