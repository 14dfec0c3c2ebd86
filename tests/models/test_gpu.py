"""The GPU's path. All that needs no GPU runs on the `meta` device, whose tensors hold no values."""

from dataclasses import fields, replace
from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nonitem_models import conformance
from nonitem_models.batches import NO_TARGET, Cut, Windows
from nonitem_models.conformance import TRAIN, WITH_CONTENT, planted_log
from nonitem_models.graphs import widened
from nonitem_models.losses import loss_for
from nonitem_models.predictor import Predictor
from nonitem_models.registry import registered
from nonitem_models.settings import EvaluationSettings
from nonitem_models.splits import by_last
from nonitem_models.training import Training

LOG = planted_log()
SPLIT = by_last(LOG)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")
every_model = pytest.mark.parametrize("name", registered())
every_loss = pytest.mark.parametrize("loss", ["ce", "sampled", "bce"])


def untrained(name, device, settings, own=None):
    torch.manual_seed(0)
    return Predictor.untrained(name, WITH_CONTENT, LOG, SPLIT.train, settings, own, device)


def step(predictor, settings, widen):
    """A batch's loss, predictions and gradients."""
    encoding, model = predictor.encoding(LOG.contents), predictor.model
    windows = Windows.for_training(encoding, LOG, SPLIT.train, model.shape.n_outputs, settings)
    *_, (_, cut) = windows.cuts(70)
    batch = windows.batch(widened(cut, settings.max_length) if widen else cut)
    predictions = model.predictions(batch)
    targets = windows.follows[windows.follows != NO_TARGET]
    loss = loss_for(model, settings, targets)(batch, predictions)
    return loss, predictions, torch.autograd.grad(loss, list(model.parameters()))


@given(st.integers(1, 300), st.integers(1, 10_000), st.data())
def test_widening_only_adds_a_little_and_stays_within_the_batch(rows, max_length, data):
    time = data.draw(st.integers(1, max_length))
    cut = Cut(torch.empty(rows, 2), time, data.draw(st.integers(rows, rows * time)))
    wide = widened(cut, max_length)
    assert time <= wide.time <= min(max_length, 1.25 * time + 7)
    assert cut.n_targets <= wide.n_targets <= min(rows * wide.time, 1.125 * cut.n_targets + 7)


@pytest.mark.parametrize(
    ("name", "loss"),
    [*((name, "ce") for name in registered()), ("sasrec", "sampled"), ("sasrec", "bce")],
)
def test_a_step_reads_no_value_on_the_host(name, loss):
    settings = replace(TRAIN, loss=loss, max_length=20)
    predictor = untrained(name, "meta", settings)
    gradients = step(predictor, settings, widen=True)[2]
    assert [g.shape for g in gradients] == [p.shape for p in predictor.model.parameters()]


@needs_gpu
@every_model
def test_every_model_conforms_on_a_gpu(name):
    failed = {check: why for check, why in conformance.check(name, device="cuda").items() if why}
    assert not failed


@needs_gpu
@every_model
def test_a_widened_batch_on_a_gpu_has_the_loss_and_gradients_of_the_cpus(name):
    settings, own = replace(TRAIN, max_length=20), registered()[name].settings()
    certain = {"dropout": 0, "mask_share": 1 - 1e-9, "last_only_share": 0}
    own = replace(own, **{f.name: certain[f.name] for f in fields(own) if f.name in certain})
    loss, exact, gradients = step(untrained(name, "cpu", settings, own), settings, widen=False)
    gpu_loss, filled, on_gpu = step(untrained(name, "cuda", settings, own), settings, widen=True)
    assert len(filled.targets) > len(exact.targets)
    assert gpu_loss.item() == pytest.approx(loss.item(), rel=0.005)
    ours, theirs = (torch.cat([g.cpu().flatten() for g in side]) for side in (on_gpu, gradients))
    assert (ours - theirs).norm() < 0.03 * theirs.norm()


@needs_gpu
@every_model
@every_loss
def test_replayed_steps_give_the_numbers_of_plain_ones(name, loss, monkeypatch):
    """A resumed training runs plainly the steps that the whole one replays."""
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    settings = replace(TRAIN, epochs=5, loss=loss, negatives=8)

    def training():
        predictor = untrained(name, "cuda", settings)
        return Training(predictor, LOG, SPLIT.train, SPLIT.valid, settings, EvaluationSettings(), 0)

    torch.use_deterministic_algorithms(True)
    try:
        whole, first = list(training()), training()
        list(islice(first, 3))
        state, second = first.state_dict(), training()
        second.load_state_dict(state)
        list(second)
    finally:
        torch.use_deterministic_algorithms(False)
    assert [(e.loss, e.valid) for e in second.epochs] == [(e.loss, e.valid) for e in whole]
    assert whole[-1].loss < whole[0].loss
