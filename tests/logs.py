"""Small logs for tests, written by hand or drawn by Hypothesis."""

import numpy as np
from hypothesis import strategies as st

from nonitem_models.log import Contents, Lists, Log, offsets_of


def log_of(*sessions, times=None, users=None):
    """A session is words: `a` is an item, `/p` a page, `/p:x,y:a,b` one with tags and a list."""
    sessions = [session.split() for session in sessions]
    words = sorted({word for session in sessions for word in session})
    parts = [[*word.split(":"), "", ""] for word in words]
    items = sorted({part[0] for part in parts if part[0][0] != "/"})
    pages = sorted({part[0] for part in parts if part[0][0] == "/"})
    contents = Contents(
        item=np.array([items.index(p[0]) if p[0] in items else -1 for p in parts]),
        page=np.array([pages.index(p[0]) if p[0] in pages else -1 for p in parts]),
        item_ids=items,
        page_ids=pages,
        fields={
            "tags": Lists.of("tags", [filter(None, p[1].split(",")) for p in parts]),
            "list": Lists.of("items", [filter(None, p[2].split(",")) for p in parts]),
        },
    )
    events = np.array([words.index(word) for session in sessions for word in session])
    return Log(
        contents,
        events,
        np.arange(len(events)) if times is None else np.array(times),
        offsets_of([len(session) for session in sessions]),
        np.arange(len(sessions)) if users is None else np.array(users),
    )


def names(log, start, stop):
    """The ids of these events."""
    contents = log.contents
    return [
        contents.item_ids[contents.item[c]]
        if contents.item[c] >= 0
        else contents.page_ids[contents.page[c]]
        for c in log.events[start:stop]
    ]


def cases_of(log, cases):
    """Each case as its history and, last, its target."""
    return [" ".join(names(log, a, b + 1)) for a, b in zip(cases.starts, cases.stops, strict=True)]


ITEMS = list("abcdef")
PAGES = ["/p:x:a,b", "/q:x:c,zz,a,c", "/r:x,y:f", "/s"]
session_texts = st.builds(
    lambda events, last: " ".join([*events, last]),
    st.lists(st.sampled_from(ITEMS + PAGES), max_size=14),
    st.sampled_from(ITEMS),
)
sessions_lists = st.lists(session_texts, min_size=1, max_size=8)
