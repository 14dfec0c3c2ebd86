"""What there is to know about cases and candidates without a model."""

import numpy as np

from nonitem_models.log import Flags, Ints, Log, spans
from nonitem_models.splits import Spans, Split
from nonitem_models.vocabulary import training_counts


def item_counts(log: Log, split: Split) -> Ints:
    """Each item's events in training. The candidates are those with any."""
    contents, counts = log.contents, training_counts(log, split.train)
    return np.bincount(contents.item + 1, counts, len(contents.item_ids) + 1)[1:].astype(np.int64)


def case_flags(log: Log, split: Split, cases: Spans) -> dict[str, Flags]:
    targets = log.items[cases.stops]
    history = log.items[spans(cases.starts, cases.stops)]
    case = np.repeat(np.arange(len(cases)), cases.stops - cases.starts)

    def anywhere(flags: Flags) -> Flags:
        return np.bincount(case[flags], minlength=len(cases)) > 0

    item_before = log.items[cases.stops - 1] >= 0
    return {
        "page_before": ~item_before,
        "item_before": item_before,
        "no_item_before": ~anywhere(history >= 0),
        "repeat": anywhere(history == targets[case]),
        "unseen_target": item_counts(log, split)[targets] == 0,
    }
