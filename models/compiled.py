"""Loops over pixels and wires that Numba turns into machine code, where NumPy would need hundreds of calls.

Numba is slow to load and large, so a process loads it only at its first such call. The machine code is kept
on disk. It checks no index: every loop must keep within its arrays by itself.
"""

import functools
import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

# What a loop may take, beside int, float and bool. All are contiguous, and are only read.
Greys = Annotated[NDArray[np.uint8], "uint8", 2]
Sums = Annotated[NDArray[np.uint16], "uint16", 2]
Doubles = Annotated[NDArray[np.floating], "float64", 1]
DoubleRows = Annotated[NDArray[np.floating], "float64", 2]
Ints = Annotated[NDArray[np.intp], "intp", 1]
IntRows = Annotated[NDArray[np.intp], "intp", 2]
Bools = Annotated[NDArray[np.bool_], "boolean", 1]

Loop = TypeVar("Loop", bound=Callable[..., Any])

_loops: list[Callable[..., Any]] = []
_steps: dict[str, Callable[..., Any]] = {}


def compiled(loop: Loop) -> Loop:
    """For its annotated types alone, so that no frame ever waits for another version to be compiled."""
    _loops.append(loop)
    return cast(Loop, functools.wraps(loop)(lambda *arguments: _load(loop)(*arguments)))


def step(function: Loop) -> Loop:
    """A function that compiled loops may call."""
    _steps[function.__name__] = function
    return function


def load_all() -> None:
    """Every loop that has been imported. The first time after an installation, it takes some seconds."""
    for loop in _loops:
        _load(loop)


@functools.cache
def _load(loop: Callable[..., Any]) -> Callable[..., Any]:
    import numba

    def numba_type(hint: Any) -> Any:
        if hint in (int, float, bool):
            return numba.typeof(hint())
        _, element, axes = get_args(hint)
        return numba.types.Array(getattr(numba.types, element), axes, "C", readonly=True)

    # Numba notices a change only in the loop's own file, and keeps the code under this name.
    loop.__qualname__ = f"{loop.__name__}_{zlib.crc32(b''.join(map(_register, _called_by(loop)))):x}"
    types = tuple(numba_type(one.annotation) for one in inspect.signature(loop).parameters.values())
    compile_for_types = functools.partial(numba.njit, types, nogil=True, error_model="numpy")
    try:
        return cast(Callable[..., Any], compile_for_types(cache=True)(loop))
    except Exception:  # no folder takes the code, or a power cut has torn its file
        with suppress(Exception):
            numba.njit(cache=True)(
                loop
            ).recompile()  # forgets the file, so that the next start writes it anew
        return cast(Callable[..., Any], compile_for_types()(loop))


def _called_by(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    direct = [_steps[name] for name in function.__code__.co_names if name in _steps]
    return [*direct, *(further for one in direct for further in _called_by(one))]


@functools.cache
def _register(function: Callable[..., Any]) -> bytes:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy")(function)
    return inspect.getsource(function).encode()
