"""Compiling with numba: the only module that knows about signatures and the disk cache.

A `kernel` is plain Python when Python calls it, and is compiled into whatever compiled code
calls it. An `entry` is a kernel that runs compiled when Python calls it too.
"""

import functools
import gc
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock as _lock
from numpy.typing import NDArray

from robustci.runtime.describe import LIBRARIES, describe, digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Entry points take their one signature from these annotations. Inputs are typed read-only,
# which writable arrays convert to, so both kinds run the same machine code.
Key = Annotated[np.uint64, types.uint64]
Floats = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C", readonly=True)]
Matrix = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "C", readonly=True)]
Ints = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C", readonly=True)]
Bools = Annotated[NDArray[np.bool_], types.Array(types.boolean, 1, "C", readonly=True)]
Keys = Annotated[NDArray[np.uint64], types.Array(types.uint64, 1, "C", readonly=True)]
FloatsOut = Annotated[NDArray[np.float64], types.float64[::1]]
MatrixOut = Annotated[NDArray[np.float64], types.float64[:, ::1]]
IntsOut = Annotated[NDArray[np.int64], types.int64[::1]]
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}

#: Lets sums be reordered, and so vectorised, while NaN and infinity keep their meaning.
REORDER = {"reassoc", "contract"}

# Division follows IEEE rules: a check for zero in every loop would stop it from vectorising.
# Unless told otherwise, a kernel would take its caller's fastmath.
_OPTIONS = {"error_model": "numpy", "fastmath": False}
_sources: dict[str, str] = {}

if hasattr(os, "register_at_fork"):  # A child would wait for ever for a lock that a thread held.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def kernel(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return kernel_with()(function)


def kernel_with(**options: Any) -> Callable[[Function], Function]:
    """`kernel`, with options for numba such as ``fastmath=REORDER`` or ``inline="always"``."""
    return lambda function: compiles_to(function, **options)(function)


def compiles_to(implementation: Any, **options: Any) -> Callable[[Function], Function]:
    """Make compiled code run `implementation` wherever it calls the decorated function."""
    _source(implementation.__module__)
    return compiles_by_type(lambda *args, **kwargs: implementation, **options)


def compiles_by_type(choose: Any, **options: Any) -> Callable[[Function], Function]:
    """The same, with the implementation that `choose` gives for the arguments' numba types."""
    _source(choose.__module__)
    inline = options.pop("inline", "never")
    # Only compiled code calls this version, and the wrappers would double the time to compile.
    flags = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True} | options

    def register(function: Function) -> Function:
        extending.overload(function, jit_options=flags, inline=inline, strict=False)(choose)
        return function

    return register


def entry(function: Function) -> Function:
    """Compile `function` at its first call, for the types that its annotations name."""
    return entry_with()(function)


def entry_with(**options: Any) -> Callable[[Function], Function]:
    """`entry`, with options for numba."""

    def decorate(function: Function) -> Function:
        compiled = None

        @functools.wraps(function)
        def call(*args: Any) -> Any:
            nonlocal compiled
            if compiled is None:
                with _lock:
                    compiled = compiled or build(function, _signature(function), **options)
            return compiled(*args)

        return cast("Function", compiles_to(function, **options)(call))

    return decorate


def build(function: Any, signature: tuple[Any, ...], name: str = "", **options: Any) -> Any:
    """Compile `function` for one signature, or load it from the disk cache.

    numba's cache notices a change in the function's own file only, so the cache name carries a
    digest of all the code that the function can reach. Closures made by one factory must each
    pass their own `name`.
    """
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = f"{function.__name__}{name}_{_digest(function, signature)}"
    flags = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True} | options
    if numba.config.DISABLE_JIT:
        return copy
    with _lock, ExitStack() as afterwards:
        if gc.isenabled():  # It would scan in vain the many objects that numba starts with.
            gc.disable()
            afterwards.callback(gc.enable)
        dispatcher = _through_cache(copy, signature, flags)
        return dispatcher or numba.njit([signature], **flags)(copy)


def _through_cache(function: Any, signature: tuple[Any, ...], flags: dict[str, Any]) -> Any:
    """The compiled function, or None if the cache cannot be used."""
    with suppress(Exception):  # The caller compiles without it, which shows any real error.
        dispatcher = numba.njit(cache=True, **flags)(function)
        try:
            dispatcher.compile(signature)
        except numba.NumbaError:
            return None
        except Exception:  # A full disk leaves the function compiled. A damaged file does not.
            if not dispatcher.signatures:
                dispatcher.recompile()  # With no signature, this only empties the cache.
                dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher


def _signature(function: Callable[..., Any]) -> tuple[Any, ...]:
    hints = get_type_hints(function, include_extras=True)
    hints.pop("return", None)
    return tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())


def _source(name: str) -> str:
    """A digest of a module, taken as it is imported: later, the file may hold other code."""
    if name not in _sources:
        module: Any = sys.modules.get(name)
        with suppress(AttributeError, OSError):  # A notebook has no file.
            _sources[name] = digest(module.__loader__.get_data(module.__file__))
    return _sources.get(name, "")


def _digest(function: Any, signature: tuple[Any, ...]) -> str:
    """A digest of the code and constants that compiling `function` may read.

    This package's modules are taken whole. A user's code is followed from function to function.
    """
    parts = [repr((signature, numba.config.BOUNDSCHECK)), _source(__name__)]
    reached = [function]
    for value in reached:
        if isinstance(value, FunctionType) and not hasattr(value, "__wrapped__"):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            reached += [item for item in cells if not any(item is other for other in reached)]
        if callable(value) and _home(value).partition(".")[0] not in LIBRARIES:
            read = _read_by(value)
            constants = [item for item in read if not callable(item)]
            options = getattr(value, "targetoptions", None)
            parts += [_source(_home(value)), digest(describe([value, options, constants]))]
            reached += [item for item in read if not any(item is other for other in reached)]
    unseen = {name for name in list(_sources) if name.partition(".")[0] in LIBRARIES} - {__name__}
    for value in reached:
        if isinstance(value, int | float | np.generic | np.ndarray):
            parts.append(digest(np.asarray(value).tobytes()))
        elif (name := _home(value)) in unseen:
            unseen.remove(name)
            parts.append(_sources[name])
            reached += vars(sys.modules[name]).values()
    return digest(sorted(parts))[:16]


def _home(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return (callable(value) and getattr(value, "__module__", "")) or ""


def _read_by(function: Any) -> list[Any]:
    """The values that a user's function names, in its own module or through another."""
    function = getattr(function, "__wrapped__", function)
    if not isinstance(function, FunctionType):
        return []
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = sorted({name for code in codes for name in code.co_names})
    found = [cell.cell_contents for cell in function.__closure__ or ()]
    found += [*(function.__defaults__ or ()), *map(function.__globals__.get, names)]
    for value in found:
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in LIBRARIES:
            members = map(vars(value).get, names)
            found += [item for item in members if not any(item is other for other in found)]
    return found


_source(__name__)
