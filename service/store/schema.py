"""A database's revision, and the migrations that bring it up to this release's."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from service.store.files import StoreError


@cache
def revisions() -> tuple[str, ...]:
    """Oldest first."""
    return tuple(
        sorted(script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions())
    )


def revision_of(connection: Connection) -> str | None:
    """None for an empty database."""
    return MigrationContext.configure(connection).get_current_revision()


def refuse_newer(where: Path | str, revision: str | None, setting: str = "data_dir") -> None:
    if revision not in (None, *revisions()):
        raise StoreError(
            f"{where}: written by a newer Wiresight (schema {revision}; this one knows up to "
            f"{revisions()[-1]}). Upgrade Wiresight, or choose another {setting}."
        )


def migrate(connection: Connection, data_dir: Path | None = None) -> None:
    """A plant's database has no data folder."""
    config = _config()
    config.attributes.update(connection=connection, data_dir=data_dir)
    command.upgrade(config, "head")


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "service.store:migrations")
    return config
