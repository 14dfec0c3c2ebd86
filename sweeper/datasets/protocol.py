"""From a log as it was read to one that is filtered and split."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import partial

import numpy as np

from nonitem_models import filters, splits
from nonitem_models.log import Log
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Source, SplitKind, SplitSettings
from sweeper.errors import InputError

Steps = dict[str, Callable[[Log], Log]]  # by what each drops


def tidying(dataset: Source) -> Steps:
    """The steps that are as right for a session in progress as for training."""
    steps: Steps = {"an item's own page view": filters.drop_own_page_views}
    if dataset.repeats == "merge":
        steps["repeats the event before it"] = filters.merge_repeats
    return steps


def filtering(dataset: Source) -> Steps:
    rare = partial(filters.drop_rare, min_item_count=1, min_page_count=1)
    steps = tidying(dataset)
    if (count := dataset.min_item_count) > 1:
        steps[f"rare item (min_item_count: {count})"] = partial(rare, min_item_count=count)
    if (count := dataset.min_page_count) > 1:
        steps[f"rare page (min_page_count: {count})"] = partial(rare, min_page_count=count)
    count = dataset.min_session_items
    short = f"short session (min_session_items: {count})" if count > 1 else "session without items"
    steps[short] = partial(filters.drop_short_sessions, min_items=count)
    steps["page after the session's last item"] = filters.drop_trailing_pages
    return steps


def apply(steps: Steps, reading: Reading) -> Reading:
    """`reading` after `steps`, with what they dropped added to its counts."""
    # While the steps run, `users` numbers the sessions, which tells which of them are left.
    log = replace(reading.log, users=np.arange(reading.log.n_sessions))
    dropped = dict(reading.dropped)
    for reason, step in steps.items():
        before, had_items = len(log.events), (log.items >= 0).any()
        log = step(log)
        if had_items and not (log.items >= 0).any():
            raise InputError(f"no item is left in the log: the last were dropped as: {reason}")
        if len(log.events) < before:
            dropped[reason] = before - len(log.events)
    return replace(
        reading,
        log=replace(log, users=reading.log.users[log.users]),
        session_ids=reading.session_ids.take(log.users),
        dropped=dropped,
    )


def splitter(
    reading: Reading, kind: SplitKind, settings: SplitSettings
) -> Callable[[Log], splits.Split]:
    """The split, with its cuts fixed on `reading`, so that pages added later move no case."""
    if kind == "users":
        return partial(
            splits.by_users, valid=settings.valid, test=settings.test, seed=settings.seed
        )
    if kind == "last":
        return splits.by_last
    if kind == "files":
        if reading.cuts is None:
            raise InputError("split.kind is files, which needs pre-split RecBole files")
        first, second = map(float, reading.cuts)
    elif settings.cuts:
        first, second = (_in_ticks(cut, reading.log) for cut in settings.cuts)
        if first >= second:
            raise InputError("split.cuts: the first cut must precede the second")
    else:
        first, second = splits.cuts_by_share(reading.log.times, settings.valid, settings.test)
    return partial(splits.by_time, first_cut=first, second_cut=second)


def require_cases(log: Log, split: splits.Split, kind: SplitKind, dropped: dict[str, int]) -> None:
    parts = {"training item": split.train, "validation case": split.valid, "test case": split.test}
    lacking = [name for name, part in parts.items() if not len(part)]
    if not lacking:
        return
    need = {
        "users": "each part needs a user with two events or more; raise split.valid and split.test",
        "time": "each window needs an item with an event before it; change the shares or cuts",
        "last": "it needs sessions of three items or more",
        "files": "each file needs an item with an event before it",
    }[kind]
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
    raise InputError(
        f"the {kind} split leaves no {' and no '.join(lacking)} among {len(log.events):,} events "
        f"in {log.n_sessions:,} sessions: {need}"
        + (f". Dropped before it: {reasons}" * bool(reasons))
    )


def _in_ticks(cut: float | str, log: Log) -> float:
    if not isinstance(cut, str):
        return cut
    if log.ticks_per_second is None:
        raise InputError(
            f"split.cuts: {cut} is a date, but the log's times are numbers of no known unit; "
            "give the cuts as such numbers, or set dataset.time_format to seconds or milliseconds"
        )
    instant = datetime.fromisoformat(cut)
    since_1970 = instant.replace(tzinfo=instant.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    microseconds = since_1970 // timedelta(microseconds=1)
    return math.ceil(Fraction(microseconds * log.ticks_per_second, 10**6))
