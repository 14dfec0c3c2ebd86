"""A cell's search space, checked against the types and limits of its settings."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self, get_type_hints

from nonitem_models.settings import TrainSettings
from sweeper.grid import Recipe, plain
from sweeper.records import Dimension
from sweeper.spec.checking import Impossible, SpecError, check
from sweeper.spec.models import entry_of, owner_of, settings_of
from sweeper.spec.sections import Range, Spec

Values = dict[str, Any]

MAX_LISTED = 5000


@dataclass(frozen=True)
class Space:
    dimensions: dict[str, Dimension]
    _spec: Spec
    _recipe: Recipe

    @classmethod
    def of(cls, spec: Spec, recipe: Recipe) -> Self | None:
        """None if no search touches the cell. Raises SpecError if its space cannot be searched."""
        if spec.search is None or recipe.cell.baseline:
            return None
        if shared := set(spec.search.seeds) & set(spec.seeds):
            raise SpecError(
                f"search.seeds has {min(shared)}, as seeds does; a winner must be judged on seeds "
                "that did not choose it, so change one of them"
            )
        dimensions = {}
        for setting, given in spec.search.space.items():
            owner = owner_of(setting, "search.space")
            if setting in spec.grid:
                raise SpecError(f"{setting} is both in grid and in search.space; keep one")
            if owner in (None, recipe.cell.model):
                dimensions[setting] = _dimension(setting, given, owner)
        space = cls(dimensions, spec, recipe)
        if dimensions:
            space._check()
        return space if dimensions else None

    @property
    def defaults(self) -> Values:
        return {setting: plain(self._recipe.settings[setting]) for setting in self.dimensions}

    def holds(self, values: Values) -> bool:
        return all(
            values[setting] in d.choices if d.choices else d.low <= values[setting] <= d.high
            for setting, d in self.dimensions.items()
        )

    def settings(self, values: Values) -> Values:
        """A point's `values` as its settings' types have them. Raises Impossible."""
        typed = settings_of(self._spec, self._recipe.cell.model, self._recipe.settings | values)
        return {setting: typed[setting] for setting in values}

    def possible(self, values: Values) -> bool:
        try:
            self.settings(values)
        except Impossible:
            return False
        return True

    def shuffled(self, seed: int) -> Iterator[Values]:
        """Every point of a small space in random order; of a larger one, many random points."""
        draw = random.Random(seed)
        listed = [_listed(dimension) for dimension in self.dimensions.values()]
        if all(listed) and math.prod(map(len, listed)) <= MAX_LISTED:
            points = list(product(*listed))
            draw.shuffle(points)
            yield from (dict(zip(self.dimensions, point, strict=True)) for point in points)
            return
        for _ in range(MAX_LISTED):
            yield {
                setting: draw.choice(values) if values else draw.uniform(d.low, d.high)
                for (setting, d), values in zip(self.dimensions.items(), listed, strict=True)
            }

    def _check(self) -> None:
        inside = next(filter(self.possible, self.shuffled(0)), None)
        # A range of real numbers whose end is refused is a mistake, not a few impossible points.
        ends = [
            inside | {setting: end}
            for setting, d in self.dimensions.items()
            if inside and not _listed(d)
            for end in (d.low, d.high)
        ]
        for point in ends if inside else [next(self.shuffled(0))]:
            try:
                self.settings(point)
            except Impossible as error:
                problem = "has a range that goes too far" if inside else "has no possible point"
                raise SpecError(f"search.space {problem}: {error}") from None


def _dimension(setting: str, given: Range | list[Any], owner: str | None) -> Dimension:
    section = TrainSettings if owner is None else entry_of(owner, "search.space").settings
    kind, key = get_type_hints(section)[setting.rpartition(".")[2]], f"search.space.{setting}"
    if isinstance(given, list):
        choices = [plain(check(kind, choice, key)) for choice in given]
        return Dimension(choices=[c for i, c in enumerate(choices) if c not in choices[:i]])
    low, high = (check(kind, end, key) for end in (given.low, given.high))
    if type(low) not in (int, float):
        raise SpecError(f"{key} is a range, but the setting is no number; list its choices")
    return Dimension(low=low, high=high, log=given.log, whole=kind in (int, int | None))


def _listed(dimension: Dimension) -> Sequence[Any]:
    """All its values; none if it is a range of real numbers."""
    if dimension.whole:
        return range(int(dimension.low), int(dimension.high) + 1)
    return dimension.choices or ()
