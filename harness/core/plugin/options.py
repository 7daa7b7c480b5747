"""A system's options: checking them, reading them from text, and keeping secrets out of storage."""

import json
import os
from collections.abc import Mapping
from inspect import get_annotations
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError

from harness.core.errors import UsageError, explain, suggest
from harness.core.plugin.discovery import Plugin


def make_options(plugin: Plugin, values: Mapping[str, object]) -> BaseModel:
    """A secret that is not among the values is taken from the environment."""
    model = plugin.system.Options
    for key in values:
        if key not in model.model_fields:
            raise UsageError(f"{plugin.name} has no option '{key}'. {suggest(key, model.model_fields)}")
    secrets = {key: value for key in secret_keys(model) if (value := os.environ.get(secret_variable(key)))}
    try:
        return model.model_validate({**secrets, **values})
    except ValidationError as error:
        raise UsageError(f"Options of {plugin.name}: {explain(error, model.model_fields)}") from None


def parse_text(plugin: Plugin, settings: Mapping[str, object]) -> dict[str, object]:
    """pydantic reads numbers and booleans from text. This adds `none`, and JSON lists and tables."""
    values = dict(settings)
    for key, text in settings.items():
        field = plugin.system.Options.model_fields.get(key)
        kinds = (field.annotation, *get_args(field.annotation)) if field else ()
        if not isinstance(text, str) or SecretStr in kinds:
            continue
        if text.lower() == "none" and type(None) in kinds:
            values[key] = None
        elif text.startswith(("[", "{")) and kinds[:1] != (str,):
            try:
                values[key] = json.loads(text)
            except ValueError:
                raise UsageError(f"The value of {key} is not valid JSON: {text}") from None
    return values


def storable(options: BaseModel) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude=set(secret_keys(type(options))))


def secret_keys(model: type[BaseModel]) -> list[str]:
    fields = model.model_fields.items()
    return [key for key, field in fields if SecretStr in (field.annotation, *get_args(field.annotation))]


def secret_values(options: BaseModel) -> dict[str, str]:
    values = {key: getattr(options, key) for key in secret_keys(type(options))}
    return {key: v.get_secret_value() for key, v in values.items() if isinstance(v, SecretStr) and len(v)}


def secret_variable(key: str) -> str:
    return f"HARNESS_SECRET_{key.upper()}"


def describe_options(plugin: Plugin) -> dict[str, dict[str, object]]:
    """Each option's default and help: the system's own first, then those that it inherits."""
    model = plugin.system.Options
    keys = dict.fromkeys(key for cls in model.__mro__ for key in get_annotations(cls))
    return {
        key: {
            "default": None if field.is_required() else field.get_default(call_default_factory=True),
            "help": field.description,
        }
        for key in keys
        if (field := model.model_fields.get(key))
    }
