"""The model that is fitted to a site's stated values."""

import random
from io import StringIO

from django.core.management import call_command

from entree.catalogue.models import Restaurant
from entree.inference.fitting import fit_attribute_models
from entree.inference.models import AttributeModel
from entree.inference.refresh import refresh_inferences
from tests.factories import make_city, make_restaurant
from tests.inference.helpers import fetch_items, get_inferred


def add_restaurants(city, prices):
    """Name every second one with "Zorp", a word that the lexicon lacks."""
    Restaurant.objects.bulk_create(
        Restaurant(city=city, ref=str(n), name=f"{('Zorp', 'Blim')[n % 2]} {n}", price=price)
        for n, price in enumerate(prices)
    )


def test_retrain_learns_word_only_for_city_that_it_helps(city, client):
    add_restaurants(city, [4, 1] * 20)
    make_restaurant(city, "Zorp House")
    make_restaurant(make_city("Otherton"), "Zorp House")
    stdout = StringIO()
    call_command("retrain", stdout=stdout)
    assert "fitted to 40 stated values" in stdout.getvalue()
    price = get_inferred(fetch_items(client)["Zorp House"], "price")
    assert price["label"] in ("probably $$$", "probably $$$$")
    assert price["evidence"] == ["other places with “zorp”"]
    assert fetch_items(client, "otherton")["Zorp House"]["axes"]["price"] is None
    assert fit_attribute_models() == []


def test_model_is_unused_if_labels_are_noise(city, client):
    add_restaurants(city, random.Random(0).choices([1, 2, 3], k=80))
    make_restaurant(city, "Zorp House")
    [model] = fit_attribute_models()
    refresh_inferences()
    assert not model.is_used_in(city.pk)
    assert fetch_items(client)["Zorp House"]["axes"]["price"] is None


def test_model_transfers_only_between_labelled_cities(db):
    for number in range(8):
        town = make_city(f"Town {number}")
        for n in range(6):
            make_restaurant(town, f"{('Zorp', 'Blim')[n % 2]} {number}x{n}", price=(4, 1)[n % 2])
    unlabelled = make_city("Otherton")
    add_restaurants(unlabelled, [4] + [None] * 9)
    [model] = fit_attribute_models()
    assert model.is_used_in(town.pk)
    assert not model.is_used_in(unlabelled.pk)


def test_model_is_deleted_with_its_labels(city):
    add_restaurants(city, [4, 1] * 20)
    fit_attribute_models()
    Restaurant.objects.update(price=None)
    fit_attribute_models()
    assert not AttributeModel.objects.exists()
