"""What is taken out of a log before it is split. Each step is a function from log to log."""

import numpy as np

from nonitem_models.log import Flags, Ints, Log, latest


def drop_own_page_views(log: Log) -> Log:
    """Drop the views of an item's own page, which would give that item away.

    These are pages with the page id of an item event that has their time, or that stands beside
    them while no other item is ever seen on that page. A reload does not count as distance.
    """
    contents = log.contents
    on_page = (contents.item >= 0) & (contents.page >= 0)
    if not on_page.any():
        return log
    pages, is_item = contents.page[log.events], log.items >= 0
    n_pages = len(contents.page_ids)

    used = on_page & (np.bincount(log.events, minlength=len(contents)) > 0)
    pairs = np.unique(contents.item[used].astype(np.int64) * n_pages + contents.page[used])
    one_item = np.bincount(pairs % n_pages, minlength=n_pages) == 1
    stay = np.cumsum(~follows_same(log, pages), dtype=np.int32)
    own = one_item[pages] & (np.bincount(stay[is_item], minlength=stay[-1] + 1) > 0)[stay]

    # Events of one instant come in any order, so there the item need not be the very next one.
    tied = follows_same(log, log.times)
    crowd = np.flatnonzero(tied | np.roll(tied, -1))
    crowd = crowd[pages[crowd] >= 0]
    place = np.cumsum(~tied)[crowd] * n_pages + pages[crowd]
    own[crowd] |= np.isin(place, place[is_item[crowd]])
    return log.keep(is_item | (pages < 0) | ~own)


def merge_repeats(log: Log) -> Log:
    """Of a run of one item, or of one page that carries the same, keep the first."""
    return log.keep(~follows_same(log, np.where(log.items >= 0, log.items, -1 - log.events)))


def drop_rare(log: Log, min_item_count: int, min_page_count: int) -> Log:
    """Drop items and page ids with fewer events than this, in one pass."""
    is_item = log.items >= 0
    common = np.empty(len(is_item), np.bool_)
    common[is_item] = _counts(log.items[is_item]) >= min_item_count
    common[~is_item] = _counts(log.contents.page[log.events[~is_item]] + 1) >= min_page_count
    return log.keep(common)


def drop_short_sessions(log: Log, min_items: int) -> Log:
    return log.keep(log.per_event(log.per_session(log.items >= 0) >= min_items))


def drop_trailing_pages(log: Log) -> Log:
    """Drop the pages that no item follows in their session."""
    last_item = latest(log.items >= 0)[log.offsets[1:] - 1]
    return log.keep(np.arange(len(log.events)) <= log.per_event(last_item))


def follows_same(log: Log, values: Ints) -> Flags:
    """Whether each event has the value of the event before it in its session."""
    same = np.zeros(len(values), np.bool_)
    same[1:] = values[1:] == values[:-1]
    same[log.offsets[:-1]] = False
    return same


def _counts(values: Ints) -> Ints:
    return np.bincount(values)[values]
