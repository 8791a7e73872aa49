"""Pictures that the plant's database keeps itself, so that no copy of `serve` has any. Empty at a station."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Column, Connection, LargeBinary, Table, Text, delete, insert, select

from service.store import catalogue
from service.store.database import Transactions
from service.store.pictures import Part
from service.store.tables import metadata

picture_files = Table(
    "picture_files",
    metadata,
    Column("name", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    roll_id: int
    owner: str | int  # a defect's id, or a reference's metre
    parts: Mapping[Part, bytes]


class StoredPictures:
    def __init__(self, database: Transactions) -> None:
        self._database = database

    def read(self, name: str, part: Part) -> bytes | None:
        with self._database.read() as connection:
            return read(connection, name, part)


def read(connection: Connection, name: str, part: Part) -> bytes | None:
    content: bytes | None = connection.scalar(select(picture_files.c.content).filter_by(name=name, part=part))
    return content


def present(connection: Connection, names: Collection[str]) -> set[str]:
    listed = catalogue.pictures.c.name
    return set(connection.scalars(select(listed).where(listed.in_(names))))


def put(connection: Connection, pictures: Iterable[Picture]) -> None:
    """Keeps and catalogues those that are not there yet. The caller has their station's lock."""
    by_name = {picture.name: picture for picture in pictures}
    there = present(connection, by_name) if by_name else set()
    if not (new := [picture for name, picture in by_name.items() if name not in there]):
        return
    rows = [
        {"name": one.name, "part": part, "content": data} for one in new for part, data in one.parts.items()
    ]
    connection.execute(insert(picture_files), rows)
    listed = [(one.roll_id, one.name, sum(map(len, one.parts.values())), one.owner) for one in new]
    catalogue.add_many(connection, listed)


def drop(connection: Connection, names: Sequence[str]) -> None:
    """Those that no record shows any longer. Unknown names are passed over."""
    catalogue.drop(connection, names)
    _delete(connection, names)


def retire(connection: Connection, names: Sequence[str]) -> Counter[int]:
    """Takes them from their records, which say when. Returns how many, by roll."""
    counts = catalogue.retire(connection, names)
    _delete(connection, names)
    return counts


def _delete(connection: Connection, names: Sequence[str]) -> None:
    if names:
        connection.execute(delete(picture_files).where(picture_files.c.name.in_(names)))
        catalogue.forget_loose(connection, names)
