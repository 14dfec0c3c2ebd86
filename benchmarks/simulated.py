"""Simulated sessions of MovieLens's shapes, with a page before every item. Needs only NumPy."""

import numpy as np

from nonitem_models.log import Contents, Lists, Log, offsets_of

SHORTEST, TAGS = 20, 19


def simulated_log(sessions, items, item_events):
    """Every item occurs, and few are popular. Nothing can be learnt but a page's genres."""
    random = np.random.default_rng(0)
    shares = random.gamma(0.75, size=sessions)
    spare = item_events - SHORTEST * sessions
    lengths = SHORTEST + random.multinomial(spare, shares / shares.sum())
    own, none, ids = np.arange(items), np.full(items, -1), [str(item) for item in range(items)]
    popularity = 1 / (own + 50)
    drawn = random.choice(items, item_events - items, p=popularity / popularity.sum())
    viewed = random.permutation(np.r_[own, drawn]).astype(np.int32)
    events = np.stack([items + viewed, viewed], axis=1).ravel()
    genres = [random.choice(TAGS, min(random.geometric(0.55), 6)).astype(str) for _ in own]
    tags = {"genres": Lists.of("tags", genres * 2)}
    contents = Contents(np.r_[own, none], np.r_[none, own], ids, ids, tags, tags)
    offsets = offsets_of(2 * lengths)
    return Log(contents, events, np.arange(len(events)), offsets, np.arange(sessions))
