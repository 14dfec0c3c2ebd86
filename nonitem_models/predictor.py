"""A model together with its vocabulary: all that it takes to score any log's histories."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from torch.nn import functional

from nonitem_models.batches import Encoding, Windows
from nonitem_models.log import Contents, Flags, Log, offsets_of, spans
from nonitem_models.model import SequenceModel, Shape
from nonitem_models.ranking import Blocks, block_rows
from nonitem_models.registry import registered
from nonitem_models.representations import Representation
from nonitem_models.settings import TrainSettings
from nonitem_models.splits import Spans
from nonitem_models.vocabulary import Candidates, Vocabulary

# Positions per batch when scoring: what a CPU's cache holds, and what keeps a GPU busy.
CPU_POSITIONS, GPU_POSITIONS = 2**12, 2**17


class Predictor:
    def __init__(self, name: str, settings: Any, shape: Shape, device: str = "cpu") -> None:
        self.name, self.settings, self.shape = name, settings, shape
        self.device = torch.device(device)
        self.model: SequenceModel = registered()[name].model(settings, shape).to(device)
        self._encoding: Encoding | None = None

    @classmethod
    def untrained(
        cls,
        name: str,
        representation: Representation,
        log: Log,
        train: Spans,
        train_settings: TrainSettings,
        settings: Any = None,
        device: str = "cpu",
    ) -> Self:
        """The model `name`, sized for what `train` holds. Its weights come from torch's seed."""
        entry = registered()[name]
        vocabulary = Vocabulary.fit(log, train, representation, entry.item_fields)
        only_items = train_settings.targets == "items"
        n_outputs = len(vocabulary.candidates) if only_items else vocabulary.unknown_page
        shape = Shape(vocabulary, n_outputs, train_settings.max_length)
        return cls(name, settings or entry.settings(), shape, device)

    @property
    def candidates(self) -> Candidates:
        return self.shape.vocabulary.candidates

    def encoding(self, contents: Contents) -> Encoding:
        if self._encoding is None or self._encoding.contents is not contents:
            self._encoding = Encoding(self.shape.vocabulary, contents, self.device)
        return self._encoding

    def blank(self, log: Log, histories: Spans) -> Flags:
        """The histories with neither a page nor a known item. They get the popular items."""
        usable = (log.contents.item < 0) | (self.encoding(log.contents).tokens[:-1] >= 0)
        counted = offsets_of(usable[log.events[spans(histories.starts, histories.stops)]])
        return ~np.diff(counted[offsets_of(histories.stops - histories.starts)]).astype(bool)

    def bind(self, log: Log, histories: Spans) -> Callable[[], Blocks]:
        encoding = self.encoding(log.contents)
        windows = Windows.for_scoring(encoding, log, histories, self.shape.max_length)
        blank = self.blank(log, histories)
        popularity = encoding.put(self.candidates.counts.astype(np.float32))
        on_cpu = self.device.type == "cpu"
        positions = CPU_POSITIONS if on_cpu else GPU_POSITIONS
        size = int(positions * len(histories) / max(int(windows.lengths.sum()), 1))
        size = min(max(size, 1), block_rows(self.candidates, on_cpu))

        @torch.no_grad()
        def blocks() -> Blocks:
            self.model.eval()
            weight, bias = self.model.outputs(slice(len(self.candidates)))
            for numbers, cut in windows.cuts(size):
                scores = functional.linear(self.model.last_states(windows.batch(cut)), weight, bias)
                if blank[numbers].any():
                    scores[encoding.put(blank[numbers])] = popularity
                yield numbers, scores

        return blocks
