"""The shelf of recipes and bundles, and changeover."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Connection, RowMapping

from models.bundle import Task
from models.toml_file import MAX_BYTES
from service.api.inputs import Name, NoQuery, Serial, StationStore, Strict, TheLine
from service.api.paging import Page, Paging, turn_page
from service.api.received import OPENAPI, received
from service.api.roles import Admin, Operator
from service.api.turns import Places
from service.live import RecipeRefused
from service.recipes import NoWayBack, Recipes
from service.store import Store, recipes
from service.store.recipes import Cause, Origin, Sheet

KEY = TypeAdapter(Serial)
MAX_UNDER_WAY = 4  # uploads, and as many changes: each holds one of the API's threads while it waits
KNOWN = "It was on the shelf already"

router = APIRouter(tags=["recipes"])


class Bundle(BaseModel):
    name: str = Field(description="In a recipe that is uploaded now, it means the newest of this name")
    version: str
    task: Task
    arch: str
    classes: list[str]
    origin: Origin
    added: datetime
    added_by: str


class ListedRecipe(BaseModel):
    number: int
    name: str
    active: bool
    bundles: dict[Task, str] = Field(
        description="Versions. With [mesh], a classifier or segmenter that is left out is the shipped one"
    )
    origin: Origin = Field(description="`file`: the station's recipe file, or the built-in recipe")
    added: datetime
    added_by: str


class Recipe(ListedRecipe):
    version: str | None = Field(description="As defects carry it; null if it no longer fits the station")
    text: str


class CurrentRecipe(Recipe):
    cause: Cause
    activated: datetime
    activated_by: str
    on_probation: bool = Field(description="A crash, a hang or a failing net would roll it back")
    previous: int | None = Field(description="The recipe that a roll-back goes to")


class BundleQuery(Strict):
    name: Name | None = Field(None, description="By default the zipped folder's, or else the zip's")


async def _recipes(request: Request) -> Recipes:
    found: Recipes = request.app.state.recipes
    return found


TheRecipes = Annotated[Recipes, Depends(_recipes)]
_uploads, _changes = Places(MAX_UNDER_WAY, "uploads"), Places(MAX_UNDER_WAY, "changes")


@router.get("/recipes")
def list_recipes(
    store: StationStore, book: TheRecipes, paging: Annotated[Paging, Query()]
) -> Page[ListedRecipe]:
    """By number."""
    active = book.choice.number

    def listed(row: RowMapping) -> ListedRecipe:
        return ListedRecipe(**row, active=row["number"] == active)

    with store.database.read() as connection:
        return turn_page(paging, partial(recipes.page, connection), KEY, itemgetter("number"), listed)


@router.post(
    "/recipes",
    status_code=201,
    responses={200: {"description": KNOWN, "model": Recipe}},
    openapi_extra=OPENAPI,
)
async def add_recipe(
    request: Request,
    response: Response,
    store: StationStore,
    line: TheLine,
    book: TheRecipes,
    actor: Admin,
    _: NoQuery,
) -> Recipe:
    """A TOML file of up to 1 MiB, as the body or a form's file. It is tried and numbered, not activated."""
    with book.shelf.bundles.scratch() as scratch, _uploads.take():
        async with received(request, scratch) as (file, name):
            add = partial(book.shelf.add_recipe, file.read(MAX_BYTES + 1), name or "recipe", actor, line)
            number, added = await run_in_threadpool(add)
    response.status_code = 201 if added else 200
    return await run_in_threadpool(get_recipe, store, book, number)


@router.get("/recipes/current")
def get_current_recipe(store: StationStore, book: TheRecipes) -> CurrentRecipe:
    choice = book.choice
    with store.database.read() as connection:
        earlier = recipes.choice_before(connection, choice)
    return CurrentRecipe(
        **dict(_describe(store, book, choice.number, active=True)),
        cause=choice.cause,
        activated=choice.at,
        activated_by=choice.actor,
        on_probation=choice.on_probation,
        previous=earlier.number if earlier else None,
    )


@router.post("/recipes/rollback")
async def roll_back_recipe(
    store: StationStore, line: TheLine, book: TheRecipes, actor: Operator, _: NoQuery
) -> CurrentRecipe:
    """Undoes the last change of recipe; a second call undoes the one before."""
    try:
        with _changes.take():
            await run_in_threadpool(book.roll_back, actor, line)
    except NoWayBack as error:
        raise HTTPException(409, str(error)) from None
    return await run_in_threadpool(get_current_recipe, store, book)


@router.get("/recipes/{number}")
def get_recipe(store: StationStore, book: TheRecipes, number: Serial) -> Recipe:
    return _describe(store, book, number, active=number == book.choice.number)


@router.get(
    "/recipes/{number}/file", response_class=Response, responses={200: {"content": {"application/toml": {}}}}
)
def download_recipe(store: StationStore, number: Serial) -> Response:
    """Byte for byte as it came."""
    with store.database.read() as connection:
        content = _find(connection, number)["content"]
    headers = {"content-disposition": f'attachment; filename="recipe-{number}.toml"'}
    return Response(content, media_type="application/toml", headers=headers)


@router.post("/recipes/{number}/activate")
async def activate_recipe(
    store: StationStore, line: TheLine, book: TheRecipes, number: Serial, actor: Operator, _: NoQuery
) -> CurrentRecipe:
    """Tries it, and answers once frames go through it and the choice is stored. No frame is lost."""
    await run_in_threadpool(get_recipe, store, book, number)
    with _changes.take():
        await run_in_threadpool(book.activate, number, actor, line)
    return await run_in_threadpool(get_current_recipe, store, book)


@router.get("/bundles")
def list_bundles(store: StationStore, paging: Annotated[Paging, Query()]) -> Page[Bundle]:
    """Newest first: the uploaded ones, and those that the station's recipe file has named."""
    with store.database.read() as connection:
        fetch = partial(recipes.bundle_page, connection)
        return turn_page(paging, fetch, KEY, itemgetter("id"), Bundle.model_validate)


@router.post(
    "/bundles",
    status_code=201,
    responses={200: {"description": KNOWN, "model": Bundle}},
    openapi_extra=OPENAPI,
)
async def add_bundle(
    request: Request,
    response: Response,
    line: TheLine,
    book: TheRecipes,
    actor: Admin,
    query: Annotated[BundleQuery, Query()],
) -> Bundle:
    """A zip of a bundle's folder, of up to 512 MiB, as the body or a form's file. It is tried first."""
    with book.shelf.bundles.scratch() as scratch, _uploads.take():
        async with received(request, scratch) as (file, name):
            row, added = await run_in_threadpool(book.shelf.add_bundle, file, name, query.name, actor, line)
    response.status_code = 201 if added else 200
    return Bundle.model_validate(row)


def _find(connection: Connection, number: int) -> RowMapping:
    if row := recipes.find(connection, number):
        return row
    raise HTTPException(404, f"there is no recipe {number}")


def _describe(store: Store, book: Recipes, number: int, active: bool) -> Recipe:
    with store.database.read() as connection:
        row = _find(connection, number)
    version = None
    with suppress(RecipeRefused):
        version = book.shelf.sheets.recipe(Sheet(row["name"], row["content"], row["bundles"]), "").version
    return Recipe(**row, active=active, version=version, text=row["content"].decode("utf-8-sig"))
