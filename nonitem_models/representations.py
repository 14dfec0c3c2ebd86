"""The ways in which a page can enter a model, and which of its fields each one reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from nonitem_models.log import FieldKind
from nonitem_models.spelling import nearest

READS: dict[str, tuple[FieldKind, ...]] = {
    "items_only": (),
    "upid": (),
    "cpid": ("tags",),
    "pe": ("tags", "vector"),
    "first_item": ("items",),
}


@dataclass(frozen=True)
class Representation:
    name: str
    fields: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, declared: Mapping[str, FieldKind]) -> Self:
        """Read `NAME`, `NAME:FIELD` or `pe:A+B`. Without a field, the first declared that fits.

        Raises ValueError, with the fix, if pages with these `declared` fields cannot serve it.
        """
        name, _, named = text.partition(":")
        if name not in READS:
            raise ValueError(f"{name} is no representation; {nearest(name, READS)}")
        if not READS[name]:
            if named:
                raise ValueError(f"{name} reads no field; write {name} alone")
            return cls(name)
        fitting = [field for field, kind in declared.items() if kind in READS[name]]
        kinds = " or ".join(READS[name])
        if not fitting:
            raise ValueError(f"{name} needs a page field of type {kinds}, and the log has none")
        fields = sorted(set(named.split("+"))) if named else fitting[:1]
        if len(fields) > 1 and name != "pe":
            raise ValueError(f"{name} reads one field; only pe sums several")
        for field in fields:
            if field not in fitting:
                raise ValueError(f"{field} is no field of type {kinds}; {nearest(field, fitting)}")
        return cls(name, tuple(fields))

    def __str__(self) -> str:
        return f"{self.name}:{'+'.join(self.fields)}" if self.fields else self.name
