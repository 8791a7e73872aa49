"""The API's tokens. Only a secret's hash is kept, and a revoked token stays on record."""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Column, Connection, RowMapping, Table, Text, insert, select, update

from service.access import LOCAL, Caller, Role
from service.store import audit, locks
from service.store.tables import Serial, UtcTime, metadata

PREFIX = "wiresight_"  # tells ours from a proxy's own, and lets a scanner find one that has leaked
SECRET_BYTES = 32
MAX_NAME_CHARACTERS = 64

tokens = Table(
    "tokens",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("created", UtcTime, nullable=False),
    Column("revoked", UtcTime),
)


class TokenError(Exception):
    """A name is unfit, taken or unknown."""


def digest(secret: str) -> str:
    """The secret is random, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(connection: Connection, name: str, role: Role, actor: str) -> str:
    """Returns the secret."""
    name = _tidy(name)
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()) or ":" in name:
        raise TokenError(f"a token's name has 1 to {MAX_NAME_CHARACTERS} printable characters, and no colon")
    if name.casefold() in (LOCAL.name, audit.SERVICE):
        raise TokenError(f"the audit log has its own use for the name {name!r}; choose another")
    locks.named(connection, "tokens")
    if _find(connection, name):
        raise TokenError(f"there is already a token named {name!r}; revoke it first, or choose another name")
    secret = PREFIX + secrets.token_hex(SECRET_BYTES)
    row = {"name": name, "role": role.value, "sha256": digest(secret), "created": datetime.now(UTC)}
    connection.execute(insert(tokens).values(row))
    audit.add(connection, actor, "token.create", name, role=role.value)
    return secret


def revoke(connection: Connection, name: str, actor: str) -> None:
    locks.named(connection, "tokens")
    if not (row := _find(connection, _tidy(name))):
        shown = "that name" if re.search(f"{PREFIX}[0-9a-f]{{8}}", name) else f"the name {name!r}"
        raise TokenError(f"no live token has {shown}; `wiresight token list` shows the names")
    connection.execute(update(tokens).where(tokens.c.id == row["id"]).values(revoked=datetime.now(UTC)))
    audit.add(connection, actor, "token.revoke", row["name"], role=row["role"])


def every(connection: Connection) -> Sequence[RowMapping]:
    """Oldest first, with the revoked ones and with no hashes."""
    query = select(tokens.c.name, tokens.c.role, tokens.c.created, tokens.c.revoked).order_by(tokens.c.id)
    return connection.execute(query).mappings().all()


def callers(connection: Connection) -> dict[str, Caller]:
    """The live tokens, by digest."""
    return {row["sha256"]: Caller(row["name"], Role(row["role"])) for row in _live(connection)}


def _live(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(select(tokens).where(tokens.c.revoked.is_(None))).mappings().all()


def _find(connection: Connection, name: str) -> RowMapping | None:
    return next((row for row in _live(connection) if row["name"].casefold() == name.casefold()), None)


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())
