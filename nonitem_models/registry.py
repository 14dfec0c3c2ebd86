"""Models by name. The files in `models/` register themselves, and so do users' own."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any

from nonitem_models import models
from nonitem_models.model import SequenceModel


@dataclass(frozen=True)
class Entry:
    model: Any  # a SequenceModel's class, called with `(settings, shape)`
    settings: Any  # a frozen dataclass in which every field has a default
    causal: bool
    item_fields: bool
    graphs: bool

    @property
    def module(self) -> str:
        return str(self.model.__module__)


_ENTRIES: dict[str, Entry] = {}


def register[Model: type[SequenceModel]](
    name: str,
    *,
    settings: type,
    causal: bool = True,
    item_fields: bool = False,
    graphs: bool = False,
) -> Callable[[Model], Model]:
    """Make a model known as `name`.

    A model that is not `causal` looks both ways, so it brings its own `predictions` and
    `last_states`. With `item_fields`, its inputs also hold the items' attributes. With
    `graphs`, a GPU replays its training steps: see `graphs.py` for what that asks of it.
    """

    def enter(model: Model) -> Model:
        if not (issubclass(model, SequenceModel) and is_dataclass(settings)):
            raise TypeError(f"{name} must be a SequenceModel, and its settings a dataclass")
        taken = _ENTRIES.get(name)
        if taken and taken.module != model.__module__:
            raise ValueError(f"a model named {name} exists already; choose another name")
        _ENTRIES[name] = Entry(model, settings, causal, item_fields, graphs)
        return model

    return enter


def registered() -> dict[str, Entry]:
    """Every model by name."""
    for module in pkgutil.iter_modules(models.__path__):
        importlib.import_module(f"{models.__name__}.{module.name}")
    return dict(sorted(_ENTRIES.items()))
