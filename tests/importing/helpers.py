"""Read what an import stored."""

import json
from io import StringIO

from django.core.management import call_command

from entree.catalogue.models import Dish, Restaurant
from entree.visits.models import Order


def get_restaurant(name):
    return Restaurant.objects.get(name=name)


def list_restaurants(*fields):
    return list(Restaurant.objects.order_by("pk").values_list(*fields, flat=len(fields) == 1))


def list_dishes(*fields):
    return list(Dish.objects.order_by("name").values_list(*fields, flat=len(fields) == 1))


def list_baskets():
    lines = (order.lines.order_by("pk") for order in Order.objects.order_by("pk"))
    return [[(line.dish.name, line.quantity) for line in basket] for basket in lines]


def get_tag_names(row):
    return {tag.name for tag in row.tags.all()}


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def export_restaurants(*arguments):
    stdout = StringIO(newline="")
    call_command("export_restaurants", *arguments, stdout=stdout)
    return stdout.getvalue()
