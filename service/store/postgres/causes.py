"""PostgreSQL's errors as `StoreError`s that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import exc

from service.settings.database import PASSWORD, DatabaseSettings
from service.store.files import DiskFull, StoreError

_LOGIN = f"check the user in url, and the password (password_file or {PASSWORD}), spaces included"
_DOWN = "check that the server is running, and the host and port in url"
_SOON, _FULL = "it should be back soon", "raise max_connections at the server"
_TLS = "tls_ca must hold the authority that signed the server's certificate, which must name the host in url"
_SCHEMA = "`wiresight serve` of this release makes the tables; start it first"
# A failure to connect has no code, only libpq's words. The first that is found stands.
BY_WORDS = {
    "password": _LOGIN,
    "pg_hba.conf": (
        "check the user and the database in url. A station's user needs the role wiresight_station, and the "
        "server's pg_hba.conf must let this machine in"
    ),
    "does not support SSL": "turn on ssl at the server, or set tls = false on a network that you trust",
    "private key": "check tls_key: a PEM key with no passphrase, which only its owner may read",
    "certificate": _TLS,
    'role "': _LOGIN,
    "permission denied for database": "a station's user needs the role wiresight_station; see docs/deploy.md",
    'database "': "make the database, or correct its name in url; see docs/deploy.md",
    "too many": _FULL,
    "slots are reserved": _FULL,
    "system is": _SOON,
}
BY_CODE = {
    "25006": "it is a standby or read-only; name the primary server in url",
    "3F000": "make the user the database's owner; see docs/deploy.md",
    "40P01": "try again",
    "42501": "grant the user its rights; see docs/deploy.md",
    "42703": _SCHEMA,
    "42P01": _SCHEMA,
    "55P03": "another program holds a lock; try again",
    "57014": "the server is too busy, is being migrated, or another program holds a lock; try again",
}
DISK_FULL, SHUTDOWN = "53100", ("57P01", "57P02")


class Away(StoreError):
    """The server cannot be reached, or takes no connection now. That may pass with nothing changed here."""


def name(settings: DatabaseSettings) -> str:
    return f"PostgreSQL at {settings.address}"


@contextmanager
def explained(settings: DatabaseSettings) -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise StoreError(f"{name(settings)}: all our connections are busy; try again") from error
    except (exc.DBAPIError, psycopg.Error) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlstate", None)
        passing = isinstance(cause, psycopg.OperationalError | psycopg.InternalError | psycopg.InterfaceError)
        if not (passing or code in BY_CODE):
            raise  # our own fault, which no retry mends
        if code == DISK_FULL:
            raise DiskFull(f"{name(settings)}: the server's disk is full; free some space") from error
        words = str(cause).strip().partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:  ")
        if code is None:
            advice = next((advice for sign, advice in BY_WORDS.items() if sign in str(cause)), _DOWN)
        else:
            advice = BY_CODE.get(code, "see the server's log")
        kind = Away if advice in (_DOWN, _SOON, _FULL) or code in SHUTDOWN else StoreError
        raise kind(f"{name(settings)}: {words}; {advice}") from error
