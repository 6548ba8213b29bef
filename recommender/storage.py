"""Serialization of named arrays, without pickle, and the errors of reading them back."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping

import numpy as np

type Arrays = Mapping[str, np.ndarray]


class CorruptModelError(ValueError):
    """The stored bytes are damaged, or the arrays contradict each other."""


class IncompatibleModelError(ValueError):
    """The arrays are intact, but have a format or names that this release does not read."""


def pack_arrays(arrays: Arrays) -> bytes:
    """Return `arrays` as a compressed NPZ archive."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(data: bytes) -> Arrays:
    """Return the arrays of the NPZ archive `data`, or raise `CorruptModelError`."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            return dict(archive)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise CorruptModelError(f"The stored arrays cannot be read: {error}") from error


def is_finite(arrays: Arrays) -> bool:
    """Return whether no floating-point array holds NaN or infinity."""
    return all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")


def get_array(arrays: Arrays, name: str) -> np.ndarray:
    """Return `arrays[name]`, or raise `IncompatibleModelError`."""
    if name not in arrays:
        raise IncompatibleModelError(f"The model has no array named {name!r}.")
    return arrays[name]


def check_format(arrays: Arrays, expected: int) -> None:
    """Raise `IncompatibleModelError` unless the array "format" equals `expected`."""
    actual = int(get_array(arrays, "format"))
    if actual != expected:
        raise IncompatibleModelError(
            f"The model has format {actual}, and this release reads format {expected}."
        )


def find_stored_indices(arrays: Arrays, name: str, stored_names: Iterable[str]) -> np.ndarray:
    """Return the index of each of `stored_names` in `arrays[name]`, which labels an axis.

    Raises `IncompatibleModelError` unless both hold the same names.
    """
    labels, expected = get_array(arrays, name).tolist(), list(stored_names)
    if differing := sorted(set(labels) ^ set(expected)):
        raise IncompatibleModelError(
            f"The model's {name} differ from this release's in: {', '.join(differing)}."
        )
    return np.array([labels.index(label) for label in expected], dtype=np.intp)
