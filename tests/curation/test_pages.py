"""Permissions, query counts and invalid input, across every page of the admin."""

import re
from datetime import date

import pytest
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib import admin
from django.contrib.admin.models import ADDITION, LogEntry
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from entree.accounts.models import SavedPlace, User, Visitor
from entree.accounts.services import create_api_key
from entree.catalogue.models import Batch, Category, City, Dish, Restaurant, Synonym, Tag
from entree.catalogue.tombstones import delete_with_tombstones
from entree.curation.admin import pagination
from entree.curation.dashboard.statistics import refresh_statistics
from entree.curation.models import Merge
from entree.dining.services import get_city_recommender
from entree.experiments.models import Experiment
from entree.experiments.services import parse_variants, start_experiment
from entree.guide.models import DataSource, EditorialList, SiteSettings
from entree.imports.models import ImportRun, Upload
from entree.learning.models import ModelVersion
from entree.learning.tasks import request_retrain
from entree.visits.models import ActionScore, Event, FailedSearch, Order, Visit
from recommender.config import THESIS_SCORES
from tests.curation.helpers import create_logged_visit, get_admin_url
from tests.factories import make_city, make_restaurant, make_tag
from tests.guide.helpers import add_photo

MODELS = sorted(admin.site._registry, key=lambda model: model._meta.label)
CURATED_APPS = {"catalogue", "imports", "curation", "guide"}


def create_row_in_every_table(n):
    """The first restaurant, dish, visit and order each gain a related row too."""
    city, tag = make_city(f"Town {n}"), make_tag(f"Tag {n}")
    city.aliases.create(name=f"Old town {n}")
    tag.aliases.create(name=f"Other tag {n}")
    category = Category.objects.create(name=f"Heading {n}")
    category.aliases.create(name=f"Other heading {n}")
    restaurant = make_restaurant(city, f"Place {n}", [tag])
    first = Restaurant.objects.earliest("pk")
    first.tags.add(tag)
    dish = Dish.objects.create(restaurant=first, name=f"Dish {n}", category=category)
    dish.tags.add(tag)
    user = User.objects.create_user(f"user{n}")
    Group.objects.create(name=f"Group {n}")
    visitor = Visitor.objects.create(kind="browser", key=f"key{n}", user=user)
    SavedPlace.objects.create(visitor=visitor, restaurant=restaurant)
    create_logged_visit(city, ("cheaper", restaurant), ("choose", restaurant), visitor=visitor)
    visit = Visit.objects.earliest("pk")
    Event.objects.create(
        visit=visit, number=n + 2, action="tag", restaurant=restaurant, tag=tag, score=0
    )
    Order.objects.create(restaurant=restaurant, ref=str(n), visitor=visitor).lines.create(dish=dish)
    Order.objects.earliest("pk").lines.create(dish=dish)
    FailedSearch.objects.create(city=city, day=date(2020, 1, 1), words=f"words {n}")
    ActionScore.objects.create(action=list(THESIS_SCORES)[n], score=0)
    ModelVersion.objects.create(city=city, kind="dishes", status="live", arrays=b"")
    request_retrain(city, "dishes")
    create_api_key(f"Key {n}")
    start_experiment(Experiment(name=f"test-{n}", city=city), parse_variants("live,thesis", city))
    batch = Batch.objects.create(label=f"Batch {n}", published_at=timezone.now())
    ImportRun.objects.create(batch=batch, kind="menus", file_name="a.csv", row_count=0)
    Upload.objects.create(
        kind="restaurants", name="a.csv", uploaded_by=user, is_small=True
    ).parts.create(of="file", content=b"")
    LogEntry.objects.log_actions(user.pk, [restaurant], ADDITION)
    Merge.objects.create(kind="tag", kept_id=tag.pk, duplicate_ids=[], summary=f"Merge {n}")
    delete_with_tombstones(Restaurant.objects.filter(pk=make_restaurant(city, "Deleted").pk))
    SiteSettings.objects.get_or_create(pk=1)
    DataSource.objects.create(name=f"Source {n}", attribution="Invented")
    EditorialList.objects.create(city=city, title=f"List {n}", slug=f"list-{n}")
    EditorialList.objects.earliest("pk").entries.create(restaurant=restaurant)
    add_photo(first)
    Synonym.objects.create(phrase=f"phrase {n}", meaning="cheap")
    refresh_statistics()
    for record in (AccessAttempt, AccessFailureLog, AccessLog):
        counts = {"failures_since_start": 1} if record is AccessAttempt else {}
        record.objects.create(username=f"user{n}", **counts)


def get_model_urls(model):
    row = model._default_manager.earliest("pk")
    return [
        get_admin_url(model),
        get_admin_url(model, "add"),
        get_admin_url(row, "change"),
        get_admin_url(row, "delete"),
    ]


