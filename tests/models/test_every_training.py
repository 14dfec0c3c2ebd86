import math
from dataclasses import replace

import pytest

from nonitem_models.conformance import TRAIN, WITH_CONTENT, planted_log
from nonitem_models.predictor import Predictor
from nonitem_models.ranking import Ranker
from nonitem_models.registry import registered
from nonitem_models.settings import EvaluationSettings
from nonitem_models.splits import by_last
from nonitem_models.training import Training


@pytest.mark.parametrize("name", registered())
@pytest.mark.parametrize(
    "changes",
    [
        {"loss": "bce", "targets": "all"},
        {"loss": "sampled", "negatives": 8, "targets": "last"},
        {"max_length": 1},
    ],
    ids=str,
)
def test_model_takes_every_loss_and_every_kind_of_target(name, changes):
    log = planted_log()
    split, settings = by_last(log), replace(TRAIN, epochs=1, batch_size=256, **changes)
    predictor = Predictor.untrained(name, WITH_CONTENT, log, split.train, settings)
    before = predictor.model.inputs.tokens.weight.clone()
    (epoch,) = Training(predictor, log, split.train, split.valid, settings, EvaluationSettings(), 0)
    assert math.isfinite(epoch.loss)
    assert not predictor.model.inputs.tokens.weight.equal(before)
    assert (Ranker(predictor, log, split.test).rank().ranks >= 1).all()
