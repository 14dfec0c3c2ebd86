"""A sweep's best model as a folder that `Recommender.load` opens and MLflow serves."""

import json
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec
from mlflow.types.schema import Schema as Columns
from pydantic import TypeAdapter

from nonitem_models import saving
from nonitem_models.histories import Schema
from nonitem_models.recommender import Recommender
from sweeper import keys, nonitem_pyfunc
from sweeper.datasets.settings import Dataset
from sweeper.errors import InputError, nearest
from sweeper.records import DATASET, Cell, Plan, Run
from sweeper.store import Store

MANIFEST = "export.json"
REQUIREMENTS = ("mlflow", "numpy", "safetensors", "scipy", "torch")


@dataclass(frozen=True)
class Exported:
    cell: Cell
    run: Run
    select: str
    notes: list[str]  # whole sentences


def export(store: Store, folder: Path, words: Sequence[str] = ()) -> Exported:
    """Write the best seed of the best noise-0 cell that `words` describe, both by validation."""
    _refuse_taken(folder)
    plan, runs = store.plan(), store.runs()
    cells = _described(plan, words)
    trials = [trial for trial in plan.trials if trial.cell.name in cells]
    finished: dict[str, list[Run]] = {}
    for trial in trials:
        if (stored := runs.get(trial.key)) and stored.error is None:
            finished.setdefault(trial.cell.name, []).append(stored)
    if not finished:
        raise InputError(f"no trial of {', '.join(cells)} has finished; run {plan.name} first")

    def score(run: Run) -> float:
        return run.metrics[f"valid/{plan.select}"]

    cell = cells[max(finished, key=lambda name: fmean(map(score, finished[name])))]
    run = max(finished[cell.name], key=score)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as aside:
            made = Path(aside, "export")
            changed = _write(store, plan, cell, run, made)
            _replace(folder, made)
    except OSError as error:
        raise InputError(f"cannot export to {folder}: {error}") from error
    notes = []
    if left := len(trials) - sum(map(len, finished.values())):
        notes.append(f"{left} of the {len(trials)} trials to choose from have not finished.")
    if changed:
        notes.append("The code has changed since this model was trained, so its scores may differ.")
    return Exported(cell, run, plan.select, notes)


def _described(plan: Plan, words: Sequence[str]) -> dict[str, Cell]:
    """The cells with saved models that have all of `words` in their name."""
    cells = {t.cell.name: t.cell for t in plan.trials if not t.cell.baseline and not t.cell.noise}
    if not cells:
        raise InputError(f"{plan.name} has no model at noise 0; add one to its grid, and run it")
    text = " ".join(words)
    if text in cells:
        return {text: cells[text]}
    found = {
        name: cell
        for name, cell in cells.items()
        if set(text.split()) - {"noise=0"}
        <= {*name.split(), f"model={cell.model}", f"representation={cell.representation}"}
    }
    if not found:
        raise InputError(f"--cell {text} fits no model at noise 0; {nearest(text, cells)}")
    return found


def _write(store: Store, plan: Plan, cell: Cell, run: Run, folder: Path) -> bool:
    """Returns whether the code that goes into `folder` differs from that of the trial."""
    try:
        predictor = saving.from_folder(store.download(run, "model", folder.parent))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"this version cannot open the stored {cell.name} ({str(error).splitlines()[0]}); "
            f"run {plan.name} again, or export with the version that trained it"
        ) from error
    dataset = dict(plan.spec["dataset"])
    if "dataset.pages" in cell.axes:
        dataset["pages"] = cell.axes["dataset.pages"]
    settings: Any = TypeAdapter(Dataset).validate_python(dataset)
    item_tags = {}
    tagged = [name for name, kind in settings.item_field_kinds.items() if kind == "tags"]
    if tagged and any(feature.of_items for feature in predictor.shape.vocabulary.features):
        items = store.data_table(run.origin.data, "items")
        item_tags[tagged[0]] = dict(zip(items["id"], map(list, items["tags"]), strict=True))
    merges = settings.repeats == "merge"
    schema = Schema(settings.field_kinds, settings.item_field_kinds, merges, item_tags)
    mask_seen = plan.spec["evaluation"]["mask_seen"]

    _write_pyfunc(folder, mask_seen)
    Recommender(predictor, schema, mask_seen).save(folder)
    (folder / DATASET).write_text(json.dumps(dataset, indent=2))
    manifest = {
        "sweep": plan.name,
        "cell": cell.name,
        "seed": run.seed,
        "run_id": run.run_id,
        "metrics": run.metrics,
        "files": sorted([*_files(folder), MANIFEST]),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))
    code = keys.training_code(), keys.model_code(cell.model, baseline=False)
    return code != (run.origin.training_code, run.origin.model_code)


def _write_pyfunc(folder: Path, mask_seen: bool) -> None:
    loader = Path(nonitem_pyfunc.__file__)
    params = ParamSchema([ParamSpec("k", "long", 10), ParamSpec("mask_seen", "boolean", mask_seen)])
    versions = {name: version(name).partition("+")[0] for name in REQUIREMENTS}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            folder,
            loader_module=loader.stem,
            # The library travels along, since no package index has it.
            code_paths=[str(keys.LIBRARY), str(loader)],
            pip_requirements=[f"{name}=={number}" for name, number in versions.items()],
            signature=ModelSignature(
                Columns([ColSpec(AnyType(), nonitem_pyfunc.COLUMN)]), params=params
            ),
        )


def _files(folder: Path) -> set[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {path.as_posix() for path in paths if "__pycache__" not in path.parts}


def _refuse_taken(folder: Path) -> None:
    """Only an empty folder is written to, or one that holds an earlier export and no more."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give --to a new folder")
    try:
        own = set(json.loads((folder / MANIFEST).read_bytes())["files"])
    except OSError, ValueError, KeyError, TypeError:
        own = set()
    tops = {name.partition("/")[0] for name in own}
    if others := {path.name for path in folder.glob("*")} - tops or _files(folder) - own:
        raise InputError(
            f"{folder} holds {min(others)}, which is no part of an export; give --to a new folder"
        )


def _replace(folder: Path, made: Path) -> None:
    """The manifest goes last and comes first, so that a write cut short can be repeated."""
    for old in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    for new in sorted(made.iterdir(), key=lambda path: path.name != MANIFEST):
        shutil.move(new, folder)
