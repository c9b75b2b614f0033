"""The schema of what a stored class saves."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, ConfigDict

from crashsev.support.schema import Schema


class State(Schema):
    """A stored class's `Saved`: the attributes that it saves, and all that loading accepts.

    These names and types are the saved format. docs/architecture.md says how to change them.
    """

    model_config = ConfigDict(
        strict=True, arbitrary_types_allowed=True, coerce_numbers_to_str=False
    )


def _array(kinds: str, *dimensions: int) -> Any:
    def check(values: np.ndarray) -> np.ndarray:
        if values.dtype.kind not in kinds or values.ndim not in dimensions:
            raise ValueError(f"an array of {values.dtype} with shape {values.shape} does not fit")
        if not np.isfinite(values).all():
            raise ValueError("its values are not all finite")
        return values

    return AfterValidator(check)


Flags = Annotated[np.ndarray, _array("b", 1)]
Integers = Annotated[np.ndarray, _array("iub", 1)]
Counts = Annotated[np.ndarray, _array("iu", 2)]
Vector = Annotated[np.ndarray, _array("f", 1)]
Matrix = Annotated[np.ndarray, _array("f", 2)]
ClassWeight = str | None
