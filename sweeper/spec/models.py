"""The models that a spec names, and their settings. Imports torch only once a model is named."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from nonitem_models.settings import TrainSettings
from sweeper.errors import nearest
from sweeper.spec.checking import SpecError, check_section
from sweeper.spec.sections import Spec

BASELINES = ("popularity", "markov", "page_popularity", "recent", "listed")


def load_plugins(paths: Sequence[Path]) -> None:
    stems = [path.stem for path in paths]
    for path in paths:
        from nonitem_models import plugins

        if not path.is_file():
            raise SpecError(f"plugins names {path}, which does not exist")
        if stems.count(path.stem) > 1:
            raise SpecError(f"plugins has two files named {path.name}; rename one")
        try:
            plugins.load(path)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = "".join([f", line {f.lineno}" for f in frames if f.filename == str(path)][-1:])
            raise SpecError(f"the plug-in {path}{line}: {type(error).__name__}: {error}") from None


def entry_of(model: object, key: str) -> Any:
    """The registry's entry for the `model` that the spec names under `key`."""
    from nonitem_models.registry import registered

    if model in BASELINES:
        raise SpecError(f"{key} names {model}, which is a baseline; list it under baselines")
    if not isinstance(model, str) or model not in registered():
        raise SpecError(f"{key} names {model}, which is no model; {nearest(model, registered())}")
    return registered()[model]


def owner_of(setting: str, key: str) -> str | None:
    """The model that a dotted `setting` belongs to; None for `train.*`, which is every model's."""
    match setting.split("."):
        case ["train", name]:
            model, section = None, TrainSettings
        case ["models", model, name]:
            section = entry_of(model, f"{key}.{setting}").settings
        case _:
            raise SpecError(f"{key}.{setting} is neither train.KEY nor models.MODEL.KEY")
    if name not in (names := [field.name for field in fields(section)]):
        raise SpecError(f"{key}.{setting} is not a known key; {nearest(name, names)}")
    return model


def settings_of(spec: Spec, model: str, changes: Mapping[str, Any] = {}) -> dict[str, Any]:
    """All that `model` trains with, by dotted key: the spec's settings, with `changes` on top."""
    sections = {
        "train": (TrainSettings, asdict(spec.train)),
        f"models.{model}": (entry_of(model, "models").settings, spec.models.get(model, {})),
    }
    settings: dict[str, Any] = {}
    for key, (section, given) in sections.items():
        checked = check_section(section, given | within(changes, key), key)
        settings |= {f"{key}.{name}": value for name, value in asdict(checked).items()}
    return settings


def within(settings: Mapping[str, Any], section: str) -> dict[str, Any]:
    """The dotted `settings` of one section, by their last names."""
    prefix = f"{section}."
    return {k.removeprefix(prefix): v for k, v in settings.items() if k.startswith(prefix)}
