"""A station's records: a SQL database, and a folder of pictures beside it."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from service.data_dir import own
from service.errors import ServiceError
from service.records import Entry, OpenRoll, Reference, RollDetails, Span
from service.store import audit, books, catalogue, files, references, rolls, upgrade
from service.store.changes import Changes
from service.store.database import Database, Transactions
from service.store.edits import routing
from service.store.edits.trail import Trail
from service.store.files import StoreError
from service.store.pictures import Pictures, PictureSource

__all__ = ["AnyStore", "Store", "StoreError"]

log = logging.getLogger(__name__)


class AnyStore:
    """What a station's store and the plant's have in common."""

    database: Transactions
    pictures: PictureSource
    changes: Changes

    def close(self) -> None:
        self.database.close()


class Store(AnyStore):
    """Creates or migrates `data_dir`. Any thread may use it. Methods raise `StoreError`."""

    database: Database
    pictures: Pictures

    def __init__(self, data_dir: Path) -> None:
        try:
            upgrade.prepare(data_dir)
        except OSError as error:
            raise StoreError(f"{error.filename}: {error.strerror}; check data_dir") from error
        self._over(data_dir, Database(data_dir / files.DATABASE))
        self._audit_restore()

    def open_roll(self, details: RollDetails, actor: str = audit.SERVICE) -> int:
        """Closes the open roll, if any, in the same commit. Entries still queued for that one are kept."""
        with self.database.write() as connection:
            roll_id = rolls.open_next(connection, details)
            audit.add(connection, actor, "roll.open", roll_id, **asdict(details))
        self.trail.turn()
        return roll_id

    def resume(self) -> OpenRoll | None:
        """The open roll, if there is one."""
        with self.database.read() as connection:
            return books.read_open_roll(connection)

    def commit(self, entry: Entry, pictures: Mapping[str, str], lost_mm: Sequence[Span] = ()) -> None:
        """The recorder's step. `pictures` are already saved; they are named by defect id."""
        sizes = {name: self.pictures.size_bytes(name) for name in pictures.values()}
        replaced: list[str] = []
        with self.trail.lock:
            with self.database.write() as connection:
                written = routing.write(connection, self.trail.way(entry.roll_id), entry, pictures, lost_mm)
                for share in written:
                    for defect_id, before in share.pictured.items():
                        name = share.pictures[defect_id]
                        catalogue.add(connection, share.roll_id, name, sizes[name], defect_id)
                        replaced += [before] if before else []
                catalogue.drop(connection, replaced)
            self.trail.approximate.update((share.roll_id, share.approximate) for share in written)
        found = [defect for share in written for defect in share.defects.values()]
        self.changes.note("defect", (id_ for one in found for id_ in (one.id, one.merged_into) if id_))
        self.changes.note("roll", [share.roll_id for share in written])
        self.pictures.settle(pictures.values())
        self.pictures.remove(replaced)

    def accepts(self, entry: Entry) -> bool:
        """Tries the entry and takes it back. False if no retry would ever commit it."""
        try:
            with self.trail.lock, self.database.write() as connection:
                routing.write(connection, self.trail.way(entry.roll_id), entry, {}, ())
                connection.rollback()
        except StoreError:
            raise
        except Exception:
            return False
        return True

    def add_reference(self, roll_id: int, reference: Reference) -> None:
        """The first one of a roll's metre stands."""
        with self.database.read() as connection:
            on_roll_id, placed = self.trail.way(roll_id).reference(reference)
            if references.find(connection, on_roll_id, placed.metre):
                return
        name = self.pictures.save_reference(roll_id, reference.picture)
        try:
            with self.trail.lock, self.database.write() as connection:
                on_roll_id, placed = self.trail.way(roll_id).reference(reference)  # an edit may have come
                if not references.find(connection, on_roll_id, placed.metre):
                    references.add(connection, on_roll_id, placed, name)
                    catalogue.add(connection, on_roll_id, name, self.pictures.size_bytes(name), placed.metre)
        finally:
            self.pictures.settle([name])

    def write_back(self) -> None:
        """If the database was deleted under the service, its records outlive the service only this way."""
        with files.blamed_on(self.data_dir):
            if not self.database.deleted():
                return
            if not self.data_dir.exists():  # its lock went with it
                try:
                    self._owned.enter_context(own(self.data_dir))
                except ServiceError as error:
                    raise StoreError(str(error)) from error
            self.pictures.folder.mkdir(exist_ok=True)
        self.database.write_back()
        log.warning("%s was deleted, and has been written back from the open files", self.database.path)
        with self.database.write() as connection:
            audit.add(connection, audit.SERVICE, "database.write_back")

    def close(self) -> None:
        super().close()
        self._owned.close()

    def _over(self, data_dir: Path, database: Database) -> None:
        self.data_dir, self.database = data_dir, database
        self.pictures = Pictures(data_dir / files.PICTURES, database)
        self.changes, self.trail = Changes(), Trail()
        self._owned = ExitStack()

    def _audit_restore(self) -> None:
        """A restore leaves the schema as it finds it, and the oldest has no audit log."""
        note = self.data_dir / files.RESTORED
        with files.blamed_on(note):
            if note.exists():
                detail = json.loads(note.read_text())
                with self.database.write() as connection:
                    audit.add(connection, detail.pop("actor"), "data.restore", detail.pop("backup"), **detail)
                note.unlink(missing_ok=True)
