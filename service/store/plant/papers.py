"""Writes the rarer records at the plant. None is known by its number alone, since a restore reuses those."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from service.store import reports
from service.store.alarms import alarms
from service.store.audit import audit
from service.store.marks import marks
from service.store.plant.landing import Landing
from service.store.plant.parcel import Record, roll_of
from service.store.recipes import choices, recipes


def write_shelf(landing: Landing, records: Sequence[Record]) -> None:
    connection, station_id, shelf = landing.connection, landing.origin.id, records[0].rows[0]
    digests = {row["number"]: f"{station_id}:{row['digest']}" for row in shelf["recipes"]}
    listed = select(recipes.c.digest, recipes.c.number).filter_by(station_id=station_id)
    numbers = dict(connection.execute(listed).all())
    for row in shelf["recipes"]:
        if (digest := digests[row["number"]]) not in numbers:
            own = row | {"digest": digest, "station_id": station_id, "station_number": row["number"]}
            del own["number"]
            numbers[digest] = connection.scalar(insert(recipes).values(own).returning(recipes.c.number))
    known = set(connection.execute(select(choices.c.at, choices.c.number).filter_by(station_id=station_id)))
    for row in shelf["choices"]:
        if (row["at"], number := numbers[digests[row["number"]]]) not in known:
            own = row | {"number": number, "back_to": None, "station_id": station_id}
            del own["id"]
            connection.execute(insert(choices).values(own))


def write_marks(landing: Landing, records: Sequence[Record]) -> None:
    """Each record is all of a roll's."""
    own = [one for one in records if one.roll_id and landing.roll_ids.get(one.roll_id) in landing.touched]
    landing.connection.execute(
        delete(marks).where(marks.c.roll_id.in_([landing.roll_ids[int(one.key)] for one in own]))
    )
    if rows := [landing.placed(row, "id") for one in own for row in one.rows]:
        landing.connection.execute(insert(marks), rows)


def write_alarms(landing: Landing, records: Sequence[Record]) -> None:
    if rows := [landing.placed(row, "number") for record in records for row in record.rows]:
        adding = insert(alarms)
        fresh = {name: adding.excluded[name] for name in rows[0]}
        own = alarms.c.station_id == landing.origin.id
        landing.connection.execute(
            adding.on_conflict_do_update(index_elements=["id"], set_=fresh, where=own), rows
        )


def write_reports(landing: Landing, records: Sequence[Record]) -> None:
    """Each takes the plant's next number and its roll's next revision. Its content stays as released."""
    connection, table = landing.connection, reports.reports
    for row in (row for record in records for row in record.rows):
        origin = {
            "station_id": landing.origin.id,
            "station_number": row["number"],
            "released": row["released"],
        }
        if connection.scalar(select(table.c.number).filter_by(**origin)):
            continue
        with landing.origin.store.database.read() as station:
            content, pictures = (
                reports.content(station, row["number"]),
                reports.pictures(station, row["number"]),
            )
        values = landing.placed(row, "number") | origin | {"content": content}
        last = reports.latest(connection, landing.roll_ids[row["roll_id"]])
        values["revision"] = last["revision"] + 1 if last else 1
        reports.add(connection, reports.next_number(connection), pictures, **values)


def write_audit(landing: Landing, records: Sequence[Record]) -> None:
    connection, station_id = landing.connection, landing.origin.id
    sent = [row for record in records for row in record.rows]
    mine = audit.c.station_id == station_id, audit.c.station_number.in_([row["id"] for row in sent])
    known = set(connection.execute(select(audit.c.station_number, audit.c.at).where(*mine)))
    rows = [
        {name: value for name, value in row.items() if name != "id"}
        | {"station_id": station_id, "station_number": row["id"]}
        | {"subject": str(landing.roll_ids.get(roll_of(row) or 0, row["subject"]))}
        for row in sent
        if (row["id"], row["at"]) not in known
    ]
    if rows:
        connection.execute(insert(audit), rows)
