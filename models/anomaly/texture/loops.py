"""How the texture's loops are compiled."""

from functools import cache, wraps
from typing import Any, cast

from numpy.typing import NDArray

from models.compiled import Loop, compiled

Array = NDArray[Any]


def compiled_if_used(loop: Loop) -> Loop:
    """Unknown to `load_all` until its first call, so that a mesh recipe never waits for it."""
    known = cache(lambda: compiled(loop))
    return cast(Loop, wraps(loop)(lambda *arguments: known()(*arguments)))
