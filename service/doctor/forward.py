"""The plant's database. Its trouble is a warning, since the station keeps its records without it."""

from contextlib import closing

from service.doctor.check import Check
from service.settings.forward import Forward
from service.status import ForwardStatus
from service.store import StoreError

FIX = "Mend that, or [forward]: docs/forwarding.md"


def tried(settings: Forward) -> Check:
    """It logs in and looks, and writes nothing."""
    from service.store.plant.admission import check_schema
    from service.store.postgres import PostgresDatabase

    try:
        with closing(PostgresDatabase(settings)) as database, database.read() as connection:
            check_schema(connection)
    except StoreError as error:
        return Check("forward", "warn", str(error), FIX)
    return Check("forward", "ok", f"{database.name} lets the station in{', over TLS' * settings.encrypted}")


def told(link: ForwardStatus) -> Check:
    waiting = f"{link.waiting:,} records wait"
    if not link.connected:
        return Check(
            "forward", "warn", f"{link.error or f'{link.database}: not connected yet'}; {waiting}", FIX
        )
    if link.refused:
        return Check(
            "forward", "warn", f"{link.database} refuses {link.refused:,} records; the alarm says why", FIX
        )
    return Check("forward", "ok", f"the service forwards as {link.name} to {link.database}; {waiting}")
