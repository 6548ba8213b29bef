"""Infer the attributes of invented restaurants, and read them through the API."""

from entree.inference.estimation import infer_attributes
from entree.inference.records import Record


def infer_restaurant(name="Heron", dishes=(), **fields):
    return infer_attributes(Record(name=name, **fields), dishes)


def get_value(axis, *arguments, **fields):
    estimate = infer_restaurant(*arguments, **fields).axes.get(axis)
    return estimate and estimate.value


def fetch_items(client, slug="testville"):
    """Return the first page of the city's restaurants, by name."""
    items = client.get(f"/api/v1/cities/{slug}/restaurants").json()["items"]
    return {item["name"]: item for item in items}


def get_inferred(item, attribute):
    return next((value for value in item["inferred"] if value["attribute"] == attribute), None)
