"""The loop shared by the migrations that change the arrays of stored models."""

from collections.abc import Callable
from typing import Any

import numpy as np

from recommender.storage import pack_arrays, unpack_arrays


def convert_arrays(
    kind: str,
    convert: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]],
    apps: Any,
    schema_editor: Any,
) -> None:
    """Replace the arrays of each `ModelVersion` of `kind` with `convert(arrays)`.

    A version that cannot be converted is left unchanged, so that it does not stop an upgrade.
    """
    # A restore migrates the backup through a connection of its own.
    database = schema_editor.connection.alias
    versions = apps.get_model("learning", "ModelVersion").objects.using(database)
    for version_id in list(versions.filter(kind=kind).values_list("pk", flat=True)):
        version = versions.filter(pk=version_id)
        try:
            arrays = convert(dict(unpack_arrays(bytes(version.values_list("arrays").get()[0]))))
        except KeyError, IndexError, ValueError:
            continue
        version.update(arrays=pack_arrays(arrays))
