"""What every reader hands on: a log as its files have it, before any filter."""

from dataclasses import dataclass, field

import pyarrow as pa

from nonitem_models.log import Log


@dataclass(frozen=True)
class Reading:
    log: Log
    session_ids: pa.Array  # text, one for each session of `log`
    description: str
    dropped: dict[str, int] = field(default_factory=dict)  # rows that are no event, by reason
    # The ids of the sessions that had only such rows.
    empty_sessions: pa.Array = field(default_factory=lambda: pa.array([], pa.large_string()))
    cuts: tuple[int, int] | None = None  # between pre-split files, in the log's times
    warnings: list[str] = field(default_factory=list)
