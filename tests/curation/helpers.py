"""Submitting the admin's forms as a browser would, and creating logged visits."""

from datetime import UTC, datetime
from html.parser import HTMLParser
from typing import override
from uuid import uuid4

from django.urls import reverse

from entree.visits.models import Event, Visit

LOG_TIME = datetime(1997, 3, 4, tzinfo=UTC)


def get_admin_url(row_or_model, view="changelist"):
    opts = row_or_model._meta
    args = [] if isinstance(row_or_model, type) else [row_or_model.pk]
    return reverse(f"admin:{opts.app_label}_{opts.model_name}_{view}", args=args)


def run_action(client, action, rows, query="", **confirmation):
    """Run `action` on `rows`, or on all that `query` finds, and submit any `confirmation`."""
    url = get_admin_url(type(rows[0])) + query
    data = {"action": action, "_selected_action": [row.pk for row in rows], "index": 0}
    response = client.post(url, data | {"select_across": int(bool(query))}, follow=True)
    if not confirmation:
        return response
    data = parse_form_fields(response) | confirmation | {"answered": ""}
    return client.post(url, data, follow=True)


def submit_form(client, url, **changes):
    """Load the form at `url`, and submit it with `changes`."""
    return client.post(url, parse_form_fields(client.get(url)) | changes, follow=True)


def parse_form_fields(response):
    """Return the values that a browser would submit from `response`, as lists by name."""
    parser = _FormParser()
    parser.feed(response.text)
    return {
        name: [value.replace("\r\n", "\n").replace("\n", "\r\n") for value in values]
        for name, values in parser.values.items()
    }


class _FormParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.select_name, self.textarea_name = {}, None, None

    @override
    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, input_type = attributes.get("name"), attributes.get("type")
        if tag == "select":
            self.select_name = name
        elif tag == "textarea":
            self.textarea_name = name
        elif tag == "option" and "selected" in attributes:
            self.values.setdefault(self.select_name, []).append(attributes["value"])
        elif tag == "input" and input_type in ("checkbox", "radio"):
            if "checked" in attributes:
                self.values.setdefault(name, []).append(attributes.get("value", "on"))
        elif tag == "input" and name and input_type != "submit":
            self.values.setdefault(name, []).append(attributes.get("value", ""))

    @override
    def handle_data(self, data):
        if self.textarea_name:
            self.values[self.textarea_name] = [data.removeprefix("\n")]
            self.textarea_name = None


def create_logged_visit(city, *events, when=LOG_TIME, **fields):
    """Create a visit from an imported log. `events` are `(action, restaurant)` pairs."""
    visit = Visit.with_staged.create(
        city=city, channel="log", token=uuid4().hex, started_at=when, **fields
    )
    Event.objects.bulk_create(
        Event(
            visit=visit,
            number=number,
            action=action,
            restaurant=restaurant,
            score=0,
            created_at=when,
        )
        for number, (action, restaurant) in enumerate(events)
    )
    return visit
