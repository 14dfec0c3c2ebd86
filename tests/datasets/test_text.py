"""Fields of type text, with a tiny sentence model of random weights."""

import numpy as np
import pytest
from shop_logs import carried, read

from sweeper.errors import InputError

library = pytest.importorskip("sentence_transformers", reason="the text extra is not installed")
tokenizers = pytest.importorskip("tokenizers")


@pytest.fixture
def model(tmp_path):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "red": 1, "shoes": 2}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    weights = np.array([[1, 1], [6, 0], [0, 8]], np.float32)
    library.SentenceTransformer(modules=[StaticEmbedding(words, weights)]).save(str(tmp_path / "m"))
    return str(tmp_path / "m")


def searches(folder, model):
    rows = ["s,1,,p,red shoes", "s,2,,p,shoes", "s,3,,p,", "s,4,a,,"]
    fields = {"words": {"column": "query", "type": "text"}}
    return read(folder, rows, "session,time,item,page,query", fields=fields, text_model=model)


def test_text_is_embedded_once(model, tmp_path, monkeypatch):
    expected = [[0.6, 0.8], [0, 1], [0, 0]]
    np.testing.assert_allclose(carried(searches(tmp_path, model), "words"), expected, atol=1e-6)
    monkeypatch.delattr(library, "SentenceTransformer")
    np.testing.assert_allclose(carried(searches(tmp_path, model), "words"), expected, atol=1e-6)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"dataset\.text_model"):
        searches(tmp_path, str(tmp_path))
