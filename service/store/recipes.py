"""The shelf of recipes and bundles, and the choices among them. Nothing on it changes or leaves."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    ForeignKey,
    Index,
    LargeBinary,
    RowMapping,
    Table,
    Text,
    insert,
    inspect,
    select,
    update,
)

from models.bundle import BundleError, Manifest, load_bundle
from service.store import audit
from service.store.tables import Serial, UtcTime, metadata

Origin = Literal["api", "file"]
Cause = Literal["file", "activate", "rollback", "automatic_rollback"]

bundles = Table(
    "bundles",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False),  # stands for the version of its newest row
    Column("version", Text, nullable=False),  # also its folder's name
    Column("task", Text, nullable=False),
    Column("arch", Text, nullable=False),
    Column("classes", JSON, nullable=False),
    Column("origin", Text, nullable=False),
    Column("added", UtcTime, nullable=False),
    Column("added_by", Text, nullable=False),
)

recipes = Table(
    "recipes",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("bundles", JSON, nullable=False),
    Column("origin", Text, nullable=False),
    Column("added", UtcTime, nullable=False),
    Column("added_by", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("station_id", Text),  # at a plant, where it also begins the digest
    Column("station_number", Serial),
    Index("recipes_by_digest", "digest", unique=True),
)

choices = Table(
    "choices",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("number", Serial, ForeignKey(recipes.c.number), nullable=False),
    Column("cause", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("back_to", Serial, ForeignKey("choices.id")),
    Column("file_digest", Text, nullable=False),
    Column("notice", Text),
    Column("on_probation", Boolean, nullable=False),
    Column("station_id", Text),
)
_CHOICE = [column for column in choices.c if column is not choices.c.station_id]


@dataclass(frozen=True, slots=True)
class Sheet:
    """A recipe as it is kept: it holds no path, so the data folder may move."""

    name: str
    content: bytes  # the file, byte for byte
    bundles: dict[str, str]  # versions by task; a task that is left out has the shipped bundle

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.bundles, sort_keys=True).encode() + self.content).hexdigest()


@dataclass(frozen=True, slots=True)
class Choice:
    """The newest one is in force."""

    number: int
    cause: Cause
    actor: str
    back_to: int | None  # the choice that a roll-back renews
    file_digest: str  # the station's recipe file as it stood; an edit since then overrules this choice
    notice: str | None = None  # an alarm's message, where the line runs what no person has picked
    on_probation: bool = False
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: int | None = None  # once it is stored


def intact(folder: Path) -> bool:
    """A bundle's folder is named by its version."""
    try:
        return load_bundle(folder).version == folder.name
    except BundleError:
        return False


def damaged_bundles(connection: Connection, folder: Path) -> tuple[str, ...]:
    """The versions that `folder` should hold, and does not hold whole. For any schema."""
    if not inspect(connection).has_table(bundles.name):
        return ()
    versions = connection.scalars(select(bundles.c.version).distinct())
    return tuple(version for version in versions if not intact(folder / version))


def versions_of(connection: Connection, name: str) -> Sequence[str]:
    """All that a name has stood for, newest first."""
    query = select(bundles.c.version).where(bundles.c.name == name).order_by(bundles.c.id.desc())
    return connection.scalars(query).all()


def add_bundle(connection: Connection, name: str, manifest: Manifest, origin: Origin, actor: str) -> bool:
    """False if nothing is new. The station's file is read at each start, but claims a name only once."""
    versions = versions_of(connection, name)
    if manifest.version in (versions[:1] if origin == "api" else versions):
        return False
    row = manifest.model_dump(include={"version", "task", "arch", "classes"}) | {"name": name}
    connection.execute(insert(bundles).values(**row, origin=origin, added=datetime.now(UTC), added_by=actor))
    audit.add(connection, actor, "bundle.add", manifest.version, name=name, task=manifest.task, origin=origin)
    return True


def find_bundle(connection: Connection, version_or_name: str) -> RowMapping | None:
    """A version comes first, so that no name can stand in for it."""
    by_version, by_name = bundles.c.version == version_or_name, bundles.c.name == version_or_name
    query = select(bundles).where(by_version | by_name).order_by(by_version.desc(), bundles.c.id.desc())
    return connection.execute(query.limit(1)).mappings().first()


def named_bundle(connection: Connection, name: str) -> RowMapping:
    query = select(bundles).where(bundles.c.name == name).order_by(bundles.c.id.desc())
    return connection.execute(query.limit(1)).mappings().one()


def bundle_page(connection: Connection, after: int | None, limit: int) -> Sequence[RowMapping]:
    """Newest first."""
    query = select(bundles).order_by(bundles.c.id.desc()).limit(limit)
    return connection.execute(query.where(bundles.c.id < after) if after else query).mappings().all()


def number_of(connection: Connection, digest: str) -> int | None:
    number: int | None = connection.scalar(select(recipes.c.number).where(recipes.c.digest == digest))
    return number


def add(connection: Connection, sheet: Sheet, origin: Origin, actor: str) -> int:
    """Its number, which is the old one if it is on the shelf already."""
    if number := number_of(connection, sheet.digest):
        return number
    row = asdict(sheet) | {"digest": sheet.digest, "origin": origin, "added_by": actor}
    new = insert(recipes).values(**row, added=datetime.now(UTC)).returning(recipes.c.number)
    added: int = connection.execute(new).scalar_one()
    audit.add(connection, actor, "recipe.add", added, name=sheet.name, bundles=sheet.bundles, origin=origin)
    return added


def find(connection: Connection, number: int) -> RowMapping | None:
    return connection.execute(select(recipes).where(recipes.c.number == number)).mappings().one_or_none()


def sheet(connection: Connection, number: int) -> Sheet:
    query = select(recipes.c.name, recipes.c.content, recipes.c.bundles).where(recipes.c.number == number)
    return Sheet(*connection.execute(query).one())


def page(connection: Connection, after: int | None, limit: int) -> Sequence[RowMapping]:
    """By number, and without the files."""
    columns = [column for column in recipes.c if column is not recipes.c.content]
    query = select(*columns).where(recipes.c.number > (after or 0)).order_by(recipes.c.number)
    return connection.execute(query.limit(limit)).mappings().all()


def last_choice(connection: Connection) -> Choice | None:
    row = connection.execute(select(*_CHOICE).order_by(choices.c.id.desc()).limit(1)).mappings().first()
    return Choice(**row) if row else None


def choice_before(connection: Connection, choice: Choice) -> Choice | None:
    """What a roll-back from `choice` goes to."""
    row = connection.execute(select(*_CHOICE).where(choices.c.id == choice.back_to)).mappings().first()
    return Choice(**row) if row else None


def choose(connection: Connection, choice: Choice, **detail: object) -> Choice:
    """Puts it in force, with its audit row."""
    last, choice = last_choice(connection), replace(choice, at=datetime.now(UTC))
    row = asdict(choice)
    del row["id"]
    stored = connection.execute(insert(choices).values(row).returning(choices.c.id)).scalar_one()
    action: audit.Action = "recipe.rollback" if choice.cause.endswith("rollback") else "recipe.activate"
    detail |= {"cause": choice.cause, "before": last and last.number, "notice": choice.notice}
    audit.add(connection, choice.actor, action, choice.number, **detail)
    return replace(choice, id=stored)


def end_probation(connection: Connection, choice: Choice) -> None:
    connection.execute(update(choices).where(choices.c.id == choice.id).values(on_probation=False))
