"""From a spec's grid to its cells, controls and baselines. Needs no data."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from nonitem_models.representations import READS, Representation
from sweeper.datasets.settings import Dataset
from sweeper.errors import nearest
from sweeper.records import Cell
from sweeper.spec.checking import SpecError, check
from sweeper.spec.models import BASELINES, entry_of, load_plugins, owner_of, settings_of
from sweeper.spec.sections import Spec

MAIN_AXES = ("model", "representation", "noise")
PAGES = "dataset.pages"
MAX_TRIALS = 100_000
ITEMS_ONLY = Representation("items_only")


@dataclass(frozen=True)
class Recipe:
    """A cell, with all that its trials need."""

    cell: Cell
    dataset: Dataset
    representation: Representation
    settings: dict[str, Any]  # `train.*`, `models.MODEL.*` and `evaluation.*`, by dotted key
    seeds: list[int | None]


def other_axes(spec: Spec) -> list[str]:
    return [axis for axis in spec.grid if axis not in MAIN_AXES]


def recipes(spec: Spec) -> list[Recipe]:
    """Baselines, then the grid's cells, each control before its cells. No two are equal.

    Raises SpecError for all that is impossible.
    """
    if math.prod(map(len, spec.grid.values())) * len(spec.seeds) > MAX_TRIALS:
        raise SpecError(f"grid and seeds make over {MAX_TRIALS:,} trials; split the sweep")
    load_plugins(spec.plugins)
    _check_axes(spec)
    distinct: dict[str, Recipe] = {}
    for recipe in [*_baselines(spec), *_models(spec)]:
        cell = recipe.cell.model_copy(update={"representation": str(recipe.representation)})
        distinct.setdefault(cell.name, recipe)
    if not distinct:
        raise SpecError("grid and baselines are both empty, so there is nothing to run")
    for override in spec.overrides:
        if not any(_matches(override.cell, recipe.cell) for recipe in distinct.values()):
            raise SpecError(f"overrides names the cell {override.cell}, which the grid lacks")
    return list(distinct.values())


def without_noise(spec: Spec, recipe: Recipe) -> Recipe:
    """The start of a model's noise curve, whether or not the grid has it."""
    return _recipe(spec, recipe.cell.without_noise, recipe.dataset, recipe.representation)


def _check_axes(spec: Spec) -> None:
    for axis in other_axes(spec):
        if axis.startswith(("train.", "models.")):
            owner_of(axis, "grid")
        elif axis.startswith(("dataset.", "split.", "evaluation.")) and axis != PAGES:
            raise SpecError(
                f"grid.{axis} would change the cases or how they are judged, so cells could not be "
                "compared; run one sweep for each value"
            )
        elif axis in ("seed", "seeds"):
            raise SpecError(f"grid.{axis} is no axis; list seeds at the top of the spec")
        elif axis != PAGES:
            valid = [*MAIN_AXES, PAGES, "train.KEY", "models.MODEL.KEY"]
            raise SpecError(f"grid.{axis} is not a known axis; {nearest(axis, valid)}")
    if spec.grid and "model" not in spec.grid:
        raise SpecError(
            "grid.model is missing; name a model, or write grid: {} for baselines alone"
        )
    for model in spec.grid.get("model", []):
        entry = entry_of(model, "grid.model")
        if entry.item_fields and not spec.dataset.item_field_kinds:
            raise SpecError(f"{model} reads the items' attributes; declare dataset.item_fields")
    for model in spec.models:
        # A section may be whole only together with its axes.
        first = {axis: values[0] for axis, values in spec.grid.items()}
        settings_of(spec, model, first)
    for override in spec.overrides:
        for setting in override.set:
            owner_of(setting, "overrides.set")


def _datasets(spec: Spec) -> dict[str | None, Dataset]:
    """By the value of `dataset.pages`. None has the one for cells that read no pages."""
    if PAGES not in spec.grid:
        return {None: spec.dataset}
    if not hasattr(spec.dataset, "pages"):
        raise SpecError(f"grid.{PAGES} needs a dataset whose pages are made, as movielens's are")
    given = spec.dataset.model_dump()
    variants = [
        check(Dataset, given | {"pages": pages}, "grid.dataset") for pages in spec.grid[PAGES]
    ]
    plain = spec.dataset if spec.dataset in variants else variants[0]
    return {None: plain} | {variant.pages: variant for variant in variants}


def _noise_levels(spec: Spec) -> list[float]:
    level = Annotated[float, Field(ge=0, le=1)]
    levels: list[float] = check(list[level], spec.grid.get("noise", [0]), "grid.noise")
    if not spec.dataset.has_pages and (any(levels) or spec.evaluation.test_noise):
        raise SpecError("noise shuffles pages, and the log has none; declare them, or drop noise")
    return sorted(levels)


