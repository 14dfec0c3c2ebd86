"""Text as vectors, from a sentence-transformers model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nonitem_models.log import Floats
from sweeper.datasets import cache
from sweeper.datasets.files import digest_of_files, expand
from sweeper.errors import InputError


def model_files(model: str) -> list[Path]:
    """The files of a model in a folder. One on the hub is known by its name alone."""
    return expand(Path(model), "dataset.text_model") if Path(model).is_dir() else []


def embed(texts: Sequence[str], model: str) -> Floats:
    """A unit vector for each text. The model is loaded only for texts that the cache lacks."""
    if not texts:
        return np.zeros((0, 0), np.float32)
    path = cache.entry("text", digest_of_files(model_files(model)) or model, texts)
    if (arrays := cache.load(path)) is None:
        arrays = {"vectors": _encode(texts, model)}
        cache.save(path, arrays)
    return arrays["vectors"]


def _encode(texts: Sequence[str], model: str) -> Floats:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            "a field of type text needs the text extra: pip install 'sentence-transformers>=3'"
        ) from error
    try:
        encoder = SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise InputError(
            f"dataset.text_model: {model} is neither a model's folder nor could it be downloaded: "
            f"{str(error).splitlines()[0]}"
        ) from error
    return np.asarray(encoder.encode(list(texts), normalize_embeddings=True), np.float32)
