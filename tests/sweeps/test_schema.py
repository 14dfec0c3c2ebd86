import json
from dataclasses import fields
from pathlib import Path

import pytest
from commands import SWEEPER, finished
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from nonitem_models.registry import registered
from sweeper.cli import app
from sweeper.schema import spec_schema

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := spec_schema())
    return Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted(ROOT.glob("search_spaces/*.yaml")), ids=lambda p: p.stem)
def test_shipped_specs_fit_the_schema(validator, path):
    validator.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    "wrong",
    [
        {"models": {"sasrec": {"dims": 8}}},
        {"train": {"loss": "mse"}},
        {"grid": {"train.lr": ["fast"]}},
        {"search": {"space": {"models.caser.window": {"from": 1}}}},
        {"dataset": {"kind": "demo", "session": 5}},
    ],
    ids=str,
)
def test_the_schema_marks_mistakes(validator, wrong):
    right = {"dataset": {"kind": "demo"}, "grid": {"model": "sasrec"}, "plugins": "mine.py"}
    assert validator.is_valid(right) and not validator.is_valid(right | wrong)


def test_every_setting_of_every_model_is_offered(validator):
    keys = validator.schema["properties"]
    for name, entry in registered().items():
        own = {field.name for field in fields(entry.settings)}
        assert set(keys["models"]["properties"][name]["properties"]) == own
        assert {f"models.{name}.{key}" for key in own} <= set(keys["grid"]["properties"])
    assert "most passes" in keys["train"]["properties"]["epochs"]["description"]


def test_a_plug_in_joins_the_schema(tmp_path):
    printed = finished([*SWEEPER, "schema", "--plugin", ROOT / "examples/recent_mean.py"], tmp_path)
    assert "models.recent_mean.dim" in json.loads(printed)["properties"]["grid"]["properties"]


def test_init_writes_specs_that_run_and_overwrites_nothing(tmp_path):
    (own := tmp_path / "search_spaces/own_log.yaml").parent.mkdir()
    own.write_text("mine")
    assert "Left as they were: own_log.yaml." in finished([*SWEEPER, "init"], tmp_path)
    assert own.read_text() == "mine"
    dry_run = [*SWEEPER, "run", "search_spaces/random_synds.yaml", "--dry-run"]
    assert "920 trials" in finished(dry_run, tmp_path)


def test_every_help_has_an_example():
    for command in app.registered_commands:
        assert f"Example: sweeper {command.callback.__name__}" in command.callback.__doc__