def count_queries_by_url(client):
    for city in City.objects.all():
        get_city_recommender(city)  # cached, as are the content types
    ContentType.objects.get_for_models(*MODELS)
    client.get("/admin/")  # the first request after a sign-in also saves the session
    counts = {}
    for url in ["/admin/", "/admin/dashboard/", *(a for m in MODELS for a in get_model_urls(m))]:
        with CaptureQueriesContext(connection) as queries:
            page = client.get(url)
        # Records that only the product writes cannot be added or deleted by hand.
        allowed = (200, 403) if url.endswith(("/add/", "/delete/")) else (200,)
        assert page.status_code in allowed, url
        assert " style=" not in page.text and "<style" not in page.text, url
        counts[re.sub(r"/[\da-f-]*\d[\da-f-]*/", "/", url)] = len(queries)
    return counts


@pytest.mark.slow
def test_query_count_is_independent_of_row_count(superuser_client):
    create_row_in_every_table(0)
    few = count_queries_by_url(superuser_client)
    for n in (1, 2, 3):
        create_row_in_every_table(n)
    assert count_queries_by_url(superuser_client) == few


def test_curator_cannot_view_people_or_settings(curator_client):
    create_row_in_every_table(0)
    home = curator_client.get("/admin/").text
    for model in MODELS:
        listed, added, changed, deleted = (
            curator_client.get(a).status_code for a in get_model_urls(model)
        )
        if model._meta.app_label in CURATED_APPS and model is not SiteSettings:
            assert (listed, changed) == (200, 200), model
        else:
            assert {listed, added, changed, deleted} == {403}, model
            assert get_admin_url(model) not in home
    assert "staff only" not in curator_client.get(get_admin_url(User)).text
    assert curator_client.get("/admin/dashboard/").status_code == 200
    assert curator_client.get(get_admin_url(Visit.objects.get(), "why")).status_code == 403
    assert curator_client.post(get_admin_url(City.objects.get(), "retrain")).status_code == 403
    assert (
        curator_client.post(get_admin_url(ModelVersion.objects.get(), "serve")).status_code == 403
    )
    visitors = {"app_label": "visits", "model_name": "visit", "field_name": "visitor"}
    assert curator_client.get("/admin/autocomplete/", visitors).status_code == 403


def test_dashboard_requires_permission(client, db):
    assert client.get("/admin/dashboard/").status_code == 302
    client.force_login(User.objects.create_user("staff", is_staff=True))
    assert client.get("/admin/dashboard/").status_code == 403


def test_migrate_keeps_added_curator_permissions(db):
    group = Group.objects.get(name="Curators")
    group.permissions.add(Permission.objects.get(codename="view_failedsearch"))
    before = set(group.permissions.all())
    emit_post_migrate_signal(0, False, "default")
    assert set(Group.objects.get(name="Curators").permissions.all()) == before


@pytest.mark.parametrize("value", ["unshown-9999-99-99", "9" * 40, "\0", "²"])
def test_invalid_filter_values_cause_no_server_error(superuser_client, city, value):
    for model in (Restaurant, City, Tag, Visit, Visitor, Order):
        specs = superuser_client.get(get_admin_url(model)).context["cl"].filter_specs
        for name in ("q", *(spec.expected_parameters()[0] for spec in specs)):
            assert superuser_client.get(get_admin_url(model), {name: value}).status_code < 500, (
                model,
                name,
            )
    for name in ("city", "period", "version"):
        assert (
            superuser_client.get("/admin/dashboard/", {"city": city.pk, name: value}).status_code
            < 500
        )
    sent = superuser_client.post(
        get_admin_url(Restaurant, "add"), {"city": value, "chosen_tags": value, "price": value}
    )
    assert sent.status_code == 200


def test_paginator_keeps_order(superuser_client, city):
    Restaurant.objects.bulk_create(
        Restaurant(city=city, ref=f"r{n}", name=f"Inn {n * 7 % 60:02}") for n in range(60)
    )
    second = (
        superuser_client.get(get_admin_url(Restaurant), {"q": "inn", "p": 2})
        .context["cl"]
        .result_list
    )
    assert [row.name for row in second] == [f"Inn {n}" for n in range(50, 60)]


def test_long_list_count_is_capped(superuser_client, city, monkeypatch):
    monkeypatch.setattr(pagination, "MAX_COUNT", 3)
    create_logged_visit(city, *[("browse", city.restaurants.first())] * 5)
    assert "3 or more" in superuser_client.get(get_admin_url(Event)).text


def test_lists_exclude_unpublished_rows(superuser_client, city):
    batch = Batch.objects.create(label="Under way")
    create_logged_visit(city, ("browse", city.restaurants.first()), batch=batch)
    Tag.with_staged.create(name="Unseen", batch=batch)
    for model, query in [(Visit, ""), (Event, ""), (Tag, "unseen")]:
        assert (
            superuser_client.get(get_admin_url(model), {"q": query}).context["cl"].result_count == 0
        )


def test_home_page_links_open(superuser_client):
    sections = superuser_client.get("/admin/").context["sections"]
    for link in (link for links in sections.values() for link in links):
        assert superuser_client.get(link.url).status_code == 200, link.url


def test_editable_list_has_one_save_button(curator_client):
    assert curator_client.get(get_admin_url(Tag)).text.count('name="_save"') == 1
