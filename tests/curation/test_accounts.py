"""Users, visitors and API keys in the admin."""

import pytest
from django.contrib.auth.models import Group

from entree.accounts.models import ApiKey, User, Visitor
from entree.accounts.services import ensure_visitor
from entree.visits.models import Visit
from tests.curation.helpers import (
    create_logged_visit,
    get_admin_url,
    parse_form_fields,
    run_action,
    submit_form,
)
from tests.loop.factories import ApiDiner


@pytest.mark.parametrize("flag", ["is_superuser", "is_staff", "is_active"])
def test_last_superuser_cannot_be_demoted(superuser_client, flag):
    url = get_admin_url(User.objects.get(), "change")
    data = parse_form_fields(superuser_client.get(url))
    del data[flag]
    assert "only superuser" in superuser_client.post(url, data).text
    User.objects.create_superuser("second")
    superuser_client.post(url, data)
    assert not getattr(User.objects.get(username="owner"), flag)


def test_last_superuser_cannot_be_deleted(superuser_client):
    response = run_action(superuser_client, "delete_selected", [User.objects.get()])
    assert "Make another superuser first" in response.text
    submit_form(superuser_client, get_admin_url(User.objects.get(), "delete"), post="yes")
    assert User.objects.exists()


def test_user_form_does_not_expose_password_hash(superuser_client):
    user = User.objects.create_user("other", password="a long password")
    assert user.password not in superuser_client.get(get_admin_url(user, "change")).text


@pytest.mark.parametrize("uses_action", [True, False])
def test_new_curator_can_open_admin(client, superuser_client, uses_action):
    user = User.objects.create_user("newcomer")
    if uses_action:
        run_action(superuser_client, "make_curators", [user])
    else:
        group = Group.objects.get(name="Curators")
        submit_form(superuser_client, get_admin_url(user, "change"), groups=group.pk)
    client.force_login(user)
    assert client.get("/admin/catalogue/restaurant/").status_code == 200


def test_api_key_is_shown_once_and_works_until_revoked(client, superuser_client, city):
    response = submit_form(superuser_client, get_admin_url(ApiKey, "add"), name="Till")
    secret, key = response.context["secret"], ApiKey.objects.get()
    assert secret in response.text and "no-store" in response["Cache-Control"]
    for url in (get_admin_url(key, "change"), get_admin_url(ApiKey)):
        assert secret not in superuser_client.get(url).text
    headers = {"Authorization": f"Bearer {secret}"}
    assert ApiDiner(client, headers, customer="c").response.status_code == 200
    superuser_client.post(get_admin_url(key, "revoke"))
    assert ApiDiner(client, headers, customer="c").response.status_code == 401


def test_customer_is_found_by_id_and_erased(superuser_client, city):
    visitor = ensure_visitor(Visitor.Kind.CUSTOMER, "c-17")
    create_logged_visit(city, ("choose", city.restaurants.first()), visitor=visitor)
    response = superuser_client.get(get_admin_url(Visitor), {"q": "c-17"})
    assert list(response.context["cl"].result_list) == [visitor]
    submit_form(superuser_client, get_admin_url(visitor, "delete"))
    assert not Visit.objects.exists() and not Visitor.objects.exists()
