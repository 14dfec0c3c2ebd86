"""HypTrails (Singer et al., 2015): which belief about the next step do the sessions bear out?"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from nonitem_models.log import Floats, Ints, Lists, Log

BELIEFS = (0, 1, 3, 5, 10, 100, 1000)  # k: how firmly a hypothesis is held
HYPOTHESES = ("uniform", "structural", "mixed", "data")


@dataclass(frozen=True)
class Trails:
    """Steps within sessions. A state is a tag set of items or, apart from those, of pages."""

    sources: Ints
    targets: Ints
    counts: Ints
    item_states: int  # they come first
    twins: Ints  # for a page's state, the items' state with its tags; otherwise -1
    applies: bool  # whether some page has the tags of an item

    @classmethod
    def of(cls, log: Log, page_tags: Lists, item_tags: Lists) -> Self:
        is_item = log.contents.item >= 0
        n_item_rows = len(item_tags.offsets) - 1
        keys = np.where(is_item, item_tags.rows, n_item_rows + page_tags.rows)
        used = np.unique(keys[np.bincount(log.events, minlength=len(keys)) > 0])
        states = np.searchsorted(used, keys)[log.events]
        of_items = {item_tags.row(key): s for s, key in enumerate(used[used < n_item_rows])}
        of_pages = [page_tags.row(key - n_item_rows) for key in used[len(of_items) :]]
        twins = np.array([-1] * len(of_items) + [of_items.get(tags, -1) for tags in of_pages])

        steps = np.delete(states[:-1] * len(used) + states[1:], log.offsets[1:-1] - 1)
        pairs, counts = np.unique(steps, return_counts=True)
        applies = any(tags in of_items for tags in of_pages if tags)
        return cls(pairs // len(used), pairs % len(used), counts, len(of_items), twins, applies)

    def evidence(self, hypothesis: str, k: int) -> float:
        """The log of the steps' marginal likelihood. Steps never taken add nothing."""
        n = len(self.twins)
        prior = 1 + k * n * self._chances(hypothesis)
        prior_of_row, steps_of_row = n * (1 + k), np.bincount(self.sources, self.counts)
        rows = gammaln(prior_of_row) - gammaln(prior_of_row + steps_of_row)
        return float(rows.sum() + (gammaln(prior + self.counts) - gammaln(prior)).sum())

    def to_own_tags(self) -> tuple[float, float]:
        """The share of steps from a page to an item that keep the tags, and that share by chance.

        Evidence alone cannot show this: where pages are mostly followed by items, any items,
        the uniform hypothesis loses, since it expects as many steps to other pages.
        """
        steps = self.counts * (self.sources >= self.item_states) * (self.targets < self.item_states)
        shares, twins = steps / max(int(steps.sum()), 1), self.twins[self.sources]
        arrivals = np.bincount(self.targets, shares, len(self.twins) + 1)  # -1 picks a zero
        return float(shares[self.targets == twins].sum()), float(shares @ arrivals[twins])

    def _chances(self, hypothesis: str) -> Floats:
        """What the hypothesis gives each step that was taken."""
        n, twins = len(self.twins), self.twins[self.sources]
        to_twin = self.targets == twins
        chances: Floats = {
            "uniform": np.full(len(twins), 1 / n),
            "structural": np.where(twins >= 0, to_twin, 1 / n),
            "mixed": np.where(twins >= 0, (1 + to_twin) / (n + 1), 1 / n),
            "data": self.counts / np.bincount(self.sources, self.counts)[self.sources],
        }[hypothesis]
        return chances
