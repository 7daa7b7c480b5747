"""Telling apart systems that have no file, such as a class defined in a notebook's cell."""

import hashlib
import json
import pickle
import sys
from types import CodeType, FunctionType

import cloudpickle
from pydantic import BaseModel

from harness.core.files import digest

PICKLING_ERRORS = (TypeError, ValueError, AttributeError, pickle.PicklingError)
_BOOKKEEPING = (
    "__doc__",
    "__module__",
    "__firstlineno__",
    "__slotnames__",
    "_abc_impl",
    "__dict__",
    "__weakref__",
)


def is_importable(value: type | FunctionType) -> bool:
    """Whether another process would find it by its name."""
    module = sys.modules.get(value.__module__)
    has_file = value.__module__ != "__main__" and getattr(module, "__file__", None) is not None
    return has_file and getattr(module, value.__qualname__, None) is value


def code_digest(cls: type) -> str:
    """A hash of a class's code, and of the functions and values that it uses from around it."""
    return digest(_described(cls, set()))


def _described(value: object, seen: set[int]) -> object:
    if isinstance(value, type | FunctionType):
        if id(value) in seen or is_importable(value):
            return value.__qualname__
        seen.add(id(value))
    if isinstance(value, type):
        members = {key: item for key, item in vars(value).items() if key not in _BOOKKEEPING}
        if issubclass(value, BaseModel):
            members = {key: repr((f.annotation, f.default)) for key, f in value.model_fields.items()}
        return {key: _described(item, seen) for key, item in members.items()}
    if isinstance(value, FunctionType):
        around = [value.__globals__.get(name) for name in _names(value.__code__)]
        around += [cell.cell_contents for cell in value.__closure__ or ()]
        return [_described(item, seen) for item in (value.__code__, value.__defaults__, *around)]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_described(item, seen) for item in value.co_consts]]
    for wrapped in ("__func__", "fget", "func", "__wrapped__"):
        if isinstance(inner := getattr(value, wrapped, None), FunctionType):
            return _described(inner, seen)
    try:
        return json.dumps(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
    except (TypeError, ValueError):
        return _pickled_digest(value)


def _pickled_digest(value: object) -> str:
    """For a data frame, a pattern or a model. What cannot be pickled counts by its type."""
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    except PICKLING_ERRORS:
        return type(value).__qualname__


def load_class(pickled: bytes) -> type:
    """A new class, as it was when pickled.

    cloudpickle would otherwise find the original among those that it has seen, and overwrite its methods.
    """
    seen = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
    originals = dict(seen)
    seen.clear()
    try:
        loaded: type = cloudpickle.loads(pickled)
        return loaded
    finally:
        seen.update(originals)


def _names(code: CodeType) -> list[str]:
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _names(item)]
    return [*code.co_names, *inner]
