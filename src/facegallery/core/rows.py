"""Picks rows out of arrays of ids."""

import numpy as np

from facegallery.core.types import Ids


def firsts(ids: Ids) -> Ids:
    """Return the row at which each id first occurs, in the rows' own order.

    >>> firsts(np.array([7, 3, 7, 5, 3])).tolist()
    [0, 1, 3]
    """
    return np.sort(np.unique(ids, return_index=True)[1])
