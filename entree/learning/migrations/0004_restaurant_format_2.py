"""Restaurant models get format 2: every table and weight is present, and actions have names.

Format 1 omitted tables and weights, which then counted as empty and zero, and packed each table's
keys into one integer with the action's position in four bits.
"""

from functools import partial

import numpy as np
from django.db import migrations

from entree.learning.migrations._arrays import convert_arrays

_STAGES = ("like", "open", "browsed", "critiqued")
_ACTIONS = """
    cheaper nicer quieter livelier traditional creative browse cuisine tag closer entry choose undo
    remove
""".split()  # noqa: SIM905
_FEATURES = """
    quality.rating quality.described acceptance.chosen acceptance.when_shown lightfm.bias
    lightfm.entry lightfm.last profile.lightfm profile.liked profile.similar profile.tags
    profile.habits resta_sim.entry cuisine.entry cuisine.entry_rarity closeness.entry_price
    closeness.entry_quality resta_sim.abroad cuisine.abroad cuisine.abroad_rarity
    closeness.abroad_price closeness.abroad_quality resta_sim.last cuisine.last
    cuisine.last_rarity closeness.last_price closeness.last_quality journeys.entry
    journeys.entry_share journeys.entry_critiqued journeys.entry_critiqued_share
    journeys.entry_passed journeys.entry_passed_share journeys.last journeys.last_share
    order.click order.click_share order.start order.start_share order.run order.run_share
    order.next order.next_share order.path order.path_share order.backed_off order.trail
    clicks.all
""".split()  # noqa: SIM905
# The bit position of each field of a format 1 key.
_KEY_SHIFTS = {
    "hr_sim": (0,),
    "from_start": (0,),
    "critiqued": (0,),
    "before_critique": (0,),
    "through": (0,),
    "after_click": (4, 0),
    "after_path": (33, 4, 0),
    "start_and_click": (33, 4, 0),
    "after_run": (5, 1, 0),
    "next": (4, 0),
}
_ACTION_COLUMNS = {
    "after_click": 1,
    "after_path": 2,
    "start_and_click": 2,
    "after_run": 1,
    "next": 1,
}


def upgrade_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if arrays["format"] != 1:
        return arrays
    stored_tables = arrays.pop("tables").tolist()
    for table, shifts in _KEY_SHIFTS.items():
        if table not in stored_tables:
            arrays[f"{table}/keys"] = np.zeros(0, dtype=np.int64)
            arrays[f"{table}/pointers"] = np.zeros(1, dtype=np.int32)
            arrays[f"{table}/targets"] = np.zeros(0, dtype=np.int32)
            arrays[f"{table}/values"] = np.zeros(0, dtype=np.float32)
        columns = arrays[f"{table}/keys"][:, None] >> shifts
        columns[:, 1:] -= columns[:, :-1] << -np.diff(shifts)
        arrays[f"{table}/keys"] = columns
    weights = np.zeros((len(_STAGES), len(_FEATURES)))
    for row, stage in zip(weights, _STAGES, strict=True):
        indices = [_FEATURES.index(name) for name in arrays.pop(f"{stage}/parts").tolist()]
        row[indices] = arrays.pop(f"{stage}/weights")
    return arrays | {
        "format": np.array(2),
        "actions": np.array(_ACTIONS),
        "stages": np.array(_STAGES),
        "features": np.array(_FEATURES),
        "weights": weights,
    }


def downgrade_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if arrays["format"] != 2:
        return arrays
    actions = arrays.pop("actions").tolist()
    # Format 1 has no code for a later action, so its rows are dropped.
    codes = np.array([_ACTIONS.index(name) if name in _ACTIONS else -1 for name in actions])
    arrays["action_shares"] = arrays["action_shares"][[actions.index(name) for name in _ACTIONS]]
    for table, shifts in _KEY_SHIFTS.items():
        columns, lengths = arrays[f"{table}/keys"], np.diff(arrays[f"{table}/pointers"])
        if (index := _ACTION_COLUMNS.get(table)) is not None:
            columns[:, index] = codes[columns[:, index]]
        keys = np.where((columns >= 0).all(axis=1), (columns << shifts).sum(axis=1), -1)
        rows, entries = _sort_valid_keys(keys), _sort_valid_keys(keys.repeat(lengths))
        arrays[f"{table}/keys"] = keys[rows]
        arrays[f"{table}/pointers"] = np.cumulative_sum(lengths[rows], include_initial=True)
        for suffix in ("targets", "values"):
            arrays[f"{table}/{suffix}"] = arrays[f"{table}/{suffix}"][entries]
    features = arrays.pop("features")
    for stage, row in zip(arrays.pop("stages").tolist(), arrays.pop("weights"), strict=True):
        arrays[f"{stage}/parts"], arrays[f"{stage}/weights"] = features, row
    return arrays | {"format": np.array(1), "tables": np.array(list(_KEY_SHIFTS))}


def _sort_valid_keys(keys: np.ndarray) -> np.ndarray:
    """Return the indices of the non-negative `keys`, in ascending order of key."""
    order = np.argsort(keys, kind="stable")
    return order[keys[order] >= 0]


class Migration(migrations.Migration):
    dependencies = [("learning", "0003_rename_training_state")]

    operations = [
        migrations.RunPython(
            partial(convert_arrays, "restaurants", upgrade_arrays),
            partial(convert_arrays, "restaurants", downgrade_arrays),
        )
    ]
