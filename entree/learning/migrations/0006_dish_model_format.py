"""Give dish models a format number, and names for their sales columns and features."""

from functools import partial

import numpy as np
from django.db import migrations

from entree.learning.migrations._arrays import convert_arrays

# In the order in which releases 0.1.0 and 0.2.0 stored them.
_COLUMNS = [
    "order_count",
    "all_time",
    "long_term",
    "short_term",
    "orders_since_last_sale",
    "first_orders",
]
_FEATURES = [
    "sales_share",
    "trend",
    "missed_sales",
    "history_length",
    "history_variety",
    "was_ordered",
    "reorder_count",
    "recency",
    "in_last_order",
    "profile_similarity",
    "customer_lift",
    "similar_customer_lift",
    "external_similarity",
    "als",
    "warp",
    "weighted_warp",
    "basket_size",
    "side_dish_ratio",
    "basket_lift",
    "basket_customer_lift",
    "basket_similarity",
    "basket_was_ordered",
    "ordered_with_basket",
]


def add_labels(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    labels = {"sales.columns": np.array(_COLUMNS), "blend.features": np.array(_FEATURES)}
    return {"format": np.array(1)} | labels | arrays


def remove_labels(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    del arrays["format"]
    columns = list(map(arrays.pop("sales.columns").tolist().index, _COLUMNS))
    features = list(map(arrays.pop("blend.features").tolist().index, _FEATURES))
    return arrays | {
        "sales.totals": arrays["sales.totals"][:, columns],
        "blend.direct": arrays["blend.direct"][features],
        "blend.hidden": arrays["blend.hidden"][:, features],
    }


class Migration(migrations.Migration):
    dependencies = [("learning", "0005_promotion_times")]

    operations = [
        migrations.RunPython(
            partial(convert_arrays, "dishes", add_labels),
            partial(convert_arrays, "dishes", remove_labels),
        )
    ]
