from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from logs import log_of, sessions_lists

from nonitem_models.batches import NO_TARGET, Encoding, Windows
from nonitem_models.representations import Representation
from nonitem_models.settings import TrainSettings
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Vocabulary

KINDS = {"tags": "tags", "list": "items"}


def windows(log, representation, max_length, targets="items", train=None, histories=None):
    """Each window as text. `^` is the start, `?` the unknown page, and `>` leads to a target."""
    train = train or Spans(log.offsets[:-1], log.offsets[1:])
    vocabulary = Vocabulary.fit(log, train, Representation.parse(representation, KINDS))
    encoding = Encoding(vocabulary, log.contents, torch.device("cpu"))
    words = [*vocabulary.candidates.ids, *(f"[{','.join(p)}]" for p in vocabulary.pages), "?", "^"]
    if histories:
        cut = Windows.for_scoring(encoding, log, histories, max_length)
    else:
        n_outputs = len(vocabulary.candidates) if targets == "items" else vocabulary.unknown_page
        settings = TrainSettings(max_length=max_length, targets=targets)
        cut = Windows.for_training(encoding, log, train, n_outputs, settings)
    texts = []
    for _, chosen in cut.cuts(3, np.random.default_rng(0)):
        batch = cut.batch(chosen)
        assert batch.n_targets == (batch.targets != NO_TARGET).sum()
        for tokens, follows, length in zip(batch.tokens, batch.targets, batch.lengths, strict=True):
            assert (follows[length:] == NO_TARGET).all()
            pairs = zip(tokens[:length], follows, strict=False)
            texts.append(" ".join(words[t] + (f">{words[f]}" if f >= 0 else "") for t, f in pairs))
    return sorted(texts)


@pytest.mark.parametrize(
    ("representation", "targets", "expected"),
    [
        ("items_only", "items", ["^>a a>b b>c"]),
        ("upid", "items", ["[/q]>b b [/r]>c", "^ [/p]>a"]),
        ("cpid", "items", ["[x]>b b []>c", "^ [x]>a"]),
        ("pe", "items", ["[]>b b []>c", "^ []>a"]),
        ("first_item", "items", ["?>b b ?>c", "^ c>a"]),
        ("first_item", "all", ["?>b b ?>c", "^ c>a"]),
        ("upid", "all", ["[/q]>b b>[/r] [/r]>c", "^>[/p] [/p]>a a>[/q]"]),
        ("upid", "last", ["[/q] b [/r]>c"]),
    ],
)
def test_training_windows_are_cut_backwards(representation, targets, expected):
    log = log_of("/p:x:c,a a /q:x:unsold b /r c")
    assert windows(log, representation, 3, targets) == expected


def test_scoring_reads_the_most_recent_events_that_training_knows():
    log = log_of("/p a b", "/p a new /other b a", "/p a")
    train, cases = Spans(np.array([0]), np.array([3])), Spans(np.array([3, 9]), np.array([8, 10]))
    assert windows(log, "upid", 3, train=train, histories=cases) == ["^ [/p]", "a ? b"]
    assert windows(log, "items_only", 3, train=train, histories=cases) == ["^", "^ a b"]


@given(sessions_lists, st.sampled_from(["items_only", "cpid", "first_item"]), st.integers(1, 9))
def test_each_item_is_a_target_once(sessions, representation, max_length):
    texts = windows(log_of(*sessions), representation, max_length)
    targets = [entry.partition(">")[2] for text in texts for entry in text.split() if ">" in entry]
    assert Counter(targets) == Counter(w for s in sessions for w in s.split() if w[0] != "/")
    assert max(len(text.split()) for text in texts) <= max_length


@given(sessions_lists, st.integers(1, 9))
def test_a_last_target_is_trained_with_the_window_it_would_be_scored_with(sessions, max_length):
    log = log_of(*sessions)
    scored = windows(
        log, "upid", max_length, histories=Spans(log.offsets[:-1], log.offsets[1:] - 1)
    )
    trained = [
        " ".join(e.partition(">")[0] for e in w.split()) for w in windows(log, "upid", max_length)
    ]
    assert Counter(scored) <= Counter(trained)
