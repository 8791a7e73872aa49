"""What a start decides from the database: which recipe runs, and whether the API may listen."""

from sqlalchemy import inspect

from models.recipe import Recipe
from service.doctor import access as listening
from service.doctor.check import Check
from service.doctor.storage import reading
from service.live import RecipeRefused
from service.recipes.sheets import Sheets
from service.station import Station
from service.store import StoreError, recipes


def recipe(station: Station, from_file: Recipe) -> tuple[Check, Recipe]:
    """The one that a start would take; the file's, if that one does not load."""
    sheets = Sheets(station)
    try:
        digest = sheets.read_station_file()[0].digest
    except RecipeRefused as error:
        return Check("recipe", "fail", str(error), "Mend the recipe file's [models]"), from_file
    try:
        with reading(station.data_dir) as connection:
            choice = inspect(connection).has_table(recipes.choices.name) and recipes.last_choice(connection)
            sheet = choice and choice.file_digest == digest and recipes.sheet(connection, choice.number)
        if not (choice and sheet) or sheet.digest == digest:
            return Check(
                "recipe", "ok", f"{from_file.name}, from {station.recipe or 'the defaults'}"
            ), from_file
        found = f"{sheet.name}, chosen over the API as recipe {choice.number}"
        return Check("recipe", "ok", found), sheets.ready(sheet, choice.number)
    except StoreError:
        return Check("recipe", "skip", "the database cannot be read, so the recipe file is used"), from_file
    except RecipeRefused as error:
        fix = "Mend that; or, to start with the station's recipe file, make any edit to that file"
        return Check("recipe", "fail", str(error), fix), from_file


def access(station: Station) -> Check:
    return listening.access(station.api, lambda: reading(station.data_dir))
