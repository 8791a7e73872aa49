"""The checks of `wiresight doctor` for a plant's file. They change nothing, so they migrate nothing."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from service.doctor.access import access
from service.doctor.check import Check
from service.plant import overview
from service.plant.config import load_central
from service.plant.overview import Heard
from service.store import StoreError, schema
from service.store.postgres import PostgresDatabase

STATEMENT_S = 10.0


def examine(config: Path) -> Iterator[Check]:
    """Raises `ConfigError` for a file that cannot be read."""
    central = load_central(config)
    if warnings := central.database.warnings:
        yield Check("plant", "warn", "; ".join(warnings), f"Edit {config}: docs/plant.md")
    else:
        yield Check("plant", "ok", str(config))
    with closing(PostgresDatabase(central.database, statement_s=STATEMENT_S)) as database:
        try:
            yield from _records(database)
        except StoreError as error:
            yield Check("database", "fail", str(error), "Mend the server, or [database]: docs/plant.md")
        yield access(central.api, database.read)


def _records(database: PostgresDatabase) -> Iterator[Check]:
    head = schema.revisions()[-1]
    with database.read() as connection:
        found = schema.revision_of(connection)
        schema.refuse_newer(database.name, found, "database")
        stations = overview.heard(connection) if found == head else None
        may_create = connection.exec_driver_sql(
            "SELECT has_schema_privilege(current_schema(), 'CREATE')"
        ).scalar()
    if stations is not None:
        yield Check("database", "ok", f"{database.name}, schema {found}")
        yield _stations(stations)
        return
    state = f"has schema {found}" if found else "is empty"
    if may_create:
        yield Check("database", "ok", f"{database.name} {state}; `wiresight serve` brings it to {head}")
    else:
        fix = "Make this user the database's owner: docs/plant.md"
        yield Check("database", "fail", f"{database.name} {state}, and this user may create no tables", fix)


def _stations(stations: list[Heard]) -> Check:
    if not stations:
        return Check("stations", "warn", "none has forwarded yet", "Add [forward] to a station's file")
    troubled = [
        f"{one.name} has {one.waiting:,} records to forward" if one.behind else f"{one.name} is {one.state}"
        for one in stations
        if one.behind or one.health in ("silent", "stopped")
    ]
    if troubled:
        return Check("stations", "warn", "; ".join(troubled), "Run `wiresight doctor` at the station")
    return Check("stations", "ok", f"{len(stations)} heard, and up to date")
