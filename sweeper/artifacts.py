"""The files that a trial leaves in the store."""

import platform
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from nonitem_models.batches import Batch
from nonitem_models.log import Ints, Lists, Log
from nonitem_models.metrics import MISS
from nonitem_models.predictor import Predictor
from nonitem_models.training import Epoch
from nonitem_models.vocabulary import training_counts
from sweeper import __version__
from sweeper.jobs import Data

# With `pe`, every distinct search has an embedding of its own; the commonest are kept.
MAX_CONTENT_EMBEDDINGS = 10_000


def ranks(values: Ints) -> bytes:
    cases = np.arange(len(values), dtype=np.int32)
    return _parquet({"case": cases, "rank": pa.array(values, mask=values == MISS)})


def curve_rows(epochs: Sequence[Epoch]) -> list[dict[str, float]]:
    """`seconds` is the time trained so far. An epoch without validation has no `valid`."""
    return [
        {"epoch": epoch.number, "seconds": seconds, "loss": epoch.loss}
        | ({} if epoch.valid is None else {"valid": epoch.valid})
        for epoch, seconds in zip(epochs, accumulate(e.seconds for e in epochs), strict=True)
    ]


def curve(rows: Sequence[dict[str, float]]) -> bytes:
    return _parquet({name: [row.get(name) for row in rows] for name in rows[-1]})


@torch.no_grad()
def embeddings(predictor: Predictor, log: Log, data: Data) -> dict[str, bytes]:
    """The input embeddings of the candidates, and of the pages that the model tells apart."""
    contents, vocabulary = log.contents, predictor.shape.vocabulary
    items = predictor.model.inputs.tokens.weight[: len(predictor.candidates)]
    encoding = predictor.encoding(contents)
    counts = training_counts(log, data.split.train)
    pages = np.flatnonzero((contents.item < 0) & (counts > 0) & (encoding.tokens[:-1] >= 0))
    pages = pages[np.argsort(-counts[pages], kind="stable")]
    read = [contents.fields[f.field].rows[pages] for f in vocabulary.features if not f.of_items]
    firsts = np.unique(np.stack([encoding.tokens[pages], *read]), axis=1, return_index=True)[1]
    pages = pages[np.sort(firsts)[: MAX_CONTENT_EMBEDDINGS if read else None]]

    used = [contents.fields[name] for name in vocabulary.representation.fields]
    tagged = [
        f for f in (*used, *contents.fields.values()) if isinstance(f, Lists) and f.kind == "tags"
    ]
    tags = [list(tagged[0].row(tagged[0].rows[page])) if tagged else [] for page in pages]
    if vocabulary.representation.name == "first_item":
        known = [*predictor.candidates.ids, ""]
        ids = [known[token] for token in encoding.tokens[pages]]
    elif tagged and len(used) == 1 and used[0] is tagged[0]:
        ids = ["|".join(page) for page in tags]
    else:
        ids = [contents.page_ids[page] if page >= 0 else "" for page in contents.page[pages]]
    vectors = items[:0]
    if len(pages):
        tokens, features = encoding(encoding.put(pages)[:, None])
        alone = Batch(
            tokens, features, torch.ones_like(tokens[:, 0]), torch.full_like(tokens, -1), 0
        )
        vectors = predictor.model.inputs(alone)[:, 0]
    return {
        "item_embeddings.parquet": _parquet(
            {"id": predictor.candidates.ids, "embedding": _vectors(items)}
        ),
        "page_embeddings.parquet": _parquet(
            {
                "id": pa.array(ids, pa.string()),
                "tags": pa.array(tags, pa.list_(pa.string())),
                "embedding": _vectors(vectors),
            }
        ),
    }


@cache
def versions(device: str) -> dict[str, str]:
    return {
        "python": platform.python_version(),
        "sweeper": __version__,  # a cluster's workers have its code, but not its package
        **{name: version(name) for name in ("torch", "numpy", "ray")},
        "device": "cpu" if device == "cpu" else torch.cuda.get_device_name(),
    }


def _vectors(rows: Tensor) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.float().cpu().numpy().ravel(), rows.shape[1])


def _parquet(columns: dict[str, Any]) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, use_dictionary=False)
    return bytes(sink.getvalue())
