from datetime import timedelta

import pytest
from django.test import Client

from entree.accounts import confirmation
from entree.accounts.models import User
from entree.operations.retention import delete_expired_data
from entree.visits.models import Visit
from tests.accounts.helpers import (
    EMAIL,
    NEW_PASSWORD,
    NEW_PASSWORD_FIELDS,
    find_link,
    is_signed_in,
    sign_in,
    sign_up,
)
from tests.site.helpers import post_start


@pytest.fixture(autouse=True)
def enable_mail(settings, town):
    settings.ENTREE_SENDS_MAIL = True


def test_confirmation_signs_in_and_transfers_history(client, mailoutbox):
    post_start(client)
    assert EMAIL in client.get(sign_up(client).url).text
    link = find_link(mailoutbox[0])
    assert "Confirm" in client.get(link).text
    assert not is_signed_in(client)
    assert Visit.objects.get().visitor.user is None
    client.post(link)
    assert is_signed_in(client)
    assert Visit.objects.get().visitor.user.email == EMAIL


def test_confirmation_in_another_browser_needs_password(client, mailoutbox):
    sign_up(Client())
    for _ in range(2):
        client.post(find_link(mailoutbox[0]))
        assert not is_signed_in(client)
    sign_in(client)
    assert is_signed_in(client)


def test_sign_in_before_confirmation_sends_new_link(client, mailoutbox):
    sign_up(Client())
    post_start(client)
    sign_in(client)
    assert not is_signed_in(client)
    assert "Is this yours?" in client.post(find_link(mailoutbox[1]), follow=True).text


def test_unconfirmed_account_does_not_reserve_address(client, mailoutbox):
    other = Client()
    sign_up(other, password="someone else's guess")
    sign_up(client)
    stale_link, link = map(find_link, mailoutbox)
    assert "expired" in other.post(stale_link).text
    client.post(link)
    assert (is_signed_in(client), User.objects.count()) == (True, 1)


def test_confirmation_link_expires(client, mailoutbox, monkeypatch):
    sign_up(client)
    monkeypatch.setattr(confirmation, "CONFIRMATION_TIMEOUT", timedelta(seconds=-1))
    for link in (find_link(mailoutbox[0]), "/account/confirm/nonsense/"):
        assert "expired" in client.post(link).text
    assert User.objects.get().awaits_confirmation


def test_password_reset_confirms_address(client, mailoutbox):
    sign_up(Client())
    client.post("/account/forgot/", {"email": EMAIL})
    client.post(client.get(find_link(mailoutbox[1])).url, NEW_PASSWORD_FIELDS)
    sign_in(client, NEW_PASSWORD)
    assert is_signed_in(client)


def test_sign_in_needs_no_confirmation_once_mail_is_off(client, settings):
    sign_up(Client())
    settings.ENTREE_SENDS_MAIL = False
    sign_in(client)
    assert is_signed_in(client)


def test_retention_deletes_only_old_unconfirmed_accounts(client, mailoutbox):
    for email in ("old@example.com", "new@example.com", EMAIL):
        sign_up(client, email)
    client.post(find_link(mailoutbox[-1]))
    User.objects.exclude(email="new@example.com").update(date_joined="2020-01-01T00:00Z")
    delete_expired_data()
    assert {user.email for user in User.objects.all()} == {"new@example.com", EMAIL}
