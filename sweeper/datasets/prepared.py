"""Prepared data, its digest, and its form in the cache."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from nonitem_models.log import Contents, Field, Floats, Ints, Lists, Log, Vectors
from nonitem_models.splits import Spans, Split
from sweeper.datasets.cache import Arrays
from sweeper.records import DataSummary

_LOG_ARRAYS = ("events", "times", "offsets", "users")
_PARTS = ("train", "valid", "test")
_FIELD_GROUPS = ("fields", "item_fields")


@dataclass(frozen=True)
class Prepared:
    log: Log
    split: Split
    digest: str  # of the log and the split, whichever files they came from
    summary: DataSummary
    session_ids: pa.Array  # text, one for each session of `log`


def digest_of(log: Log, split: Split) -> str:
    """Times and users are left out: they reach a result only through the order and the split."""
    contents = log.contents
    arrays: list[Ints | Floats] = [log.events, log.offsets, split.parts]
    arrays += [contents.item, contents.page]
    names: list[object] = [contents.item_ids, contents.page_ids]
    for fields in (contents.fields, contents.item_fields):
        names.append([(name, field.kind) for name, field in fields.items()])
        for field in fields.values():
            arrays += [field.rows, field.values]
            if isinstance(field, Lists):
                arrays.append(field.offsets)
                names.append(field.names)
    digest = xxhash.xxh3_128(json.dumps([names, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()


def to_arrays(prepared: Prepared) -> Arrays:
    """For the cache. What is no array travels as JSON."""
    log, split, contents = prepared.log, prepared.split, prepared.log.contents
    ids = pa.concat_arrays([prepared.session_ids])  # so that its buffers begin with its first id
    arrays = {name: getattr(log, name) for name in _LOG_ARRAYS}
    arrays |= {"item": contents.item, "page": contents.page, "parts": split.parts}
    arrays |= {f"session_ids.{i}": np.frombuffer(ids.buffers()[i], np.uint8) for i in (1, 2)}
    for part in _PARTS:
        arrays[part] = np.stack([getattr(split, part).starts, getattr(split, part).stops])
    rest: dict[str, Any] = {
        "digest": prepared.digest,
        "summary": prepared.summary.model_dump(),
        "ticks_per_second": log.ticks_per_second,
        "ids": [contents.item_ids, contents.page_ids],
    }
    for group in _FIELD_GROUPS:
        rest[group] = {}
        for name, field in getattr(contents, group).items():
            members = vars(field).items()
            arrays |= {f"{group}/{name}/{k}": v for k, v in members if isinstance(v, np.ndarray)}
            rest[group][name] = {k: v for k, v in members if not isinstance(v, np.ndarray)}
    return {**arrays, "rest": np.frombuffer(json.dumps(rest).encode(), np.uint8)}


def from_arrays(arrays: Arrays) -> Prepared:
    rest = json.loads(arrays["rest"].tobytes())

    def field(prefix: str, members: dict[str, Any]) -> Field:
        members |= {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        return Vectors(**members) if members["kind"] == "vector" else Lists(**members)

    fields, item_fields = (
        {name: field(f"{group}/{name}/", members) for name, members in rest[group].items()}
        for group in _FIELD_GROUPS
    )
    item_ids, page_ids = rest["ids"]
    contents = Contents(arrays["item"], arrays["page"], item_ids, page_ids, fields, item_fields)
    events, times, offsets, users = (arrays[name] for name in _LOG_ARRAYS)
    log = Log(contents, events, times, offsets, users, rest["ticks_per_second"])
    split = Split(arrays["parts"], *(Spans(*arrays[part]) for part in _PARTS))
    buffers = [None, *(pa.py_buffer(arrays[f"session_ids.{i}"]) for i in (1, 2))]
    ids = pa.Array.from_buffers(pa.large_string(), log.n_sessions, buffers)
    return Prepared(log, split, rest["digest"], DataSummary(**rest["summary"]), ids)
