"""The `split` section."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from sweeper.settings import Settings

SplitKind = Literal["users", "time", "last", "files"]
Share = Annotated[float, Field(gt=0, lt=1)]


def _as_iso(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def _is_instant(value: Any) -> Any:
    if isinstance(value, str):
        try:
            datetime.fromisoformat(value)
        except ValueError:
            raise ValueError("must be a number or an ISO 8601 time, such as 2024-03-01") from None
    return value


Instant = Annotated[int | float | str, BeforeValidator(_is_instant), BeforeValidator(_as_iso)]


class SplitSettings(Settings):
    kind: SplitKind | None = None
    """By default `users` for MovieLens, `files` for pre-split RecBole files, else `time`."""
    valid: Share = 0.1
    test: Share = 0.1
    seed: NonNegativeInt = 0
    """Deals the users of a `users` split."""
    cuts: tuple[Instant, Instant] | None = None
    """Where validation and test begin in a `time` split, instead of the shares."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.valid + self.test >= 1:
            raise ValueError("leaves nothing to train on; make valid + test less than 1")
        if self.cuts and self.kind not in (None, "time"):
            raise ValueError(f"has cuts, which kind {self.kind} does not use; set kind: time")
        return self
