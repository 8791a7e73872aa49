"""Pictures that a plant's database keeps itself."""

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    pass
