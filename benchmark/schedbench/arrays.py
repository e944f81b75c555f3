"""Names for the array types that the package passes around."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    import pandas as pd

    Frame: TypeAlias = pd.DataFrame
else:
    Frame = Any


def frame_of(data: Any) -> Frame:
    """A DataFrame. Pandas is slow to import, so that waits until a frame is asked for."""
    import pandas as pd

    return pd.DataFrame(data)
