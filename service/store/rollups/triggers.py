"""The databases keep the sums themselves, so that no way of changing a record can forget to.

A writer only appends to the changes, so a commit touches one more page, and stations never wait for each
other's rows. After a change to a ledger, or before one to a column that it reads, a migration must call
`remove`; the last such migration calls `install`, and the earlier ones no longer do.
"""

import re
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, Dialect, Text, func

from service.store.portable import Seconds
from service.store.rollups.defects import DEFECTS
from service.store.rollups.ledger import PLANT, Ledger, Rollup
from service.store.rollups.stretches import STRETCHES

FOLD_AT = 500  # changes
LEDGERS = (DEFECTS, STRETCHES)
EVENTS = {"insert": {"NEW": 1}, "delete": {"OLD": -1}, "update": {"OLD": -1, "NEW": 1}}

_written: dict[tuple[str, str], list[str]] = {}


def install(connection: Connection) -> None:
    """Makes the sums from the records, and the triggers that keep them."""
    for ledger in LEDGERS:
        key = connection.dialect.name, ledger.records.name
        if key not in _written:
            _written[key] = list(_Sql(ledger, connection.dialect).statements())
        _run(connection, _written[key])


def remove(connection: Connection) -> None:
    for ledger in LEDGERS:
        names = [f"{ledger.changes.name}_{event}" for event in EVENTS]
        if connection.dialect.name == "sqlite":
            _run(connection, (f"DROP TRIGGER {name}" for name in (*names, f"{ledger.changes.name}_fold")))
        else:
            _run(connection, (f"DROP FUNCTION {name} CASCADE" for name in names))
        _run(connection, (f"DELETE FROM {table.name}" for table in (ledger.sums, ledger.changes)))


def _run(connection: Connection, statements: Iterable[str]) -> None:
    for statement in statements:
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


