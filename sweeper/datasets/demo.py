"""A simulated shop, whose pages tell part of what a visitor is after.

A session is a series of errands. Each has a category and a page: the category's list, or a search
in it. The first item of an errand is a popular one of its category, or one that the search lists.
Each later item is the successor of the one before it, or another popular one.

Most items follow a page, which is that of their errand or, for a share `1 - signal`, any other.
Whether one does depends on nothing else, so pages that are shuffled tell nothing at all.
"""

import numpy as np
import pyarrow as pa

from nonitem_models.log import Contents, Field, Ints, Lists, Log, Vectors, latest, offsets_of
from sweeper.datasets.listed import for_contents, with_derived
from sweeper.datasets.reading import Reading
from sweeper.datasets.settings import Demo

CATEGORY_SIZE = 20  # at least; a catalogue of more than MAX_CATEGORIES has larger ones
MAX_CATEGORIES = 500
CATEGORIES_PER_DEPARTMENT = 4
SEARCHES = 4  # distinct queries in a category
PAGES = 1 + SEARCHES  # in a category, its own list first
RESULTS = 5
QUERY_WIDTH = 16

NEW_ERRAND, AFTER_PAGE, IS_SEARCH, TAKES_RESULT, TAKES_SUCCESSOR = 0.55, 0.7, 0.5, 0.7, 0.6
START, DAYS = 1_704_067_200, 30  # 2024-01-01


def read_demo(shop: Demo) -> Reading:
    random = np.random.default_rng(shop.seed)
    events, offsets = _sessions(shop, random)

    elapsed = np.cumsum(random.integers(5, 60, len(events)))
    opening = START + np.sort(random.integers(0, DAYS * 86_400, shop.sessions))
    times = elapsed + np.repeat(opening - elapsed[offsets[:-1]], np.diff(offsets))
    numbers = np.arange(shop.sessions)
    log = Log(contents(shop), events, times, offsets, numbers, ticks_per_second=1)
    return Reading(log, pa.array(numbers).cast(pa.large_string()), "a simulated shop")


def _bounds(shop: Demo) -> Ints:
    """Category c holds the items from `bounds[c]` to `bounds[c + 1]`, the most popular first."""
    n_categories = min(max(shop.items // CATEGORY_SIZE, 2), MAX_CATEGORIES)
    return np.arange(n_categories + 1) * shop.items // n_categories


def _sessions(shop: Demo, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The events, as contents, and the sessions' offsets."""
    bounds = _bounds(shop)
    later_items = shop.session_length / (1 + AFTER_PAGE) - 1
    item_offsets = offsets_of(1 + random.poisson(later_items, shop.sessions))
    n_items, n_categories = item_offsets[-1], len(bounds) - 1

    opens = random.random(n_items) < NEW_ERRAND
    opens[item_offsets[:-1]] = True
    errand, n_errands = np.cumsum(opens) - 1, int(opens.sum())
    category = random.integers(0, n_categories, n_errands)
    search = (random.random(n_errands) < IS_SEARCH) * random.integers(1, PAGES, n_errands)
    sizes = np.diff(bounds)[category]

    size = sizes[errand]
    place = ((size + 1) ** random.random(n_items)).astype(np.int64) - 1  # about Zipf's law
    takes_result = (search > 0) & (random.random(n_errands) < TAKES_RESULT)
    result = _top_result(search, sizes) + np.minimum(random.geometric(0.5, n_errands), RESULTS) - 1
    place[opens] = np.where(takes_result, result, place[opens])
    chosen = latest(opens | (random.random(n_items) >= TAKES_SUCCESSOR))
    items = bounds[category][errand] + (place[chosen] + np.arange(n_items) - chosen) % size

    # An item that repeats the one before it would survive the filters only after a page.
    fresh = np.r_[True, items[1:] != items[:-1]]
    fresh[item_offsets[:-1]] = True
    items, errand, item_offsets = items[fresh], errand[fresh], offsets_of(fresh)[item_offsets]

    after_page = random.random(len(items)) < AFTER_PAGE
    own = (category * PAGES + search)[errand[after_page]]
    other = random.integers(0, n_categories * PAGES, len(own))
    pages = np.where(random.random(len(own)) < shop.signal, own, other)
    steps = offsets_of(1 + after_page)
    events = np.empty(steps[-1], np.int32)
    events[steps[1:] - 1] = items
    events[steps[:-1][after_page]] = shop.items + pages
    return events, steps[item_offsets]


def _top_result(search: Ints, sizes: Ints) -> Ints:
    """Where in its category a page's list begins."""
    return search * sizes // PAGES


def contents(shop: Demo) -> Contents:
    """All items, then all pages."""
    bounds, random = _bounds(shop), np.random.default_rng([shop.seed, 1])
    n_items, n_categories, sizes = int(bounds[-1]), len(bounds) - 1, np.diff(bounds)
    names = [f"category-{c:03d}" for c in range(n_categories)]
    tags = [(f"department-{c // CATEGORIES_PER_DEPARTMENT:03d}", n) for c, n in enumerate(names)]
    item_ids = [f"item-{i:0{len(str(n_items))}d}" for i in range(n_items)]
    category_of_item = np.repeat(np.arange(n_categories), sizes)

    category, search = np.divmod(np.arange(n_categories * PAGES), PAGES)
    page_ids = [
        f"/search/{names[c]}/{s}" if s else f"/{names[c]}"
        for c, s in zip(category, search, strict=True)
    ]
    places = _top_result(search, sizes[category])[:, None] + np.arange(RESULTS)
    listed = bounds[category, None] + places % sizes[category, None]
    queries = random.normal(size=(n_categories, QUERY_WIDTH))[category]
    queries += 0.5 * random.normal(size=queries.shape)
    queries /= np.linalg.norm(queries, axis=1, keepdims=True)

    item = np.r_[np.arange(n_items), np.full(len(page_ids), -1)].astype(np.int32)
    page = np.r_[np.full(n_items, -1), np.arange(len(page_ids))].astype(np.int32)
    # Each field's cells end with an empty one, which -1 picks.
    by_category = Lists.of("tags", [*tags, ()])
    results = Lists.of("items", [*([item_ids[i] for i in row] for row in listed), ()])
    fields: dict[str, Field] = {
        "category": for_contents(by_category, np.r_[category, -1][page]),
        "query": Vectors(page + 1, np.vstack([np.zeros(QUERY_WIDTH), queries]).astype(np.float32)),
        "results": for_contents(results, page),
    }
    catalog = {item_ids[i]: tags[category_of_item[i]] for i in np.unique(listed)}
    item_fields = {"category": for_contents(by_category, np.r_[category_of_item, -1][item])}
    return Contents(item, page, item_ids, page_ids, with_derived(fields, catalog), item_fields)
