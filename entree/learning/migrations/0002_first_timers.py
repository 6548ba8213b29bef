"""Dish models gain the sales to new customers. Recent sales replace them until the next retrain."""

from functools import partial

import numpy as np
from django.db import migrations

from entree.learning.migrations._arrays import convert_arrays

_ORIGINAL_COLUMNS = [0, 1, 2, 3, 4]
_RECENT_SALES_COLUMN = 2


def select_columns(columns: list[int], arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return arrays | {"sales.totals": arrays["sales.totals"][:, columns]}


class Migration(migrations.Migration):
    dependencies = [("learning", "0001_initial")]

    operations = [
        migrations.RunPython(
            partial(
                convert_arrays,
                "dishes",
                partial(select_columns, [*_ORIGINAL_COLUMNS, _RECENT_SALES_COLUMN]),
            ),
            partial(convert_arrays, "dishes", partial(select_columns, _ORIGINAL_COLUMNS)),
        )
    ]
