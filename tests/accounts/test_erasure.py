import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from entree.accounts.models import Erasure, SavedPlace, User, Visitor
from entree.accounts.services import ensure_visitor
from entree.catalogue.models import Restaurant
from entree.common.exceptions import ConflictError, NotFoundError
from entree.dining.services import StepInput, VisitInput, start_visit, take_step
from entree.operations.retention import unlink_anonymous_history
from entree.visits.models import Event, Order, Visit
from entree.visits.privacy import (
    apply_tombstones,
    erase_visitor,
    export_tombstones,
    get_erasure_times,
)
from recommender.visit import Action
from tests.accounts.helpers import create_history, sign_in, sign_up
from tests.site.helpers import create_sample_city, post_start


def export_and_roll_back(change):
    """Call `change`, return its tombstones, and restore the database to its earlier state."""
    with transaction.atomic():
        change()
        tombstones = json.loads(json.dumps(export_tombstones()))
        transaction.set_rollback(True)
    return tombstones


def test_erase_deletes_all_rows_of_visitor(client, town):
    create_history(client)
    assert "are erased" in client.post("/me/erase/", follow=True).text
    assert not any(model.objects.exists() for model in (Visitor, Visit, Event, SavedPlace))
    assert "nothing to erase" in client.post("/me/erase/", follow=True).text
    post_start(client)
    assert Visit.objects.get().profile == {}


def test_erase_says_what_it_keeps(client, town):
    sign_up(client)
    client.post("/me/learning/", {"learning": "off"})
    page = client.post("/me/erase/", follow=True).text
    assert "learning is off. Your account remains" in page
    post_start(client)
    assert not Visit.objects.get().trains


def test_erase_deletes_marked_dishes_and_unlinks_platform_orders(client, town):
    post_start(client)
    visitor, restaurant = Visitor.objects.get(), Restaurant.objects.first()
    for ref in ("site-1", "1042"):
        Order.objects.create(restaurant=restaurant, visitor=visitor, ref=ref)
    erase_visitor(visitor)
    assert list(Order.objects.values_list("ref", "visitor")) == [("1042", None)]


def test_delete_account_deletes_history_and_failed_sign_ins(client, town):
    sign_up(client)
    post_start(client)
    sign_in(Client(), "wrong")
    assert AccessAttempt.objects.exists()
    client.post("/account/delete/")
    assert not any(model.objects.exists() for model in (User, Visitor, Visit, AccessAttempt))


@pytest.mark.parametrize("path", ["/me/erase/", "/account/delete/"])
def test_tombstones_repeat_erasure_after_restore(client, town, path):
    sign_up(client)
    create_history(client)
    other_url = post_start(Client())
    tombstones = export_and_roll_back(lambda: client.post(path))
    assert Visit.objects.count() == 2
    assert apply_tombstones(tombstones) > 0
    assert Visit.objects.get().token in other_url
    assert User.objects.exists() == (path == "/me/erase/")
    assert (apply_tombstones(tombstones), export_tombstones()) == (0, tombstones)


def test_tombstones_erase_history_from_before_sign_up(client, town):
    create_history(client)
    tombstones = export_and_roll_back(lambda: (sign_up(client), client.post("/account/delete/")))
    apply_tombstones(tombstones)
    assert not Visit.objects.exists()


def test_tombstones_keep_history_from_after_erasure(client, town):
    post_start(client)
    client.post("/me/erase/")
    post_start(client)
    assert apply_tombstones(export_tombstones()) == 0
    assert Visit.objects.exists()


def test_tombstone_keeps_latest_time(db):
    visitor = ensure_visitor(Visitor.Kind.CUSTOMER, "ann")
    erase_visitor(visitor)
    erased_at = Erasure.objects.get().erased_at
    earlier = timezone.now() - timedelta(days=1)
    apply_tombstones([{"key": visitor.key, "erased_at": earlier.isoformat()}])
    assert get_erasure_times([visitor.key, "unknown"]) == {visitor.key: erased_at}


@pytest.mark.django_db(transaction=True)
def test_erase_succeeds_during_clicks():
    visitor = ensure_visitor(Visitor.Kind.CUSTOMER, "ann")
    token = start_visit(create_sample_city(size=12), VisitInput(), visitor).token

    def run_request(index):
        try:
            if index in (8, 9):
                erase_visitor(Visitor(pk=visitor.pk, key=visitor.key, kind=visitor.kind))
            else:
                with suppress(NotFoundError, ConflictError):  # or it loses to the other clicks
                    take_step(token, StepInput(Action.BROWSE))
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_request, range(16)))
    assert not any(model.objects.exists() for model in (Visitor, Visit, Event))


def test_opt_out_outlasts_unlinking_of_old_visits(client, town):
    post_start(client, like="testville:3")
    client.post("/me/learning/", {"learning": "off"})
    unlink_anonymous_history(before=timezone.now())
    assert list(Visit.objects.values_list("visitor", "trains")) == [(None, False)]
