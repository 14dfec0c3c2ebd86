"""The fast forms, values and gradients, against loops that follow the definitions."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from nonitem_models.batches import NO_TARGET
from nonitem_models.conformance import Subject
from nonitem_models.models import narm
from nonitem_models.models.lightsans import InterestAttention, LightSANsSettings
from nonitem_models.registry import registered


def model_and_batch(name, **settings):
    subject = Subject(name, registered()[name].settings(dim=8, **settings))
    predictor = subject.shaken()
    batch = subject.batch(predictor)
    features = tuple(f.double() if f.is_floating_point() else f for f in batch.features)
    return predictor.model.double(), replace(batch, features=features)


def assert_same_function(module, fast, slow):
    torch.testing.assert_close(fast, slow)
    weights, direction = list(module.parameters()), torch.randn_like(fast)
    gradients = (torch.autograd.grad(states, weights, direction) for states in (fast, slow))
    torch.testing.assert_close(*gradients)


def each_step(state, time):
    return torch.stack([state(t) for t in range(time)], dim=1)


@pytest.mark.parametrize("chunk", [1, 2**13, 2**20])
@pytest.mark.parametrize("average", [False, True])
def test_narm_sums_its_states_by_additive_attention(average, chunk, monkeypatch):
    monkeypatch.setattr(narm, "CPU_CHUNK", chunk)
    model, batch = model_and_batch("narm", hidden=6, average=average)
    g = model.recurrence(model.inputs(batch))

    def state(t):
        terms = [
            model.v(torch.sigmoid(model.key(g[:, j]) + model.query(g[:, t]))) * g[:, j]
            for j in range(t + 1)
        ]
        local = sum(terms) / (len(terms) if average else 1)
        return model.norm(model.out(torch.cat([local, g[:, t]], 1)))

    slow = each_step(state, g.shape[1])[batch.targets != NO_TARGET]
    assert_same_function(model, model.predictions(batch).states, slow)


@pytest.mark.parametrize("window", [1, 5])
def test_caser_convolves_a_sliding_window(window):
    model, batch = model_and_batch("caser", window=window)
    x = functional.pad(model.norm(model.inputs(batch)), (0, 0, window - 1, 0))

    def state(t):
        image = x[:, None, t : t + window]
        filters = model.vertical.weight[:, None, :, None]
        parts = [functional.conv2d(image, filters, model.vertical.bias).flatten(1)]
        for height, linear in enumerate(model.horizontal, 1):
            maps = functional.conv2d(image, linear.weight.view(-1, 1, height, 8), linear.bias)
            parts.append(maps.relu().amax((2, 3)))
        return model.head(torch.cat(parts, 1))

    assert_same_function(model, model(batch), each_step(state, batch.tokens.shape[1]))


def test_nextitnet_stacks_dilated_causal_convolutions():
    model, batch = model_and_batch("nextitnet", dilations=(1, 4))

    def convolve(layer, x, dilation):
        padded = functional.pad(x.mT, (2 * dilation, 0))
        kernel = layer.weight.flip(0).permute(2, 1, 0)
        return layer.norm(
            functional.conv1d(padded, kernel, layer.bias, dilation=dilation).mT
        ).relu()

    x = model.norm(model.inputs(batch))
    for first, second, dilation in zip(model.firsts, model.seconds, (1, 4), strict=True):
        x = x + convolve(second, convolve(first, x, dilation), 2 * dilation)
    assert_same_function(model, model(batch), model.last_norm(model.out(x)))


def test_core_scores_the_cosine_of_a_prefix_mean():
    model, batch = model_and_batch("core")
    u = model.inputs(batch)
    logits = model.weigh(model.transformer(u))
    means = each_step(lambda t: (logits[:, : t + 1].softmax(1) * u[:, : t + 1]).sum(1), u.shape[1])
    slow = torch.cosine_similarity(means[:, :, None], model.inputs.tokens.weight[:5], dim=3) / 0.07
    assert_same_function(model, model(batch) @ model.outputs(slice(5))[0].T, slow)


def test_lightsans_attends_to_each_prefixs_interests_and_by_position():
    torch.manual_seed(0)
    layer = InterestAttention(LightSANsSettings(dim=8, heads=2, interests=3)).double().eval()
    x, positions = torch.randn(2, 6, 8).double(), torch.randn(6, 8).double()
    q, k, v = layer.qkv(x).chunk(3, 2)
    position_q, position_k = layer.position_qk(positions).chunk(2, 1)

    def state(t):
        keys, values = (
            (part[:, : t + 1] @ pool).softmax(1).mT @ part[:, : t + 1]  # (batch, interests, dim)
            for part, pool in zip((k, v), layer.pools, strict=True)
        )
        heads = []
        for head in (slice(0, 4), slice(4, 8)):
            shares = ((q[:, t, None, head] * keys[:, :, head]).sum(2) / 4**0.5).softmax(1)
            nearness = (position_k[: t + 1, head] @ position_q[t, head] / (2**0.5 * 4)).softmax(0)
            by_interest = (shares[..., None] * values[:, :, head]).sum(1)
            heads.append(by_interest + nearness @ v[:, : t + 1, head])
        return torch.cat(heads, 1)

    assert_same_function(layer, layer(x, positions), each_step(state, 6))


def test_lightsans_stays_finite_when_its_pooling_logits_are_huge():
    torch.manual_seed(0)
    layer = InterestAttention(LightSANsSettings())
    states = layer(100 * torch.randn(4, 200, 64), torch.randn(200, 64))
    states.sum().backward()
    assert all(part.isfinite().all() for part in (states, *(w.grad for w in layer.parameters())))


@pytest.mark.parametrize("share", [0, 0.25])
def test_bert4rec_hides_items_only_and_always_the_one_after_the_window(share):
    model, batch = model_and_batch("bert4rec", mask_share=share, last_only_share=0)
    lasts = batch.targets[torch.arange(len(batch.lengths)), batch.lengths - 1]
    extra = 0
    for _ in range(50):
        _, targets, windows = model.predictions(batch)
        assert [targets[windows == row][-1] for row in range(len(lasts))] == lasts.tolist()
        assert ((targets >= 0) & (targets < len(model.shape.vocabulary.candidates))).all()
        extra += len(targets) - len(lasts)
    assert extra / 50 / (batch.n_targets - len(lasts)) == pytest.approx(share, abs=0.03)


def test_bert4rec_looks_both_ways():
    model, batch = model_and_batch("bert4rec")
    tokens = batch.tokens.clone()
    tokens[-1, 2] = (tokens[-1, 2] + 1) % 5
    assert not torch.allclose(model(batch)[-1, 1], model(replace(batch, tokens=tokens))[-1, 1])


@pytest.mark.parametrize("tied", [True, False])
def test_only_tied_bert4rec_scores_with_its_input_embeddings(tied):
    model, _ = model_and_batch("bert4rec", tied=tied)
    assert torch.equal(model.outputs(slice(5))[0], model.inputs.tokens.weight[:5]) == tied


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("bert4rec", {"mask_share": 1}),
        ("caser", {"window": 0}),
        ("core", {"temperature": 0}),
        ("kebert4rec", {"variant": "both"}),
        ("lightsans", {"interests": 0}),
        ("narm", {"hidden": 0}),
        ("nextitnet", {"dilations": ()}),
    ],
)
def test_impossible_setting_is_refused_by_name(name, setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} is .*; set it to"):
        registered()[name].settings(**setting)
