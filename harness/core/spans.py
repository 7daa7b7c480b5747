"""Reading many slices of an array at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def spans(starts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """The indices of the slices, end to end: starts [5, 0] and sizes [2, 3] give [5, 6, 0, 1, 2]."""
    return np.asarray(np.repeat(starts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum()))
