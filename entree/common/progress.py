"""Progress bars for commands."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def show_progress(iterable: Iterable[Any] | None = None, **options: Any) -> tqdm[Any]:
    """Return a `tqdm` with `options`, which is silent unless stderr is a terminal."""
    options = {"iterable": iterable, "delay": 2, "leave": False, "disable": None} | options
    return tqdm(**options)
