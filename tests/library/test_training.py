import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from logs import log_of

from nonitem_models.layers import Dropout, TransformerSettings
from nonitem_models.metrics import per_case
from nonitem_models.predictor import Predictor
from nonitem_models.ranking import NotFinite, Ranker
from nonitem_models.representations import Representation
from nonitem_models.settings import EvaluationSettings, TrainSettings
from nonitem_models.splits import by_last
from nonitem_models.training import Training

ITEMS = np.random.default_rng(0).integers(0, 20, (60, 5))
LOG = log_of(*(" ".join(f"/{item} {item}" for item in session) for session in ITEMS))
SPLIT = by_last(LOG)


def untrained(representation="upid", dropout=0, **given):
    torch.manual_seed(0)
    settings = TrainSettings(**{"epochs": 25, "patience": 25, "batch_size": 20, "lr": 0.02} | given)
    shape = TransformerSettings(dim=16, inner=16, layers=1, dropout=dropout)
    model = Predictor.untrained(
        "sasrec", Representation(representation), LOG, SPLIT.train, settings, shape
    )
    return model, Training(model, LOG, SPLIT.train, SPLIT.valid, settings, EvaluationSettings(), 0)


def trained(representation="upid", **given):
    model, training = untrained(representation, **given)
    return model, list(training)


def score(model, cases):
    return per_case("ndcg_at_10", Ranker(model, LOG, cases).rank().ranks).mean()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "bce"},
        {"loss": "sampled", "negatives": 8},
        {"targets": "all", "average_epochs": 0, "optimizer": "adam", "weight_decay": 1e-3},
    ],
    ids=str,
)
def test_a_page_that_names_the_next_item_is_learnt(settings):
    assert score(trained(**settings)[0], SPLIT.test) > 0.9


def test_without_pages_nothing_is_learnt_and_the_best_epoch_is_kept():
    model, epochs = trained("items_only", epochs=100, patience=3)
    scores = [epoch.valid for epoch in epochs]
    assert len(scores) == np.argmax(scores) + 1 + 3
    assert score(model, SPLIT.valid) == max(scores) > scores[-1]
    assert score(model, SPLIT.test) < 0.35  # chance is 0.23


@pytest.mark.parametrize(("targets", "count"), [("items", 180), ("all", 360), ("last", 60)])
def test_targets_are_counted(targets, count):
    assert trained(epochs=1, targets=targets)[1][0].targets == count


def test_validation_keeps_its_interval_and_ends_the_run():
    epochs = trained(epochs=5, validate_every=2)[1]
    assert [epoch.number for epoch in epochs if epoch.valid is not None] == [2, 4, 5]


@pytest.mark.parametrize(
    "change", [{"weight_decay": 0.5}, {"betas": (0.5, 0.9)}, {"average_epochs": 0}], ids=str
)
def test_each_optimizer_setting_reaches_the_weights(change):
    plain, changed = (trained(epochs=4, validate_every=4, **c)[0].model for c in ({}, change))
    assert not torch.equal(plain.inputs.tokens.weight, changed.inputs.tokens.weight)


@pytest.mark.parametrize("stop", [1, 4, 6])
def test_a_training_goes_on_from_its_state_with_the_same_numbers(stop):
    settings = {"dropout": 0.3, "epochs": 6, "loss": "sampled", "negatives": 8}
    whole, epochs = trained("items_only", **settings)
    first = untrained("items_only", **settings)[1]
    list(islice(first, stop))
    state = first.state_dict()
    resumed, second = untrained("items_only", **settings)
    second.load_state_dict(state)
    assert [(e.loss, e.valid) for e in second] == [(e.loss, e.valid) for e in epochs[stop:]]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_divergence_is_an_error():
    with pytest.raises(NotFinite):
        trained(lr=1e30)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.2)(torch.ones(100_003))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.2, abs=0.006)
    assert dropped.mean().item() == pytest.approx(1, abs=0.006)


def test_the_library_imports_none_of_the_sweep_stack():
    program = """
import importlib, pkgutil, sys, nonitem_models
for module in pkgutil.walk_packages(nonitem_models.__path__, "nonitem_models."):
    importlib.import_module(module.name)
print(*{name.partition(".")[0] for name in sys.modules})
"""
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "torch" in imported
    assert not imported & {"sweeper", "ray", "mlflow", "optuna", "pydantic", "pandas", "pyarrow"}
