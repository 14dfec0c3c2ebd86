"""Signs that pages give the next item away, so that a gain from them would be false."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nonitem_models.log import Log

SUSPECT_SHARE = 0.05  # of the items that directly follow a page
MIN_STEPS, NEARLY_ALWAYS = 4, 0.9  # for a page id to count as tied to one item


@dataclass(frozen=True)
class LeakSigns:
    """Counts of items that directly follow a page."""

    after_page: int
    same_instant: int  # that page has the item's time
    foretold: int  # that page's id nearly always precedes one item, this one
    example: tuple[str, str] | None  # the most frequent such page id, and its item

    def warnings(self) -> Iterator[str]:
        if self.same_instant > SUSPECT_SHARE * self.after_page:
            yield (
                f"Possible leak: {self.same_instant / self.after_page:.0%} of the items after "
                "a page share its time. If such a page is the item's own page or was logged after "
                "it, a gain from it is false: name the page on item rows too (columns.page), or "
                "narrow page_events. If the times are merely coarse, export them with seconds."
            )
        if self.example and self.foretold > SUSPECT_SHARE * self.after_page:
            page, item = self.example
            yield (
                f"Possible leak: {self.foretold / self.after_page:.0%} of the items after a page "
                f"follow one that nearly always precedes that item, as {page} precedes {item}. "
                "If these are product pages, a gain from them is false: name the page on item "
                "rows too (columns.page), or narrow page_events."
            )


def leak_signs(log: Log) -> LeakSigns:
    """For a log whose sessions all end on an item, so that no step joins two sessions."""
    contents = log.contents
    steps = np.flatnonzero((log.items[:-1] < 0) & (log.items[1:] >= 0))
    same_instant = int(np.count_nonzero(log.times[steps] == log.times[steps + 1]))
    pages, n_items = contents.page[log.events[steps]].astype(np.int64), len(contents.item_ids)
    pairs, counts = np.unique(pages * n_items + log.items[steps + 1], return_counts=True)
    totals = np.bincount(pages)[pairs // n_items]
    tied = counts * ((totals >= MIN_STEPS) & (counts >= NEARLY_ALWAYS * totals))
    example = None
    if tied.any():
        page, item = divmod(int(pairs[tied.argmax()]), n_items)
        example = contents.page_ids[page], contents.item_ids[item]
    return LeakSigns(len(steps), same_instant, int(tied.sum()), example)
