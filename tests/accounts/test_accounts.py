from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.test import Client
from django.utils import timezone

from entree.accounts.models import SavedPlace, User, Visitor
from entree.visits.models import Visit
from entree.visits.selectors import load_profile
from tests.accounts.helpers import (
    EMAIL,
    NEW_PASSWORD,
    NEW_PASSWORD_FIELDS,
    PASSWORD,
    create_history,
    find_link,
    is_signed_in,
    list_names,
    sign_in,
    sign_up,
)
from tests.site.helpers import post_start

pytestmark = pytest.mark.usefixtures("town")


def lock_out(client):
    for _ in range(5):
        response = sign_in(client, "wrong")
    return response


def test_account_takes_over_history_that_diner_claims(client):
    phone = Client()
    screen_urls = [post_start(client), post_start(phone)]
    for browser, refs in ((client, "12"), (phone, "23")):
        for ref in refs:
            browser.post("/me/save/", {"save": f"testville:{ref}"})
    sign_up(client)
    assert phone.post(sign_in(phone).url, {"history": "mine"}).url == "/me/"
    assert Visitor.objects.get().user.email == EMAIL
    assert SavedPlace.objects.count() == 3
    for browser in (client, phone):
        assert [browser.get(url).status_code for url in screen_urls] == [200, 200]


def test_sign_in_asks_before_taking_over_history(client):
    sign_up(Client())
    create_history(client)
    question_url = sign_in(client).url
    assert "Must-haves: Vegetarian" in client.get(question_url).text
    assert "Vegetarian" not in client.get("/me/").text
    client.post(question_url, {"history": "other"})
    assert "Vegetarian" not in client.get("/me/").text
    client.post("/account/sign-out/")
    assert "Vegetarian" in client.get("/me/").text


def test_sign_in_without_history_asks_nothing(client):
    sign_up(Client())
    assert sign_in(client).url == "/me/"


def test_sign_up_can_leave_history_in_browser(client):
    create_history(client)
    assert "1 visit. 1 saved place" in client.get("/account/sign-up/").text
    sign_up(client, leave_history="on")
    assert Visit.objects.get().visitor.user is None


def test_claimed_opt_out_keeps_what_account_has_learned(client):
    phone = Client()
    sign_up(phone)
    create_history(phone)
    profile = load_profile(Visitor.objects.get())
    client.post("/me/learning/", {"learning": "off"})
    post_start(client)
    client.post(sign_in(client).url, {"history": "mine"})
    assert load_profile(Visitor.objects.get()) == profile
    assert profile.liked
    assert list(Visit.objects.order_by("pk").values_list("trains", flat=True)) == [True, False]


def test_sign_up_keeps_opt_out(client):
    client.post("/me/learning/", {"learning": "off"})
    sign_up(client)
    assert not Visitor.objects.get(user__email=EMAIL).learns


def test_sign_out_hides_history_from_next_person(client):
    screen_url = post_start(client, must="Vegetarian")
    client.post("/me/save/", {"save": "testville:12"})
    sign_up(client)
    assert list_names(Visitor.objects.get().must_haves) == ["Vegetarian"]
    for path in ("/testville/", "/me/", "/me/survey/", "/me/saved/", "/testville/12/"):
        assert "no-store" in client.get(path)["Cache-Control"]
    client.post("/account/sign-out/")
    assert client.get(screen_url).status_code == 404
    assert "Café Zoë" not in client.get("/me/saved/").text


@pytest.mark.parametrize(
    ("email", "password"),
    [("ADA@example.com", PASSWORD), ("bo", PASSWORD), ("bo@example.com", "password"), ("\0", "")],
)
def test_sign_up_rejects_taken_address_or_weak_password(client, email, password):
    sign_up(Client())
    assert "errorlist" in sign_up(client, email, password).text
    assert User.objects.count() == 1


def test_password_change_signs_out_other_devices(client):
    sign_up(client)
    phone = Client()
    sign_in(phone)
    rejected = client.post("/account/password/", {"old_password": "no", **NEW_PASSWORD_FIELDS})
    assert "errorlist" in rejected.text
    client.post("/account/password/", {"old_password": PASSWORD, **NEW_PASSWORD_FIELDS})
    assert (is_signed_in(client), is_signed_in(phone)) == (True, False)


def test_forgot_password_reports_site_without_mail(client, mailoutbox):
    sign_up(Client())
    assert "not set up to send mail" in client.post("/account/forgot/", {"email": EMAIL}).text
    assert mailoutbox == []


def test_reset_link_works_once_and_lifts_lockout(client, settings, mailoutbox):
    sign_up(Client())
    settings.ENTREE_SENDS_MAIL = True
    lock_out(client)
    assert "/reset/" not in client.post("/account/forgot/", {"email": EMAIL}, follow=True).text
    link = find_link(mailoutbox[0])
    client.post(client.get(link).url, NEW_PASSWORD_FIELDS)
    assert sign_in(client, NEW_PASSWORD).status_code == 302
    assert "expired" in Client().get(link, follow=True).text


def test_lockout_offers_reset_and_is_not_extended_by_attempts(client):
    sign_up(Client())
    response = lock_out(client)
    assert (response.status_code, response["Retry-After"]) == (429, "900")
    assert 'href="/account/forgot/"' in response.text
    locked_at = timezone.now() - timedelta(minutes=14)
    AccessAttempt.objects.update(attempt_time=locked_at)
    assert sign_in(client).status_code == 429
    assert AccessAttempt.objects.get().attempt_time == locked_at


def test_delete_account_rejects_staff(admin_client):
    admin_client.post("/account/delete/")
    assert User.objects.exists()