class _Sql:
    def __init__(self, ledger: Ledger, dialect: Dialect) -> None:
        self._ledger, self._dialect = ledger, dialect
        self._records, self._changes = ledger.records.name, ledger.changes.name
        by = {"scope": func.coalesce(ledger.records.c.station_id, PLANT), "at_s": Seconds(ledger.time)}
        self._among, *values = (
            str(part.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
            for part in (ledger.among, *by.values(), *ledger.keys.values(), *ledger.facts.values())
        )
        self._keys = [*by, *ledger.keys]
        self._values = dict(zip([*self._keys, *ledger.facts], values, strict=True))
        self._enter = f"INSERT INTO {self._changes} ({', '.join(self._values)})"
        self._totals = ", ".join(f"sum({name}) AS {name}" for name in ledger.facts)
        self._changed = " OR ".join(f"sum({name}) <> 0" for name in ledger.facts)

    def statements(self) -> Iterator[str]:
        for rollup in self._ledger.rollups:
            names = ["scope", "at_s", *rollup.keys, *self._ledger.only_by, *self._ledger.facts]
            values = ", ".join(f"{self._values[name]} AS {name}" for name in dict.fromkeys(names))
            yield self._fold(rollup, f"(SELECT {values} FROM {self._records} WHERE {self._among}) AS records")
        yield from self._for_sqlite() if self._dialect.name == "sqlite" else self._for_postgresql()

    def _for_sqlite(self) -> Iterator[str]:
        changes, column = self._changes, re.compile(rf"\b{self._records}\.(\w+)")
        read = sorted(set(column.findall(f"{self._select(1)} {self._among}")))
        differs = " OR ".join(f"NEW.{name} IS NOT OLD.{name}" for name in read)
        for event, rows in EVENTS.items():
            steps = "".join(
                column.sub(rf"{row}.\1", f"{self._enter} {self._select(sign)} WHERE {self._among}; ")
                for row, sign in rows.items()
            )
            when = f"WHEN {differs}" if event == "update" else ""
            yield f"CREATE TRIGGER {changes}_{event} AFTER {event} ON {self._records} {when} BEGIN {steps}END"
        folds = "; ".join(self._fold(rollup, changes) for rollup in self._ledger.rollups)
        yield (  # an empty table numbers its rows from 1 again
            f"CREATE TRIGGER {changes}_fold AFTER INSERT ON {changes} WHEN NEW.number >= {FOLD_AT}"
            f" BEGIN {folds}; DELETE FROM {changes}; END"
        )

    def _for_postgresql(self) -> Iterator[str]:
        """Whoever draws a round number folds, unless another is at it. So the sums have one writer."""
        changes, keys, rollups = self._changes, ", ".join(self._keys), self._ledger.rollups
        folds = ", ".join(f"fold_{n} AS ({self._fold(one, 'taken')})" for n, one in enumerate(rollups))
        for event, rows in EVENTS.items():
            signed = " UNION ALL ".join(
                f"{self._select(sign)} FROM {row}_rows AS {self._records} WHERE {self._among}"
                for row, sign in rows.items()
            )
            yield f"""
                CREATE FUNCTION {changes}_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
                DECLARE due boolean;
                BEGIN
                    WITH entered AS (
                        {self._enter} SELECT {keys}, {self._totals} FROM ({signed}) AS signed
                        GROUP BY {keys} HAVING {self._changed} RETURNING number
                    ) SELECT bool_or(mod(number, {FOLD_AT}) = 0) INTO due FROM entered;
                    IF due THEN
                        IF pg_try_advisory_xact_lock('{changes}'::regclass::bigint) THEN
                            WITH taken AS (DELETE FROM {changes} RETURNING *), {folds} SELECT true INTO due;
                        END IF;
                    END IF;
                    RETURN NULL;
                END $$"""
            tables = " ".join(f"{row} TABLE AS {row}_rows" for row in rows)
            yield (
                f"CREATE TRIGGER {changes}_{event} AFTER {event} ON {self._records}"
                f" REFERENCING {tables} EXECUTE FUNCTION {changes}_{event}()"
            )

    def _select(self, sign: int) -> str:
        minus = dict.fromkeys(self._ledger.facts if sign < 0 else (), "-")
        values = (f"{minus.get(name, '')}({sql}) AS {name}" for name, sql in self._values.items())
        return f"SELECT {', '.join(values)}"

    def _fold(self, rollup: Rollup, changes: str) -> str:
        """Adds them to its shortest periods, and those to the longer, for the station and for the plant."""
        ledger, keys, first_s = self._ledger, ", ".join(rollup.keys), rollup.spans_s[0]
        held = [f"{key} <> '{value}'" for key, value in ledger.only_by.items() if key not in rollup.keys]
        spans = ", ".join(f"({ledger.grain(rollup, span_s)}, {span_s})" for span_s in rollup.spans_s)
        blanks = {name: "''" if isinstance(key.type, Text) else "0" for name, key in ledger.keys.items()}
        values = ", ".join(name if name in rollup.keys else blank for name, blank in blanks.items())
        added = ", ".join(f"{name} = {ledger.sums.name}.{name} + excluded.{name}" for name in ledger.facts)
        return f"""
            INSERT INTO {ledger.sums.name} (grain, {", ".join(self._values)})
            SELECT spans.column1, CASE own.column1 WHEN 1 THEN scope ELSE '{PLANT}' END,
                since_s / spans.column2 * spans.column2, {values}, {self._totals}
            FROM (
                SELECT scope, at_s / {first_s} * {first_s} AS since_s, {keys}, {self._totals} FROM {changes}
                WHERE {" AND ".join(held) or "true"} GROUP BY 1, 2, {keys} HAVING {self._changed}
            ) AS shortest CROSS JOIN (VALUES (0), (1)) AS own CROSS JOIN (VALUES {spans}) AS spans
            WHERE own.column1 = 0 OR scope <> '{PLANT}'
            GROUP BY 1, 2, 3, {keys} ORDER BY 1, 2, 3, {keys}
            ON CONFLICT (grain, {", ".join(self._keys)}) DO UPDATE SET {added}"""
