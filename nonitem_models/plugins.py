"""Users' own model files."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from nonitem_models import models
from nonitem_models.registry import registered

PREFIX = "nonitem_plugin_"


def load(path: Path) -> None:
    """Run the Python file at `path`, so that the models in it register themselves."""
    registered()  # ours first, so that a clash of names is the plug-in's error
    spec = importlib.util.spec_from_file_location(PREFIX + path.stem, path)
    if spec is None:
        raise ValueError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # From the source itself: cached bytecode misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))


def source_files(name: str) -> list[Path]:
    """The files that define the model `name`: its own, and the model files it builds on."""
    return [Path(module.__file__ or "") for module in _modules(name)]


def plugin_file(name: str) -> Path | None:
    """The user's file that registered the model `name`; None for the library's own."""
    own = _modules(name)[0]
    return Path(own.__file__ or "") if own.__name__.startswith(PREFIX) else None


def _modules(name: str) -> list[ModuleType]:
    found = [sys.modules[registered()[name].module]]
    for module in found:
        for value in vars(module).values():
            is_module = isinstance(value, ModuleType)
            home = str(getattr(value, "__name__" if is_module else "__module__", ""))
            if home.startswith(f"{models.__name__}.") and sys.modules[home] not in found:
                found.append(sys.modules[home])
    return found
