"""A station's store that forwards on demand, and a comparison of what the two databases hold."""

from sqlalchemy import select

from service.grading import reading
from service.grading.outfit import Outfit
from service.grading.report import ReportPlant
from service.settings.plant import Plant
from service.store import catalogue, picture_files, rolls, tables
from service.store.alarms import alarms
from service.store.marks import marks
from service.store.pictures import parts_of
from service.store.plant.admission import Sender
from service.store.plant.exchange import Exchange
from service.store.references import references

OUTFIT = Outfit(plant=ReportPlant(name=None, line=None, time_zone="UTC", camera_to_cutter_mm=0))
OWN = {"roll_id", "station_id", "at_station"}
ROLL_OWN = {
    "id",
    "joined_into",
    "turn",
    "arrived",
    "detached",
    "pictures_removed",
    "picture_bytes",
    "removal_audited",
}


def exchange(store, database, name="line-1", take_over=None, **options):
    sender = Sender(name, Plant().model_dump(mode="json"), OUTFIT.model_dump(mode="json"), take_over)
    return Exchange(store, database, sender, **options)


def rows(database, table, *where):
    with database.read() as connection:
        return connection.execute(select(table).where(*where).order_by(*table.primary_key)).all()


def books(database, *where):
    """All that both sides must agree on, with the station's roll ids."""
    with database.read() as connection:
        order = tables.rolls.c["turn", "station_roll_id", "id"]
        found = connection.execute(select(tables.rolls).where(*where).order_by(*order)).all()
        ids = {roll.id: roll.station_roll_id or roll.id for roll in found}
        return {ids[roll.id]: _roll(connection, roll, ids) for roll in found}


def _roll(connection, roll, ids):
    facts = {k: v for k, v in roll._asdict().items() if k not in ROLL_OWN and not k.startswith("station_")}
    facts["joined_into"] = roll.joined_into and ids[roll.joined_into]
    for table, *but in (
        (tables.defects,),
        (tables.stretches,),
        (marks, "id"),
        (alarms, "number"),
        (references,),
        (catalogue.pictures, "number"),
    ):
        columns = [column for column in table.c if column.name not in {*OWN, *but}]
        facts[table.name] = sorted(connection.execute(select(*columns).filter_by(roll_id=roll.id)), key=repr)
    said = select(*(column for column in tables.reviews.c if column.name not in {*OWN, "id"}))
    said = said.join(tables.defects).where(tables.defects.c.roll_id == roll.id)
    facts["reviews"] = connection.execute(said.order_by(*tables.reviews.c["defect_id", "id"])).all()
    facts["picture_bytes"] = roll.picture_bytes
    facts["digest"] = reading.read(connection, rolls.find(connection, roll.id), 150).digest()
    return facts


def assert_equal(store, database, *where):
    """Pictures too, byte for byte."""
    here, there = books(store.database), books(database, *where)
    assert list(there) == list(here)
    for roll_id, facts in here.items():
        assert there[roll_id] == facts, (roll_id, [key for key in facts if there[roll_id][key] != facts[key]])
    assert all(roll.arrived for roll in rows(database, tables.rolls, *where))
    kept = {(row.name, row.part): row.content for row in rows(database, picture_files.picture_files)}
    for one in rows(store.database, catalogue.pictures):
        for part in parts_of(one.name) if one.defect_id else ["jpg"]:
            assert kept.pop((one.name, part)) == store.pictures.read(one.name, part)
    assert where or not kept
