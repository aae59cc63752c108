"""Settings as JSON: for a dataset's attributes, and to tell one job's checkpoint from another's."""

import dataclasses
import functools
import hashlib
import inspect
import json
import sys
from collections.abc import Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

#: Longer arrays are given by their digest.
_LISTED = 1000


def describe(value: Any) -> Any:
    """`value` as JSON that is the same in every process, and changes when `value` does.

    A user's function or class is given by its name and a digest of its code and of the values
    that the code reads. Installed libraries are given by name.
    """
    return _describe(value, ())


def _describe(value: Any, parents: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if id(value) in parents:
        return "..."
    inner = functools.partial(_describe, parents=(*parents, id(value)))
    if isinstance(value, np.ndarray | np.generic):
        if value.size <= _LISTED or value.dtype == object:
            return inner(value.tolist())
        return {"shape": list(value.shape), "sha256": _sha256(value.tobytes())}
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, functools.partial):
        return inner({"function": value.func, "args": value.args, "keywords": value.keywords})
    if isinstance(value, MethodType):
        return inner({"function": value.__func__, "of": value.__self__})
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType | type):
        if _installed(value):
            return value.__qualname__
        return f"{value.__qualname__} #{_sha256(json.dumps(inner(_parts(value))).encode())}"
    if isinstance(value, CodeType):
        return inner([value.co_code.hex(), value.co_names, value.co_consts])
    if hasattr(value, "py_func"):  # A numba dispatcher.
        return inner(value.py_func)
    if hasattr(value, "__array__"):
        return inner(np.asarray(value))
    return {"type": inner(type(value)), **inner(_fields(value))}


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # A frozen SciPy distribution.
        tables = {name: getattr(value.dist, name, None) for name in ("xk", "pk", "_histogram")}
        tables = {name: table for name, table in tables.items() if table is not None}
        return {"family": type(value.dist), "args": value.args, **value.kwds, **tables}
    if hasattr(value, "icdf"):  # A new-style one, whose repr rounds its parameters.
        levels = np.linspace(0.1, 0.9, 5).reshape(-1, *[1] * np.ndim(value.support()[0]))
        return {"repr": repr(value), "quantiles": value.icdf(levels)}
    if not _installed(type(value)):
        return getattr(value, "__dict__", {})
    text = repr(value)
    return {} if " at 0x" in text else {"repr": text}


def _parts(value: FunctionType | type) -> Any:
    """What a user's function or class is made of."""
    if isinstance(value, type):
        members = [item for base in value.__mro__ for item in vars(base).items()]
        return [
            getattr(item, "__func__", item)
            for name, item in members
            if isinstance(item, FunctionType | staticmethod | classmethod | int | float)
            and (not name.startswith("__") or name == "__call__")
            and not _installed(getattr(item, "__func__", item))
        ]
    names, codes = set(), [value.__code__]
    for code in codes:
        names.update(code.co_names)
        codes.extend(item for item in code.co_consts if isinstance(item, CodeType))
    read = {name: value.__globals__[name] for name in sorted(names & value.__globals__.keys())}
    closed = inspect.getclosurevars(value).nonlocals
    return [value.__code__, value.__defaults__, value.__kwdefaults__, closed, read]


def _installed(value: Any) -> bool:
    """Whether `value` belongs to Python, to an installed library or to this one."""
    if isinstance(value, int | float):
        return False
    package = (getattr(value, "__module__", None) or "").partition(".")[0]
    if package in sys.stdlib_module_names or package in ("robustci", "robustci_bandits"):
        return True
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return package != "__main__" and ("site-packages" in path or "dist-packages" in path)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
