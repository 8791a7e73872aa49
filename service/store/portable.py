"""SQL that the two databases spell differently, or would plan differently."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    ColumnElement,
    Connection,
    DateTime,
    Double,
    Text,
    and_,
    case,
    cast,
    false,
    func,
    literal,
    literal_column,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from service.plant_time import SECOND

ORIGIN = datetime(1, 1, 1, tzinfo=UTC)  # so that no time is negative, where SQL's division rounds up
_TO_1970_S = (datetime(1970, 1, 1, tzinfo=UTC) - ORIGIN) // SECOND


class Spelled(FunctionElement[Any]):
    """A subclass gives the text for each database, with {} for its arguments."""

    inherit_cache = True
    sqlite: str
    postgresql: str


@compiles(Spelled)
def _spell(element: Spelled, compiler: SQLCompiler, **options: Any) -> str:
    text = element.postgresql if compiler.dialect.name == "postgresql" else element.sqlite
    return text.format(compiler.process(element.clauses, **options))


class Seconds(Spelled):
    """Whole ones since `ORIGIN`. Left to itself, either database would round up the end of a second."""

    inherit_cache, type = True, BigInteger()
    sqlite = f"(CAST(round((julianday(substr({{}}, 1, 19)) - 2440587.5) * 86400) AS INTEGER) + {_TO_1970_S})"
    postgresql = f"(CAST(floor(date_part('epoch', {{}})) AS BIGINT) + {_TO_1970_S})"


class Greater(Spelled):
    inherit_cache, type = True, Double()
    sqlite, postgresql = "max({})", "GREATEST({})"


class _Elements(Spelled):
    inherit_cache, name = True, "elements"
    sqlite, postgresql = "json_each({})", "jsonb_array_elements(CAST({} AS JSONB))"


def seconds(moment: datetime) -> int:
    return (moment - ORIGIN) // SECOND


def moment(at_s: int) -> datetime:
    return ORIGIN + timedelta(seconds=at_s)


def unindexed(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Tested in this order on each row that the rest of a query finds. No planner looks inside."""
    return case((and_(true(), *conditions), true()), else_=false())


def pinned(
    connection: Connection, column: ColumnElement[Any], value: object
) -> tuple[ColumnElement[bool], tuple[ColumnElement[Any], ...]]:
    """An equality, and what to order by first, so that only an index that begins with the column will do.

    PostgreSQL would rather read by time and expect to meet the value soon. It takes a list for no constant.
    """
    if connection.dialect.name == "sqlite":
        return column == value, ()
    return column.in_([value, value]), (column,)


def listed(connection: Connection, rows: Sequence[Sequence[object]], **kinds: type) -> CTE:
    """Any number of rows as a table, in one parameter. `kinds` name its columns: int, str or datetime."""
    text = literal(json.dumps(rows, default=_stored), Text)
    in_sqlite = connection.dialect.name == "sqlite"
    items = _Elements(text).table_valued("value").c.value

    def field(at: int, kind: type) -> ColumnElement[Any]:
        if in_sqlite:  # it keeps JSON's types, and has none for times
            return func.json_extract(items, f"$[{at}]")
        return cast(
            items.op("->>")(literal_column(str(at))), {int: BigInteger, str: Text, datetime: DateTime}[kind]
        )

    fields = (field(at, kind).label(name) for at, (name, kind) in enumerate(kinds.items()))
    return select(*fields).cte("listed").prefix_with("MATERIALIZED")


def _stored(time: datetime) -> str:
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")
