"""How alike embedding spaces are, whatever their width, scale and rotation."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.distance import pdist, squareform

from nonitem_models.log import Floats


def unit_rows(vectors: Floats) -> Floats:
    """A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit: Floats = vectors / np.where(lengths > 0, lengths, 1)
    return unit


def distances(spaces: Iterable[Floats]) -> Floats:
    """(spaces, spaces): the mean absolute difference of their scaled cosine matrices.

    Each space is (items, any width), with the same items in the same order.
    """
    halves, items = [], 1
    for space in spaces:
        items = len(space)
        unit = unit_rows(space.astype(np.float64))
        # The matrix is symmetric and its diagonal is its maximum, 1, so one half says it all.
        cosines = (unit @ unit.T)[np.triu_indices(items, 1)]
        least = cosines.min(initial=1)
        halves.append((cosines - least) / (1 - least) if least < 1 else cosines)
    return squareform(pdist(np.stack(halves), "cityblock") * 2 / items**2)
