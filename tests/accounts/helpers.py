"""Functions that use the account pages through the test client."""

import re
from copy import deepcopy
from urllib.parse import urlencode

from django.test import Client

from tests.site.helpers import post_start, post_step

EMAIL, PASSWORD = "ada@example.com", "a long table by the window"
NEW_PASSWORD = "another good one"
NEW_PASSWORD_FIELDS = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}


class CsrfClient(Client):
    """Checks CSRF tokens, so that each POST belongs to a page, as in a browser."""

    def __init__(self):
        super().__init__(enforce_csrf_checks=True)

    def open_form(self, path):
        """Return the hidden fields that the forms of the page at `path` post."""
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(path).text)[1]
        return {"csrfmiddlewaretoken": token}

    def post_form(self, path, fields, **options):
        content_type = "application/x-www-form-urlencoded"
        return self.post(path, urlencode(fields), content_type, **options)

    def submit_form(self, path, fields, **options):
        return self.post_form(path, self.open_form(path) | fields, **options)

    def copy_cookies(self):
        """Return a client with the current cookies, as the second request of a double tap has."""
        other = CsrfClient()
        other.cookies = deepcopy(self.cookies)
        return other


def sign_up(client, email=EMAIL, password=PASSWORD, **fields):
    return client.post("/account/sign-up/", {"email": email, "password": password, **fields})


def sign_in(client, password=PASSWORD):
    return client.post("/account/sign-in/", {"username": "Ada@Example.com", "password": password})


def is_signed_in(client):
    return client.get("/account/").status_code == 200


def create_history(client):
    """Store a visit that chooses a Thai restaurant, a saved place, a taste and a must-have."""
    screen_url = post_start(client, like="testville:12", wish="Thai", price=2, open_now="on")
    screen_url = post_step(client, screen_url, "cheaper")["HX-Push-Url"]
    post_step(client, screen_url, "choose")
    client.post("/me/save/", {"save": "testville:3"})
    client.post("/me/survey/?city=testville", {"taste": "Greek", "must": "Vegetarian"})


def list_names(tags):
    return sorted(tags.values_list("name", flat=True))


def find_link(message):
    return re.search(r"/account/\S+", message.body)[0]
