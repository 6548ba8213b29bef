"""Restaurant models get format 3: LightFM on visits, exposure, one table and five features.

An upgraded model has empty arrays and zero weights for them, so it ranks as it did. Only the
weight of a visitor's orders, which no earlier profile held, starts at its default.
"""

from functools import partial

import numpy as np
from django.db import migrations

from entree.learning.migrations._arrays import convert_arrays

_ADDED_FEATURES = (
    "lightfm.start",
    "lightfm.visit",
    "resta_sim.visit",
    "order.ahead",
    "profile.ordered",
)
_ADDED_ARRAYS = {
    "ahead/keys": np.zeros((0, 2), dtype=np.int64),
    "ahead/pointers": np.zeros(1, dtype=np.int32),
    "ahead/targets": np.zeros(0, dtype=np.int32),
    "ahead/values": np.zeros(0, dtype=np.float32),
    "visit_factors/tag_ids": np.zeros(0, dtype=np.int64),
    "visit_factors/restaurants": np.zeros((0, 3, 0), dtype=np.float32),
    "visit_factors/tags": np.zeros((0, 3, 0), dtype=np.float32),
    "visit_factors/actions": np.zeros((0, 3, 0), dtype=np.float32),
}


def upgrade_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if arrays["format"] != 2:
        return arrays
    added_weights = np.zeros((len(arrays["stages"]), len(_ADDED_FEATURES)))
    added_weights[:, -1] = np.where(arrays["stages"] == "open", 4.0, 1.0)
    return {
        **arrays,
        **_ADDED_ARRAYS,
        "format": np.array(3),
        "exposure": np.zeros(len(arrays["ids"]), dtype=np.float32),
        "features": np.concatenate([arrays["features"], _ADDED_FEATURES]),
        "weights": np.hstack([arrays["weights"], added_weights]),
    }


def downgrade_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if arrays["format"] != 3:
        return arrays
    is_retained = ~np.isin(arrays["features"], _ADDED_FEATURES)
    removed_names = {*_ADDED_ARRAYS, "exposure"}
    return {name: array for name, array in arrays.items() if name not in removed_names} | {
        "format": np.array(2),
        "features": arrays["features"][is_retained],
        "weights": arrays["weights"][:, is_retained],
    }


class Migration(migrations.Migration):
    dependencies = [("learning", "0008_training_state_label")]

    operations = [
        migrations.RunPython(
            partial(convert_arrays, "restaurants", upgrade_arrays),
            partial(convert_arrays, "restaurants", downgrade_arrays),
        )
    ]
