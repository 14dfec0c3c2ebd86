"""A spec's JSON Schema, for editors. `run` checks more: what keys mean together."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter

from nonitem_models.registry import registered
from nonitem_models.representations import READS
from nonitem_models.settings import EvaluationSettings, TrainSettings
from sweeper.grid import PAGES
from sweeper.spec.models import BASELINES
from sweeper.spec.sections import Spec

Schema = dict[str, Any]


def spec_schema() -> Schema:
    """With the settings of every model that is registered by now."""
    schema = Spec.model_json_schema()
    keys, parts = schema["properties"], schema["$defs"]
    models = {name: _section(entry.settings) for name, entry in registered().items()}
    train = _section(TrainSettings)
    sections = {"train": train} | {f"models.{name}": own for name, own in models.items()}
    dotted = {
        f"{section}.{name}": setting
        for section, own in sections.items()
        for name, setting in own["properties"].items()
    }
    axes = {
        "model": _suggested(list(models)),
        "representation": _suggested(list(READS)),
        "noise": {"type": "number", "minimum": 0, "maximum": 1},
        PAGES: parts["MovieLens"]["properties"]["pages"],
        **dotted,
    }
    # Plug-ins add models, so other names are left to `run`.
    keys["models"]["properties"] = models
    keys["train"], keys["evaluation"] = train, _section(EvaluationSettings)
    del parts["TrainSettings"], parts["EvaluationSettings"]
    keys["grid"]["properties"] = {axis: _one_or_more(value) for axis, value in axes.items()}
    keys["baselines"]["anyOf"][0]["items"] = {"enum": list(BASELINES)}
    parts["Search"]["properties"]["space"]["properties"] = {
        name: {"anyOf": [{"$ref": "#/$defs/Range"}, _one_or_more(setting)]}
        for name, setting in dotted.items()
    }
    parts["Override"]["properties"]["set"]["properties"] = dotted
    schema["required"].remove("name")  # the file's stem stands in
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _section(settings: Any) -> Schema:
    # Pydantic takes no config for a bare dataclass, but hands one down to it.
    adapter = TypeAdapter(settings | None, config=ConfigDict(use_attribute_docstrings=True))
    section: Schema = adapter.json_schema()["$defs"][settings.__name__]
    return section | {"additionalProperties": False}


def _suggested(names: list[str]) -> Schema:
    return {"anyOf": [{"enum": names}, {"type": "string"}]}


def _one_or_more(value: Schema) -> Schema:
    told = {"description": value["description"]} if "description" in value else {}
    return {"anyOf": [{"type": "array", "items": value}, value], **told}
