from dataclasses import replace

import numpy as np
import pytest
import torch
from logs import log_of

from nonitem_models.batches import Batch, Encoding
from nonitem_models.log import Vectors
from nonitem_models.model import Inputs
from nonitem_models.representations import Representation
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Vocabulary

KINDS = {"list": "items", "query": "vector", "tags": "tags"}


@pytest.mark.parametrize(
    ("text", "resolved"),
    [("cpid", "cpid:tags"), ("pe", "pe:query"), ("pe:tags+query", "pe:query+tags")],
)
def test_without_a_field_the_first_that_fits_is_used(text, resolved):
    assert str(Representation.parse(text, KINDS)) == resolved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cpdi", "did you mean cpid"),
        ("cpid:query", "query is no field of type tags"),
        ("upid:tags", "reads no field"),
        ("cpid:tags+query", "only pe sums"),
    ],
)
def test_impossible_representations_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Representation.parse(text, KINDS)


def test_pe_is_a_shared_token_plus_linear_maps_of_what_training_saw():
    log = log_of("/p:x,y a", "/q:new,y a")  # contents: /p, /q, a
    query = Vectors(np.arange(3), np.array([[3, 4], [10, 0], [0, 0]], np.float32))
    contents = replace(log.contents, fields={**log.contents.fields, "query": query})
    log = replace(log, contents=contents)
    first = Spans(np.array([0]), np.array([2]))
    vocabulary = Vocabulary.fit(log, first, Representation("pe", ("query", "tags")))
    inputs = Inputs(vocabulary, dim=4)
    tokens, features = Encoding(vocabulary, contents, torch.device("cpu"))(
        torch.tensor([[0, 1, 2]])
    )
    embedded = inputs(Batch(tokens, features, torch.tensor([3]), tokens, 0))[0]

    item, page = inputs.tokens.weight[:2]
    first_axis, second_axis = inputs.features[0].weight.T
    _, x, y = inputs.features[1].weight
    # Training's one vector has length 5, so all are divided by 5.
    expected = [
        page + 0.6 * first_axis + 0.8 * second_axis + x + y,
        page + 2 * first_axis + y,
        item,
    ]
    torch.testing.assert_close(embedded, torch.stack(expected))
