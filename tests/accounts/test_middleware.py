from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from entree.accounts.models import SavedPlace, StoredRedirect, User, Visitor
from entree.dining.middleware import SIGNED_IN_COOKIE
from tests.accounts.helpers import EMAIL, NEW_PASSWORD_FIELDS, PASSWORD, CsrfClient, is_signed_in

SIGN_UP_FIELDS = {"email": EMAIL, "password": PASSWORD}
SIGN_IN_FIELDS = {"username": EMAIL, "password": PASSWORD}


@pytest.fixture
def diner(town):
    client = CsrfClient()
    client.submit_form("/account/sign-up/", SIGN_UP_FIELDS)
    client.submit_form("/me/survey/?city=testville", {"must": "Vegetarian"})
    return client


def sign_out(client):
    client.post_form("/account/sign-out/", client.open_form("/account/"))


def expire_session(client):
    Session.objects.all().delete()
    del client.cookies["sessionid"]


def change_password_elsewhere(client):
    user = User.objects.get()
    user.set_password("changed on another device")
    user.save()


@pytest.mark.parametrize("end_sign_in", [sign_out, expire_session, change_password_elsewhere])
@pytest.mark.parametrize("has_browsed_since", [False, True])
def test_forms_do_nothing_after_sign_in_has_ended(diner, end_sign_in, has_browsed_since):
    page = diner.open_form("/me/")
    end_sign_in(diner)
    if has_browsed_since:
        diner.get("/testville/")
    for path, fields in {
        "/me/erase/": {},
        "/me/download/": {},
        "/me/save/": {"save": "testville:3"},
        "/me/learning/": {"learning": "off"},
        "/me/remove/": {"must": Visitor.objects.get().must_haves.get().pk},
        "/visits/": {"city": "testville"},
        "/account/delete/": {},
    }.items():
        response = diner.copy_cookies().post_form(path, page | fields)
        assert response.status_code == 403, path
        assert "You are signed out" in response.text
    visitor = Visitor.objects.get()
    assert visitor.learns
    assert visitor.must_haves.exists()
    assert not SavedPlace.objects.exists()


def test_form_does_not_act_on_next_account(diner):
    page = diner.open_form("/me/")
    sign_out(diner)
    diner.submit_form("/account/sign-up/", {"email": "bo@example.com", "password": PASSWORD})
    assert "before you signed in" in diner.post_form("/account/delete/", page).text
    assert User.objects.count() == 2


def test_expired_sign_in_is_reported_once(diner):
    diner.get("/me/")
    expire_session(diner)
    assert "You have been signed out" in diner.get("/testville/").text
    assert "You have been signed out" not in diner.get("/testville/").text
    diner.submit_form("/account/sign-in/", SIGN_IN_FIELDS)
    assert is_signed_in(diner)


@pytest.mark.parametrize(("is_staff", "expected_days"), [(False, 364), (True, 13)])
def test_session_is_extended_by_use(diner, is_staff, expected_days):
    User.objects.update(is_staff=is_staff)
    Session.objects.update(expire_date=timezone.now() + timedelta(hours=1))
    diner.cookies[SIGNED_IN_COOKIE] = "2020-01-01"
    diner.get("/testville/")
    assert (Session.objects.get().expire_date - timezone.now()).days == expected_days
    assert "sessionid" not in diner.get("/testville/").cookies


@pytest.mark.parametrize(
    ("page_path", "path", "fields", "message", "stays_signed_in"),
    [
        (
            "/account/password/",
            "/account/password/",
            {"old_password": PASSWORD, **NEW_PASSWORD_FIELDS},
            "Your password is changed",
            True,
        ),
        ("/me/", "/me/erase/", {}, "are erased", True),
        ("/account/", "/account/delete/", {}, "are deleted", False),
        ("/account/", "/account/sign-out/", {}, "Testville", False),
    ],
)
def test_duplicate_post_gets_first_response(
    diner, page_path, path, fields, message, stays_signed_in
):
    fields = diner.open_form(page_path) | fields
    second = diner.copy_cookies()
    diner.post_form(path, fields)
    assert message in second.post_form(path, fields, follow=True).text
    assert is_signed_in(second) == stays_signed_in


def test_stored_response_expires(diner):
    fields = diner.open_form("/account/")
    diner.post_form("/account/sign-out/", fields)
    StoredRedirect.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    assert diner.post_form("/account/sign-out/", fields).status_code == 403
    assert not StoredRedirect.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_concurrent_sign_ups_all_sign_in():
    client = CsrfClient()
    fields = client.open_form("/account/sign-up/") | SIGN_UP_FIELDS

    def submit_sign_up(other):
        try:
            other.post_form("/account/sign-up/", fields)
            return is_signed_in(other)
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(submit_sign_up, [client.copy_cookies() for _ in range(3)]))
    assert (User.objects.count(), Session.objects.count()) == (1, 1)
