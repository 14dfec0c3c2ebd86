"""From a spec file and `--set` to a `Spec`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sweeper.errors import InputError
from sweeper.spec.checking import SpecError, check
from sweeper.spec.sections import Spec

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 100_000, 20


def read_spec(path: Path, changes: Sequence[str] = ()) -> Spec:
    """`changes` are `KEY=VALUE`, with a dotted key and a value in YAML."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no spec; name the YAML file")
        given = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"the spec {path} cannot be read: {error.strerror}") from None
    if not isinstance(given, dict):
        raise InputError(f"{path} is no spec; it needs at least the keys dataset and grid")
    for change in changes:
        _apply(given, change)
    try:
        spec: Spec = check(Spec, {"name": path.stem, **given}, folder=path.parent)
    except SpecError as error:
        raise InputError(f"{path}: {error}") from None
    return spec


def _parse(text: bytes | str, source: str) -> Any:
    try:
        return _plain(YAML(typ="safe", pure=True).load(text), [MAX_VALUES], 0)
    except MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        problem = str(error.problem).partition(" with value")[0]
        raise InputError(f"{source}, line {line}: {problem}") from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
    except RecursionError:
        raise InputError(
            f"{source} is nested over {MAX_DEPTH} deep or holds over {MAX_VALUES} values"
        ) from None


def _plain(value: Any, allowance: list[int], depth: int) -> Any:
    """A copy without aliases, so that changing one place changes no other."""
    allowance[0] -= 1
    if allowance[0] < 0 or depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {str(key): _plain(item, allowance, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, allowance, depth + 1) for item in value]
    return value


def _apply(given: dict[str, Any], change: str) -> None:
    key, equals, text = change.partition("=")
    if not (key and equals):
        raise InputError(f"--set {change} is not KEY=VALUE, such as --set train.epochs=5")
    try:
        value = _parse(text, f"--set {key}")
    except InputError as error:
        raise InputError(f"{error}; the value is YAML, so put text in quotes: '\"...\"'") from None
    if key.endswith(".path") and text and Path(text).exists():
        value = str(Path(text).resolve())  # as the shell completed it, not beside the spec
    # The keys of a grid and of a search space hold dots of their own.
    depth = 1 if key.startswith("grid.") else 2 if key.startswith("search.space.") else -1
    *sections, last = key.split(".", depth)
    for section in sections:
        if given.get(section) is None:
            given[section] = {}
        given = given[section]
        if not isinstance(given, dict):
            raise InputError(f"--set {key}: {section} is a value, and has no keys")
    if value is None:
        given.pop(last, None)
    else:
        given[last] = value
