"""Connections to PostgreSQL, set so that neither the server's defaults nor its locale change an answer."""

import ssl
from typing import Any

import psycopg
from psycopg.abc import RV, Buffer, PQGen
from psycopg.errors import _WaitTimeout
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Engine, create_engine, event

from service.settings import password
from service.settings.database import PASSWORD, DatabaseSettings
from service.store.files import StoreError
from service.store.postgres import causes

OLDEST_VERSION = 15
CONNECT_S, PING_S = 5, 3
SILENCE_S = 15  # of the network, before either end gives the connection up
IDLE_WRITER_S, IDLE_READER_S = 60, 600  # a frozen process must not keep its locks
KEPT, MOST_READERS, MOST_WRITERS = 2, 12, 4  # connections of one process
POOL_WAIT_S = 10


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL's text cannot hold a NUL, and a station's can. It becomes the symbol for one."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{SYMBOL FOR NULL}"))


class _Impatient(psycopg.Connection[Any]):
    """A frozen server's machine still answers TCP, and the server keeps none of its own time limits."""

    answer_s: float | None = CONNECT_S

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        pinging = self.autocommit
        try:
            return super().wait(gen, interval, timeout or (PING_S if pinging else self.answer_s))
        except _WaitTimeout:
            self.close()
            raise psycopg.OperationalError("it does not answer") from None


def pool(settings: DatabaseSettings, statement_s: float, *, write: bool) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        isolation_level="READ COMMITTED" if write else "REPEATABLE READ",
        execution_options={"postgresql_readonly": not write},
        pool_size=KEPT if write else MOST_READERS,
        max_overflow=MOST_WRITERS - KEPT if write else 0,
        pool_timeout=POOL_WAIT_S,
        pool_use_lifo=True,
        pool_pre_ping=True,
        hide_parameters=True,
        use_native_hstore=False,
    )
    session = {
        "statement_timeout": f"{round(1000 * statement_s)}ms",
        "idle_in_transaction_session_timeout": f"{IDLE_WRITER_S if write else IDLE_READER_S}s",
        "tcp_keepalives_idle": f"{SILENCE_S // 3}",
        "tcp_keepalives_interval": f"{SILENCE_S // 3}",
        "tcp_keepalives_count": "2",
        "timezone": "UTC",
        "datestyle": "ISO",
        "extra_float_digits": "3",
        "jit": "off",  # compiling takes longer than our queries do
        "plan_cache_mode": "auto" if write else "force_custom_plan",  # a filter's value decides its index
    }

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, _arguments: object, given: dict[str, Any]) -> object:
        connection = _Impatient.connect(**given, **_options(settings))
        try:
            _refuse_unfit(settings, connection.info)
            connection.adapters.register_dumper(str, _WithoutNul)
            connection.execute(
                "SELECT set_config(key, value, false) FROM unnest(%s::text[], %s::text[]) AS s(key, value)",
                [list(session), list(session.values())],
            )
            connection.execute(  # a station forgets what the plant has confirmed
                "SELECT set_config('synchronous_commit', 'local', false)"
                " WHERE current_setting('synchronous_commit') = 'off'"
            )
            connection.commit()
            connection.answer_s = statement_s + CONNECT_S if statement_s else None
        except BaseException:
            connection.close()
            raise
        return connection

    return engine


def _options(settings: DatabaseSettings) -> dict[str, Any]:
    """Made for each connection, so a changed password or certificate needs no restart."""
    address = settings.address
    options = {
        "host": address.host,
        "port": address.port,
        "user": address.user,
        "dbname": address.database,
        "password": _password(settings),
        "application_name": "wiresight",
        "client_encoding": "UTF8",
        "connect_timeout": CONNECT_S,
        "keepalives_idle": SILENCE_S // 3,
        "keepalives_interval": SILENCE_S // 3,
        "keepalives_count": 2,
        "tcp_user_timeout": 1000 * SILENCE_S,
        "gssencmode": "disable",
        "sslmode": "verify-full" if settings.encrypted else "disable",
    }
    if not settings.encrypted:
        return options
    # The libpq in psycopg's wheel does not know where this system keeps its authorities.
    authorities = settings.tls_ca or ssl.get_default_verify_paths().cafile
    files = {"sslrootcert": authorities, "sslcert": settings.tls_certificate, "sslkey": settings.tls_key}
    # With no passphrase at all, OpenSSL would prompt for one.
    return options | {"sslpassword": "-"} | {key: str(path) for key, path in files.items() if path}


def _password(settings: DatabaseSettings) -> str | None:
    key = f"{settings.section}.password_file"
    try:
        found = password.read(settings.password_file, key, PASSWORD)
    except password.PasswordError as error:
        raise StoreError(str(error)) from error
    text = found.decode(errors="replace") if found else None
    if text and ("\0" in text or text.encode() != found):
        raise StoreError(f"the password in {key} or {PASSWORD} is not UTF-8 text; save it as UTF-8")
    return text


def _refuse_unfit(settings: DatabaseSettings, server: psycopg.ConnectionInfo) -> None:
    if (version := server.server_version // 10_000) < OLDEST_VERSION:
        raise StoreError(f"{causes.name(settings)}: it is version {version}; use {OLDEST_VERSION} or later")
    if (encoding := server.parameter_status("server_encoding")) != "UTF8":
        raise StoreError(
            f"{causes.name(settings)}: its encoding is {encoding}, which cannot hold every name; "
            "make the database with ENCODING 'UTF8' TEMPLATE template0"
        )
