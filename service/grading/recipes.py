"""The recipes that inspected a roll."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection

from models.grading import GradeRules
from models.recipe import Recipe
from service.grading.wound import Length, Wound
from service.records import Setup
from service.store.versions import shelved


@dataclass(frozen=True, slots=True)
class Ran:
    name: str | None
    version: str | None
    number: int | None  # on the shelf
    recipe: Recipe | None  # None if it is not on record
    lengths: list[Length]  # that it inspected

    @property
    def inspected_mm(self) -> float:
        return sum(length.to_mm - length.from_mm for length in self.lengths)

    @property
    def grade(self) -> GradeRules | None:
        return self.recipe.grade if self.recipe else None


def ran_on(connection: Connection, wound: Wound) -> list[Ran]:
    """The one that inspected most comes first.

    Files that differ only in their rules share a version. The one that ran last on this roll stands.
    """
    by_version: dict[str | None, list[Length]] = defaultdict(list)
    for length in wound.lengths:
        if length.reason is None:
            by_version[length.setup.recipe_version if length.setup else None].append(length)
    found = [_look_up(connection, wound, lengths[0].setup, lengths) for lengths in by_version.values()]
    return sorted(found, key=lambda ran: -ran.inspected_mm)


def _look_up(connection: Connection, wound: Wound, setup: Setup | None, lengths: list[Length]) -> Ran:
    if setup is None:
        return Ran(None, None, None, None, lengths)
    name, version = setup.recipe, setup.recipe_version
    found = shelved(
        connection, name, version, setup.mm_per_px, wound.last_ran[version], wound.roll["station_id"]
    )
    number, recipe = found or (None, None)
    return Ran(name, version, number, recipe, lengths)
