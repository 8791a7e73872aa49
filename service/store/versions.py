"""From the recipe version on a record back to the recipe."""

from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, func, select

from models.recipe import Recipe
from models.toml_file import ConfigError, check_values, parse_toml
from service.store.recipes import choices, recipes


def recipe_of(connection: Connection, name: str, version: str, mm_per_px: float | None) -> Recipe | None:
    """None if the shelf does not hold it. Its values are for reading: its bundles' paths lead nowhere.

    A version includes the scale, which a calibration overrides, so give the stretch's `mm_per_px`.
    Of several files with one version, the one that was chosen last stands.
    """
    found = shelved(connection, name, version, mm_per_px)
    return found[1] if found else None


def shelved(
    connection: Connection,
    name: str,
    version: str,
    mm_per_px: float | None,
    at: datetime | None = None,
    station_id: str | None = None,
) -> tuple[int, Recipe] | None:
    """With its station's number. Given `at`, no later choice counts, so the answer stays what it was."""
    last_choice = select(func.coalesce(func.max(choices.c.id), 0)).where(choices.c.number == recipes.c.number)
    last_choice = last_choice.where(choices.c.at <= at) if at else last_choice
    query = select(recipes.c.number, func.coalesce(recipes.c.station_number, recipes.c.number))
    query = query.where(recipes.c.name == name, recipes.c.station_id == station_id)
    by_number = recipes.c.number if at else recipes.c.number.desc()
    query = query.order_by(last_choice.scalar_subquery().desc(), by_number)
    for number, own_number in connection.execute(query).all():
        content = connection.execute(select(recipes.c.content).where(recipes.c.number == number)).scalar_one()
        for scale in [{"mm_per_px": mm_per_px}, {}] if mm_per_px else [{}]:
            with suppress(ConfigError):  # it does not suit this scale
                recipe = check_values(parse_toml(content, name) | scale, Recipe, name)
                if recipe.version == version:
                    return own_number, recipe
    return None
