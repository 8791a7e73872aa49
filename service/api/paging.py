"""Pages that go on from the last item's key, so that inserts shift nothing and depth costs nothing."""

import base64
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from fastapi import HTTPException
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import RowMapping

from service.api.inputs import Strict

MAX_LIMIT = 1000

Item = TypeVar("Item")
Key = TypeVar("Key")


class Paging(Strict):
    limit: int = Field(100, ge=1, le=MAX_LIMIT)
    cursor: str | None = Field(None, max_length=1000, description="The previous page's `next_cursor`")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page")


def turn_page(
    paging: Paging,
    fetch: Callable[[Key | None, int], Sequence[RowMapping]],
    key_type: TypeAdapter[Key],
    key: Callable[[RowMapping], Key],
    item: Callable[[RowMapping], Item],
) -> Page[Item]:
    """`fetch` is given the key to go on from, and a number of rows."""
    try:
        after = (
            key_type.validate_json(base64.urlsafe_b64decode(f"{paging.cursor}==")) if paging.cursor else None
        )
    except (ValueError, OverflowError):
        raise HTTPException(422, "cursor: not a next_cursor of this list") from None
    rows = fetch(after, paging.limit + 1)
    next_cursor = None
    if len(rows) > paging.limit:
        rows = rows[: paging.limit]
        next_cursor = base64.urlsafe_b64encode(key_type.dump_json(key(rows[-1]))).decode().rstrip("=")
    return Page(items=[item(row) for row in rows], next_cursor=next_cursor)
