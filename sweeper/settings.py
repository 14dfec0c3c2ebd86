"""What every section of a spec shares: frozen, and no key that nobody reads."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from sweeper.errors import nearest


class UnknownKey(ValueError):
    def __init__(self, key: object, valid: Iterable[str]) -> None:
        super().__init__(f"is not a known key; {nearest(key, valid)}")
        self.key = key


def refuse_unknown(given: Any, valid: Iterable[str]) -> Any:
    """`given`, unless it is a mapping with a key outside `valid`."""
    known = list(valid)
    for key in given if isinstance(given, dict) else ():
        if key not in known:
            raise UnknownKey(key, known)
    return given


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        return refuse_unknown(given, (f.alias or name for name, f in cls.model_fields.items()))


def one_or_more(one: Any) -> BeforeValidator:
    """Lets a single value of the type `one` stand for a list of it."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=list[one] | one,
    )


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).resolve()


SpecPath = Annotated[Path, AfterValidator(_beside_spec)]
"""A path, made absolute. A relative one starts at the validation context's `folder`."""
