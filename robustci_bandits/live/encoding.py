"""Policies and arms' names as JSON. Reading them back runs no code that the JSON names."""

import dataclasses
import datetime
import decimal
import enum
import json
import math
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from robustci import assumptions
from robustci.methods import METHODS
from robustci_bandits.policies.base import BasePolicy, built_in

#: The other types that may name an arm, and what makes one from its ``str``.
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    uuid.UUID: uuid.UUID,
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    decimal.Decimal: decimal.Decimal,
    np.datetime64: np.datetime64,
}


class Refused(Exception):
    """What was stored is sound, but cannot be opened as it was asked for."""


def encode_name(name: Any) -> Any:
    if isinstance(name, str | int) or (isinstance(name, float) and math.isfinite(name)):
        return name
    if isinstance(name, np.number | np.bool_):
        return encode_name(name.item())
    if isinstance(name, tuple):
        return list(map(encode_name, name))
    if isinstance(name, enum.Enum):
        return {"enum": [type(name).__module__, *type(name).__qualname__.split("."), name.name]}
    return next(({kind.__name__: str(name)} for kind in _FROM_TEXT if isinstance(name, kind)), None)


def decode_name(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(decode_name, value))
    if not isinstance(value, dict):
        if value is None or encode_name(value) is None:
            raise ValueError("its arms have wrong names")
        return value
    ((tag, text),) = value.items()
    if tag != "enum":
        return {kind.__name__: read for kind, read in _FROM_TEXT.items()}[tag](text)
    module, *path, member = text
    found: Any = sys.modules.get(module)
    for part in path:
        found = getattr(found, "__dict__", {}).get(part)
    if not (isinstance(found, enum.EnumType) and member in found.__members__):
        raise Refused(f"names an arm {'.'.join(text)!r:.100}. Import that enum first.")
    return found.__members__[member]


def can_be_stored(name: Any) -> bool:
    with suppress(Refused, TypeError, ValueError, ArithmeticError):
        if type(name) in (str, int):
            str(name).encode()  # A lone surrogate fails here, as does an integer of 5,000 digits.
            return True
        text = json.dumps(encode_name(name), ensure_ascii=False).encode()
        return bool(decode_name(json.loads(text)) == name)
    return False


def encode_policy(policy: BasePolicy) -> Any:
    return _encode(policy, _known_types())


def decode_policy(value: Any) -> BasePolicy:
    policy = _decode(value, _known_types())
    if not isinstance(policy, BasePolicy):
        raise TypeError("it holds no policy")
    return policy


def is_same_policy(value: Any, policy: BasePolicy) -> bool:
    """Whether `value` stands for `policy`. Of your own code, only the name is compared."""
    with suppress(Refused):
        return decode_policy(value) == policy
    return bool(value == encode_policy(policy))


def _known_types() -> dict[str, Any]:
    """The only classes that a file can make us construct. All are frozen dataclasses of ours."""
    known: dict[str, Any] = {kind.__name__: kind for kind in built_in()}
    known |= {f"methods.{type(method).__name__}": type(method) for method in METHODS.values()}
    for name, kind in vars(assumptions).items():
        if isinstance(kind, type) and issubclass(kind, assumptions.Assumption):
            known[name] = kind
    return known


def _encode(value: Any, known: dict[str, Any]) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}  # JSON has no infinity.
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [_encode(item, known) for item in value]
    if isinstance(value, dict) and all(map(can_be_stored, value)):
        return {"by arm": [[encode_name(key), _encode(value[key], known)] for key in value]}
    name = next((name for name, kind in known.items() if kind is type(value)), None)
    given = dataclasses.is_dataclass(value) and not isinstance(value, type)
    names = [field.name for field in dataclasses.fields(value) if field.init] if given else []
    fields = {field: _encode(getattr(value, field), known) for field in names}
    if name is None:
        return {"yours": getattr(value, "__name__", type(value).__name__), "fields": fields}
    return {"type": name, **fields}


def _decode(value: Any, known: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, known) for item in value)
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "by arm" in value:
        return {decode_name(key): _decode(item, known) for key, item in value["by arm"]}
    if "yours" in value:
        raise Refused(
            f"was saved with your own {value['yours']!r:.60}, whose code cannot be stored. "
            "Pass it again, as policy=."
        )
    if value["type"] not in known:
        raise Refused(f"names {value['type']!r:.60}, which is unknown here. Upgrade robustci.")
    return known[value["type"]](**{k: _decode(v, known) for k, v in value.items() if k != "type"})
