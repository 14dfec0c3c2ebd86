"""The base of all datasets' settings, and the fields that follow from those declared."""

from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from sweeper.datasets.settings.split import SplitKind
from sweeper.settings import Settings

if TYPE_CHECKING:
    from nonitem_models.log import FieldKind


class Source(Settings):
    """What every kind of dataset has."""

    min_item_count: PositiveInt = 1
    """Items with fewer events are dropped."""
    min_page_count: PositiveInt = 1
    """Page ids with fewer events are dropped."""
    min_session_items: PositiveInt = 1
    """Sessions with fewer item events are dropped."""
    repeats: Literal["merge", "keep"] = "merge"
    """What becomes of an event that repeats the one directly before it."""

    @property
    def has_pages(self) -> bool:
        return True

    @property
    def field_kinds(self) -> dict[str, FieldKind]:
        """What pages carry, in declared order, derived fields last."""
        raise NotImplementedError

    @property
    def item_field_kinds(self) -> dict[str, FieldKind]:
        """What items carry, the catalogue's tags first."""
        raise NotImplementedError

    @property
    def default_split(self) -> SplitKind:
        return "time"


def derived_names(field: str) -> tuple[str, str]:
    """The tag fields that a list of items yields, given a catalogue."""
    return f"{field}.first", f"{field}.frequent"


def with_derived_kinds(kinds: dict[str, FieldKind]) -> dict[str, FieldKind]:
    lists = [name for name, kind in kinds.items() if kind == "items"]
    return kinds | {derived: "tags" for name in lists for derived in derived_names(name)}
