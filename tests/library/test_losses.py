import numpy as np
import pytest
import torch
from logs import log_of
from torch.nn import functional

from nonitem_models import losses
from nonitem_models.batches import NO_TARGET, Batch
from nonitem_models.model import Predictions
from nonitem_models.predictor import Predictor
from nonitem_models.representations import Representation
from nonitem_models.settings import TrainSettings
from nonitem_models.splits import Spans


@pytest.mark.parametrize("with_bias", [False, True])
def test_the_chunked_softmax_has_the_value_and_gradients_of_torchs(with_bias):
    torch.manual_seed(0)
    states, weight, bias = (torch.randn(s, requires_grad=True) for s in ((300, 8), (3000, 8), 3000))
    assert len(states) > 2 * max(losses.CPU_CHUNK // len(weight), losses.MIN_CHUNK_ROWS)
    inputs = (states, weight, bias) if with_bias else (states, weight)
    targets = torch.randint(3000, (300,)).index_fill(0, torch.arange(280, 300), NO_TARGET)
    ours = 3 * losses.ChunkedSoftmax.apply(states, targets, weight, bias if with_bias else None)
    theirs = 3 * functional.cross_entropy(
        functional.linear(*inputs), targets, ignore_index=NO_TARGET, reduction="sum"
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs), torch.autograd.grad(theirs, inputs), atol=1e-4, rtol=1e-5
    )


def test_a_large_catalogues_softmax_is_within_a_hundredth_of_float32s():
    """It is bfloat16 on some CPUs."""
    torch.manual_seed(0)
    log = log_of(" ".join(map(str, range(2 * losses.MANY_OUTPUTS))))
    train = Spans(log.offsets[:-1], log.offsets[1:])
    items = Representation("items_only")
    model = Predictor.untrained("bert4rec", items, log, train, TrainSettings()).model
    states, targets = (5 * torch.randn(1000, 64)).requires_grad_(), torch.randint(50, (1000,))
    ours = losses.cross_entropy(model, Predictions(states, targets, targets))
    logits = functional.linear(states, *model.outputs(slice(model.shape.n_outputs)))
    theirs = functional.cross_entropy(logits, targets, reduction="sum")
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-3)
    inputs = states, model.inputs.tokens.weight, model.bias
    for own, exact in zip(*(torch.autograd.grad(x, inputs) for x in (ours, theirs)), strict=True):
        assert (own - exact).norm() < 0.01 * exact.norm()


@pytest.fixture
def model():
    torch.manual_seed(0)
    log = log_of("a b c d")
    train = Spans(log.offsets[:-1], log.offsets[1:])
    return Predictor.untrained(
        "sasrec", Representation("items_only"), log, train, TrainSettings()
    ).model


def test_the_sampled_softmax_nears_the_full_one_however_skewed_its_draws(model):
    states, targets = 10 * torch.randn(6, 64), torch.tensor([0, 1, 2, 3, 0, 1])
    full = functional.cross_entropy(states @ model.inputs.tokens.weight[:4].T, targets) * 6
    sampled = losses.SampledSoftmax(model, 50_000, np.array([0] * 400 + [1] * 20 + [2]))
    estimate = sampled(None, Predictions(states, targets, targets))
    assert estimate.item() == pytest.approx(full.item(), rel=0.02)


def test_the_binary_loss_takes_its_negative_from_outside_the_window(model, monkeypatch):
    monkeypatch.setattr(losses, "BCE_DRAWS", 200)
    batch = Batch(torch.tensor([[0, 1]]), (), torch.tensor([2]), torch.tensor([[1, 2]]), 2)
    states, weight = 10 * torch.randn(2, 64), model.inputs.tokens.weight
    predictions = Predictions(states, torch.tensor([1, 2]), torch.tensor([0, 0]))
    positive, negative = (states * weight[1:3]).sum(1), states @ weight[3]
    expected = -(positive.sigmoid().log() + (1 - negative.sigmoid()).log()).sum()
    torch.testing.assert_close(losses.binary_cross_entropy(model, batch, predictions), expected)
