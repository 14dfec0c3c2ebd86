"""Every model passes the suite, and each check catches the fault that it is there for."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
from torch import nn

from nonitem_models import conformance
from nonitem_models.model import SequenceModel
from nonitem_models.models.bert4rec import BERT4Rec, BERTSettings
from nonitem_models.registry import register, registered

EXAMPLE = Path(__file__).parents[2] / "examples" / "recent_mean.py"

PUBLISHED = {
    "bert4rec": {"recency": 0, "init_std": 0.02, "norm_first": False, "tied": False},
    "caser": {"norms": False},
    "core": {"dropout": 0.2, "item_dropout": 0.2, "norm_first": False},
    "gru4rec": {"norms": False},
    "kebert4rec": {"variant": "single"},
    "lightsans": {"norm_first": False},
    "narm": {"norms": False, "average": False},
    "nextitnet": {"norms": False, "dropout": 0},
    "sasrec": {"norm_first": False},
}


def failures(name, settings=None):
    return {check: why for check, why in conformance.check(name, settings).items() if why}


@pytest.mark.parametrize("name", registered())
def test_model_conforms(name):
    assert failures(name) == {}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_form_conforms_apart_from_how_fast_it_learns(name, monkeypatch):
    quick = [c for c in conformance.COMMON_CHECKS if c is not conformance.learns_a_planted_rule]
    monkeypatch.setattr(conformance, "COMMON_CHECKS", quick)
    assert failures(name, registered()[name].settings(**PUBLISHED[name])) == {}


@dataclass(frozen=True)
class NoSettings:
    pass


class Sound(SequenceModel):
    def __init__(self, settings, shape):
        super().__init__(shape, 16)
        self.out = nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16))

    def forward(self, batch):
        return self.out(self.mix(self.inputs(batch), batch))

    def mix(self, x, batch):
        return x


class Peeks(Sound):
    def mix(self, x, batch):
        return x + 0.01 * x.roll(-1, 1)


class PeeksThroughAClosedGate(Sound):
    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.gate = nn.Parameter(torch.zeros(16))

    def mix(self, x, batch):
        return x + self.gate * x.roll(-1, 1)


class PeeksInTraining(Sound):
    def mix(self, x, batch):
        return x - x.mean((0, 1)) if self.training else x


class ReadsTheTargets(Sound):
    def mix(self, x, batch):
        return x + self.inputs.tokens(batch.targets.clamp_min(0))


class CountsFromTheEnd(Sound):
    def mix(self, x, batch):
        return x + 0.01 * (batch.lengths[:, None] - torch.arange(x.shape[1]))[..., None]


class ReadsTheLastColumn(Sound):
    def last_states(self, batch):
        return self(batch)[:, -1]


class MixesWindows(Sound):
    def mix(self, x, batch):
        return x + 0.1 * x[:, 1:2].mean(0) if x.shape[1] > 1 else x


class IgnoresContent(Sound):
    def mix(self, x, batch):
        return self.inputs.tokens(batch.tokens)


class ForgetsTheLatest(Sound):
    def mix(self, x, batch):
        return nn.functional.pad(x, (0, 0, 1, 0))[:, :-1]


class KeepsStateAside(Sound):
    def __init__(self, settings, shape):
        super().__init__(settings, shape)
        self.scale = torch.rand(16)

    def mix(self, x, batch):
        return x * self.scale


class GivesNaN(Sound):
    def mix(self, x, batch):
        return x * torch.nan


class ShowsMaskedContent(BERT4Rec):
    def _hide(self, batch, chosen):
        masked, hidden = super()._hide(batch, chosen)
        shown = tuple(nn.functional.pad(values, (0, 0, 0, 1)) for values in batch.features)
        return replace(masked, features=shown), hidden


def test_the_model_that_the_faults_are_put_into_conforms():
    register("sound", settings=NoSettings)(Sound)
    assert failures("sound") == {}


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (Peeks, conformance.later_events_change_no_state),
        (PeeksThroughAClosedGate, conformance.later_events_change_no_state),
        (PeeksInTraining, conformance.later_events_change_no_state),
        (GivesNaN, conformance.later_events_change_no_state),
        (ReadsTheTargets, conformance.targets_never_reach_their_states),
        (ShowsMaskedContent, conformance.targets_never_reach_their_states),
        (CountsFromTheEnd, conformance.positions_equal_their_prefixes),
        (ReadsTheLastColumn, conformance.padding_and_batch_mates_change_nothing),
        (MixesWindows, conformance.padding_and_batch_mates_change_nothing),
        (IgnoresContent, conformance.content_changes_the_scores),
        (ForgetsTheLatest, conformance.learns_a_planted_rule),
        (KeepsStateAside, conformance.scores_the_same_after_loading),
    ],
)
def test_check_catches_its_fault(model, check):
    causal = model is not ShowsMaskedContent
    register("faulty", settings=NoSettings if causal else BERTSettings, causal=causal)(model)
    with pytest.raises(conformance.Nonconforming):
        check(conformance.Subject("faulty"))


def test_command_checks_a_plugin_with_the_library_alone():
    code = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys(['sweeper', 'pytest', 'pandas', 'mlflow', 'ray']))\n"
        "runpy.run_module('nonitem_models.conformance', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, EXAMPLE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("recent_mean: ") == done.stdout.count(": ok") == 7


def test_command_fails_for_a_plugin_that_peeks(tmp_path, capsys):
    plugin = tmp_path / "peeking.py"
    plugin.write_text(EXAMPLE.read_text().replace("x.cumsum(1)", "x.sum(1, keepdim=True)"))
    assert conformance.main([str(plugin)]) == 1
    assert "later events change no state: FAILED: entry 1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("given", "told"), [("sasreq", "did you mean sasrec"), ("empty.py", "registers no model")]
)
def test_command_refuses_what_is_no_model(given, told, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("empty.py").touch()
    with pytest.raises(SystemExit, match="2"):
        conformance.main([given])
    assert told in capsys.readouterr().err
