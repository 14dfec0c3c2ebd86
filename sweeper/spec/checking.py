"""Checking values against their types, with errors that name the key and the fix."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from nonitem_models.settings import SettingError
from sweeper.errors import InputError, nearest
from sweeper.settings import UnknownKey
from sweeper.spec.sections import strict_keys


class SpecError(InputError):
    """The spec is wrong. Whoever knows the file's name puts it in front."""


class Impossible(SpecError):
    """Values of the right types that their section refuses."""


def check(kind: Any, given: Any, key: str = "", folder: Path = Path()) -> Any:
    """`given`, which the spec holds under `key`, as the type `kind`."""
    return _check(TypeAdapter(kind), given, key, folder)


def check_section(section: type, given: dict[str, Any], key: str) -> Any:
    """Likewise for a dataclass of settings."""
    return _check(_adapter(section), given, key, Path())


@cache
def _adapter(section: type) -> TypeAdapter[Any]:
    # Pydantic takes no config for a bare dataclass, but hands one down to it.
    return TypeAdapter(strict_keys(section) | None, config=ConfigDict(allow_inf_nan=False))


def _check(adapter: TypeAdapter[Any], given: Any, key: str, folder: Path) -> Any:
    try:
        return adapter.validate_python(given, context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([*([key] if key else []), *_keys(given, first)])
        kind = Impossible if first["type"] == "value_error" else SpecError
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            raise SpecError(f"{where}.{cause.key} {cause}".lstrip(".")) from None
        if isinstance(cause, SettingError):
            raise kind(f"{where}.{cause}") from None
        raise kind(f"{where} {cause or _complaint(first)}") from None


def _keys(given: Any, error: ErrorDetails) -> Sequence[str]:
    """The keys that lead to the error, without pydantic's names for the members of a union."""
    keys = []
    for step in error["loc"]:
        if isinstance(given, dict) and step in given:
            keys.append(str(step))
            given = given[step]
        elif isinstance(given, list) and isinstance(step, int) and step < len(given):
            given = given[step]
    last = error["loc"][-1:] if error["type"] == "missing" else ()
    return [*keys, *(step for step in last if isinstance(step, str))]


def _complaint(error: ErrorDetails) -> str:
    given, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "missing":
            return "is missing" if isinstance(given, dict) else f"is {given!r}; a value is missing"
        case "union_tag_not_found":
            return "needs a kind, such as kind: events"
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            return f"has the kind {context['tag']}; {nearest(context['tag'], kinds)}"
        case "model_type" | "dataclass_type" | "dict_type" | "model_attributes_type":
            return f"is {given!r}; it should hold keys with values"
        case "too_short":
            return "is empty; give it at least one value"
        case "string_pattern_mismatch" if error["loc"] == ("name",):
            return f"is {given!r}; it names a folder, so use no slash and no leading dot"
    return f"is {given!r}; {error['msg'].replace('Input should', 'it should')}"
