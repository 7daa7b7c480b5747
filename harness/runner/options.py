"""Checking a system's options, and turning `KEY=VALUE` text into values."""

import json
from collections.abc import Mapping
from typing import get_args

from pydantic import BaseModel, ValidationError

from harness.core.errors import UsageError, explain, suggest
from harness.runner.plugins import Plugin


def make_options(plugin: Plugin, values: Mapping[str, object]) -> BaseModel:
    model = plugin.system.Options
    for key in values:
        if key not in model.model_fields:
            raise UsageError(f"{plugin.name} has no option '{key}'. {suggest(key, model.model_fields)}")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"Options of {plugin.name}: {explain(error, model.model_fields)}") from None


def from_text(plugin: Plugin, settings: Mapping[str, str]) -> dict[str, object]:
    """pydantic reads numbers and booleans from text. This adds `none`, and JSON lists and tables."""
    values: dict[str, object] = {}
    for key, text in settings.items():
        field = plugin.system.Options.model_fields.get(key)
        kinds = (field.annotation, *get_args(field.annotation)) if field else ()
        values[key] = text
        if text.lower() == "none" and type(None) in kinds:
            values[key] = None
        elif text.startswith(("[", "{")) and kinds[:1] != (str,):
            try:
                values[key] = json.loads(text)
            except ValueError:
                raise UsageError(f"The value of {key} is not valid JSON: {text}") from None
    return values
