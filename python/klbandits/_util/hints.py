"""Names for annotations that many modules share."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from typing_extensions import Unpack
elif sys.version_info >= (3, 11):
    from typing import Unpack
else:
    Unpack = list  # Only a checker reads the annotations that use it.

__all__ = ["Bools", "Bounds", "Floats", "Integers", "Label", "Unpack"]

Bounds = tuple[float, float]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Label = str | int
