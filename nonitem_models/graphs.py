"""Training steps as CUDA graphs. A step's kernels are so short that launching them takes longer."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from nonitem_models.batches import Cut


def widened(cut: Cut, max_length: int) -> Cut:
    """With more padding, so that a few shapes serve all batches."""
    time = min(_round_up(cut.time, bits=3), max_length)
    return Cut(cut.windows, time, min(_round_up(cut.n_targets, bits=4), len(cut.windows) * time))


class Graphs:
    """Runs a step plainly on a shape's first batch, records it on the second, then replays it.

    A replay repeats the kernels and none of the Python. So the step must not read a tensor's
    values on the host, and whatever outlasts it must be changed in place.
    """

    def __init__(self, device: torch.device, max_length: int) -> None:
        torch.cuda.empty_cache()  # earlier graphs' memory, which a recording could not reclaim
        self._max_length = max_length
        self._stream, self._pool = _side_stream(device), torch.cuda.graph_pool_handle()
        self._inputs: dict[tuple[int, ...], Tensor] = {}
        self._graphs: dict[tuple[int, ...], torch.cuda.CUDAGraph] = {}

    def run(self, step: Callable[[Cut], None], cut: Cut) -> None:
        """`step` must be the same each time."""
        cut = widened(cut, self._max_length)
        shape = (len(cut.windows), cut.time, cut.n_targets)
        if shape not in self._inputs:
            self._inputs[shape] = torch.empty_like(cut.windows)
            self._aside(step, cut)
            return
        cut = cut._replace(windows=self._inputs[shape].copy_(cut.windows))
        if shape not in self._graphs:
            self._graphs[shape] = torch.cuda.CUDAGraph()
            self._aside(step, cut, self._graphs[shape])
        self._graphs[shape].replay()

    def _aside(
        self, step: Callable[[Cut], None], cut: Cut, graph: torch.cuda.CUDAGraph | None = None
    ) -> None:
        """The default stream cannot record, and libraries must have set up on the one that does."""
        main = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            if graph:
                graph.capture_begin(self._pool)
            try:
                step(cut)
            finally:
                if graph:
                    graph.capture_end()
        main.wait_stream(self._stream)


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for the process, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


def _round_up(number: int, bits: int) -> int:
    """To a multiple of 8 with at most `bits` significant bits."""
    unit = 1 << max(number.bit_length() - bits, 3)
    return -(-number // unit) * unit
