"""A plant's records and pictures, as `wiresight serve` opens them."""

import logging
from contextlib import closing

from sqlalchemy import Connection

from service.settings.database import DatabaseSettings
from service.store import AnyStore, audit, schema
from service.store.changes import Changes
from service.store.picture_files import StoredPictures
from service.store.postgres import PostgresDatabase, rights

log = logging.getLogger(__name__)


class PlantStore(AnyStore):
    """Creates or migrates the schema, also when several start together. Methods raise `StoreError`."""

    database: PostgresDatabase

    def __init__(self, settings: DatabaseSettings) -> None:
        self.database = PostgresDatabase(settings)
        self.pictures, self.changes = StoredPictures(self.database), Changes()
        with closing(PostgresDatabase(settings, statement_s=0)) as patient:
            self._prepare(patient)

    def check(self) -> None:
        """Raises `StoreError` if the server is away, or a newer release has migrated the schema since."""
        with self.database.read() as connection:
            self._revision(connection)

    def _prepare(self, patient: PostgresDatabase) -> None:
        with patient.write() as connection:  # which waits for another copy's migration
            if self._revision(connection) == schema.revisions()[-1] and not rights.missing(connection):
                return
        with patient.write(alone=True) as connection:
            self._migrate(connection)
            rights.grant(connection)

    def _migrate(self, connection: Connection) -> None:
        found, head = self._revision(connection), schema.revisions()[-1]
        if found != head:
            log.info("%s: migrating from schema %s to %s", self.database.name, found or "none", head)
            schema.migrate(connection)
            if found:
                audit.add(connection, audit.SERVICE, "database.migrate", head, schema_before=found)

    def _revision(self, connection: Connection) -> str | None:
        found = schema.revision_of(connection)
        schema.refuse_newer(self.database.name, found, "database")
        return found
