"""Type aliases for NumPy arrays, by the kind of their elements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Bools = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
