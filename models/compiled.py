"""Loops over pixels and wires that Numba turns into machine code, where NumPy would need hundreds of calls.

Numba is slow to load and large, so a process loads it only at its first such call. The machine code is kept
on disk. It checks no index: every loop must keep within its arrays by itself.
"""

import functools
import inspect
import logging
import zlib
from collections.abc import Callable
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

Array = NDArray[Any]  # what a step takes, or a loop returns
Index = int | np.intp  # a constant is passed as the second, or its step would be compiled for each value
Loop = TypeVar("Loop", bound=Callable[..., Any])

PREPARING = "preparing the inspection for this machine, which takes some seconds and is done once"
UNKEPT = (
    "preparing the inspection for this machine, which takes some seconds. No folder keeps the result, "
    "so every start repeats it: set NUMBA_CACHE_DIR to a folder that this user may write to"
)

log = logging.getLogger(__name__)

_loops: list[Callable[..., Any]] = []
_steps: dict[str, Callable[..., Any]] = {}


def compiled(loop: Loop) -> Loop:
    """For its annotated types alone, so that no frame ever waits for another version to be compiled."""
    _loops.append(loop)
    return compiled_if_used(loop)


def compiled_if_used(loop: Loop) -> Loop:
    """Unknown to `load_all`, so that a mesh recipe never waits for it."""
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
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: event.Event) -> None:
            _say_once(PREPARING)

        def on_end(self, _: event.Event) -> None:
            pass

    def numba_type(hint: Any) -> Any:
        if hint in (int, float, bool):
            return numba.typeof(hint())  # type: ignore[no-untyped-call]
        _, element, axes = get_args(hint)
        return numba.types.Array(getattr(numba.types, element), axes, "C", readonly=True)

    # Numba notices a change only in the loop's own file, and keeps the code under this name.
    loop.__qualname__ = f"{loop.__name__}_{zlib.crc32(b''.join(map(_register, _called_by(loop)))):x}"
    types = tuple(numba_type(one.annotation) for one in inspect.signature(loop).parameters.values())
    compile_for_types = functools.partial(numba.njit, types, nogil=True, error_model="numpy")
    try:
        with event.install_listener("numba:compile", Announcer()):  # no event for code that is on disk
            try:
                loaded = compile_for_types(cache=True)(loop)
            except Exception:  # a power cut may have torn the file
                numba.njit(cache=True)(loop).recompile()  # forgets it
                loaded = compile_for_types(cache=True)(loop)
    except (OSError, RuntimeError):
        _say_once(UNKEPT)
        loaded = compile_for_types()(loop)
    return cast(Callable[..., Any], loaded)


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)  # a command has no log, and Python then prints it on standard error


def _called_by(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    direct = [_steps[name] for name in function.__code__.co_names if name in _steps]
    return [*direct, *(further for one in direct for further in _called_by(one))]


@functools.cache
def _register(function: Callable[..., Any]) -> bytes:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy")(function)
    return inspect.getsource(function).encode()