def _representation(spec: Spec, text: object) -> Representation:
    if text != "items_only" and not spec.dataset.has_pages:
        raise SpecError(
            f"grid.representation has {text}, but the log has no pages; declare them in dataset, "
            "or use items_only"
        )
    try:
        return Representation.parse(str(text), spec.dataset.field_kinds)
    except ValueError as error:
        raise SpecError(f"grid.representation has {text}: {error}") from None


def _first_fitting(spec: Spec, *names: str) -> Representation | None:
    """The first of these representations that the log's pages can serve."""
    kinds = set(spec.dataset.field_kinds.values())
    fitting = [name for name in names if not READS[name] or kinds & set(READS[name])]
    return _representation(spec, fitting[0]) if fitting and spec.dataset.has_pages else None


def _evaluation(spec: Spec, test_noise: bool) -> dict[str, Any]:
    settings = asdict(spec.evaluation) | ({} if test_noise else {"test_noise": ()})
    return {f"evaluation.{name}": value for name, value in settings.items()}


def _baselines(spec: Spec) -> Iterator[Recipe]:
    reads: dict[str, Representation | None] = dict.fromkeys(BASELINES, ITEMS_ONLY)
    reads["page_popularity"] = _first_fitting(spec, "cpid", "upid")
    reads["listed"] = _first_fitting(spec, "first_item")
    # With the history's items masked, `recent` is `popularity`.
    apply = [n for n in reads if reads[n] and not (n == "recent" and spec.evaluation.mask_seen)]
    datasets, settings = _datasets(spec), _evaluation(spec, test_noise=False)
    for name in apply if spec.baselines is None else spec.baselines:
        if name not in reads:
            raise SpecError(f"baselines names {name}, which is none; {nearest(name, reads)}")
        if (representation := reads[name]) is None:
            needs = "a page field of type items" if name == "listed" else "pages"
            raise SpecError(f"baselines names {name}, which needs {needs}; the log has none")
        if representation == ITEMS_ONLY:
            cell = Cell(model=name, representation="items_only", noise=0, baseline=True)
            yield Recipe(cell, datasets[None], representation, settings, [None])
            continue
        for pages, noise in product(spec.grid.get(PAGES, [None]), _noise_levels(spec)):
            axes = {PAGES: pages} if pages else {}
            cell = Cell(model=name, representation="pages", noise=noise, axes=axes, baseline=True)
            seeds: list[int | None] = [*spec.seeds] if noise else [None]
            yield Recipe(cell, datasets[pages], representation, settings, seeds)


def _models(spec: Spec) -> Iterator[Recipe]:
    datasets, levels = _datasets(spec), _noise_levels(spec)
    default = _first_fitting(spec, "cpid", "pe", "upid") or ITEMS_ONLY
    texts = spec.grid.get("representation", [default.name])
    for model in spec.grid.get("model", []):
        own = [a for a in other_axes(spec) if a == PAGES or owner_of(a, "grid") in (None, model)]
        for values, text in product(product(*(spec.grid[axis] for axis in own)), texts):
            representation = _representation(spec, text)
            # As the settings' types have them, so that 1 and 1.0 are one cell.
            axes = dict(zip(own, values, strict=True))
            typed = settings_of(spec, model, axes)
            axes = {axis: plain(typed.get(axis, value)) for axis, value in axes.items()}
            control = Cell(model=model, representation="pe", noise=0, axes=axes).control
            assert control is not None
            yield _recipe(spec, control, datasets[None], ITEMS_ONLY)
            for noise in levels if representation != ITEMS_ONLY else ():
                cell = Cell(model=model, representation=text, noise=noise, axes=axes)
                yield _recipe(spec, cell, datasets[axes.get(PAGES)], representation)


def _recipe(spec: Spec, cell: Cell, dataset: Dataset, representation: Representation) -> Recipe:
    changes = dict(cell.axes)
    for override in spec.overrides:
        if _matches(override.cell, cell):
            if clash := override.set.keys() & cell.axes.keys():
                raise SpecError(f"overrides sets {min(clash)}, which is an axis of the grid")
            changes |= override.set
    settings = settings_of(spec, cell.model, changes)
    settings |= _evaluation(spec, test_noise=cell.control is not None and not cell.noise)
    return Recipe(cell, dataset, representation, settings, [*spec.seeds])


def _matches(wanted: dict[str, Any], cell: Cell) -> bool:
    has = {"model": cell.model, "representation": cell.representation, **cell.axes}
    return not cell.baseline and all(has.get(axis) == value for axis, value in wanted.items())


def plain(value: Any) -> Any:
    """A setting as JSON and YAML give it back."""
    return list(value) if isinstance(value, tuple) else value
