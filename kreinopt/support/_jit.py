"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit`, without the GIL, and cached beside the package or else in the user's cache folder."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(**{"cache": True, "nogil": True, **options})(function)
        except RuntimeError:  # numba refuses to cache where it can write to neither, as in a locked container
            return njit(**{"nogil": True, **options})(function)

    return decorate
