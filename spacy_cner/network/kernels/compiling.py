"""How the CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

# Everything but "no infinities": the CRF bars a tag with a score of minus infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
}
# For a function that only kernels call.
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inline = numba.njit(**_OPTIONS, **_INLINED)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk if any folder for it is writable.

    Numba notices changes to a kernel's own file only: after editing a function that kernels in
    other files call, delete this folder's __pycache__.
    """
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)
