"""The tags of items, and of the lists of items that pages show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from nonitem_models.log import Contents, Field, Ints, Lists
from sweeper.datasets.settings import derived_names

FREQUENT_TAGS = 3


def for_contents[F: Field](field: F, cells: Ints) -> F:
    """From a field with a row for each distinct cell, that of contents which hold these cells."""
    return replace(field, rows=field.rows[cells])


def with_derived(
    fields: Mapping[str, Field], tags_of: Mapping[str, Sequence[str]]
) -> dict[str, Field]:
    """`fields`, and for each list of items its first item's tags and its most frequent tags."""
    derived: dict[str, Field] = {}
    for name, field in fields.items():
        if not isinstance(field, Lists) or field.kind != "items":
            continue
        tags = [tags_of.get(item, ()) for item in field.names]
        firsts: list[Sequence[str]] = []
        frequents: list[Sequence[str]] = []
        for listed in np.split(field.values, field.offsets[1:-1]):
            firsts.append(tags[listed[0]] if len(listed) else ())
            # Equally frequent tags keep the order in which the list shows them.
            counts = Counter(chain.from_iterable(map(tags.__getitem__, listed.tolist())))
            frequents.append([tag for tag, _ in counts.most_common(FREQUENT_TAGS)])
        for derived_name, cells in zip(derived_names(name), (firsts, frequents), strict=True):
            derived[derived_name] = for_contents(Lists.of("tags", cells), field.rows)
    return {**fields, **derived}


def first_tags(fields: Mapping[str, Field]) -> Lists | None:
    return next((f for f in fields.values() if isinstance(f, Lists) and f.kind == "tags"), None)


def item_tags(contents: Contents, items: Ints) -> list[list[str]]:
    """What the first tags field of items holds for each of `items`."""
    tags = first_tags(contents.item_fields)
    if tags is None:
        return [[] for _ in items]
    present, first_content = np.unique(contents.item, return_index=True)
    rows = tags.rows[first_content[np.searchsorted(present, items)]]
    return [list(tags.row(row)) for row in rows]
