"""Event scores, and "Why this order?"."""

import math

import pytest

from entree.catalogue.selectors import get_restaurant
from entree.visits.models import ActionScore, Event, Visit
from tests.curation.helpers import create_logged_visit, get_admin_url, run_action, submit_form
from tests.loop.factories import ApiDiner


def test_changed_score_applies_to_next_click(client, superuser_client, city):
    def get_browse_score():
        diner = ApiDiner(client)
        diner.take_step("browse", restaurant=diner.ids[0])
        return Event.objects.latest("pk").score

    assert get_browse_score() == -0.5
    submit_form(superuser_client, get_admin_url(ActionScore, "add"), action="browse", score="-0.1")
    assert get_browse_score() == -0.1
    changes = {"form-0-score": "-0.2", "_save": "Save"}
    submit_form(superuser_client, get_admin_url(ActionScore), **changes)
    assert get_browse_score() == -0.2
    run_action(superuser_client, "delete_selected", [ActionScore.objects.get()], post="yes")
    assert get_browse_score() == -0.5


def test_replay_factors_multiply_to_each_probability(client, superuser_client, city):
    diner = ApiDiner(client, like="testville:3")
    shown_ids = [diner.ids]
    diner.take_step("nicer", restaurant=diner.ids[0])
    shown_ids.append(diner.ids)
    page_url = f"https://example.com/visits/{diner.screen['visit']}/1/"
    [visit] = superuser_client.get(get_admin_url(Visit), {"q": page_url}).context["cl"].result_list
    response = superuser_client.get(get_admin_url(visit, "why"))
    tables = response.context["tables"]
    assert [[listing.public_id for listing, _ in t.screen.results] for t in tables] == shown_ids
    for table in tables:
        assert f"{table.screen.results[0][0].name} leads" in response.text
        assert [row.title for row in table.rows if not row.description] == []
        for column, (_, attribution) in enumerate(table.screen.results):
            product = math.exp(sum(row.factors[column].log_value for row in table.rows))
            assert product / 20 == pytest.approx(attribution.probability, rel=0.05)


def test_replay_names_withdrawn_restaurants(client, superuser_client, city):
    hidden, deleted = map(get_restaurant, ApiDiner(client).ids[:2])
    run_action(superuser_client, "hide", [hidden])
    deleted.delete()
    text = superuser_client.get(get_admin_url(Visit.objects.get(), "why")).text
    assert f"{hidden.name} (result 1), hidden since; result 2, deleted since." in text
    assert " leads " not in text


def test_replay_handles_logged_visit(superuser_client, city):
    first, second, third = city.restaurants.all()[:3]
    visit = create_logged_visit(city, ("entry", first), ("cheaper", second), ("choose", third))
    run_action(superuser_client, "hide", [second])
    response = superuser_client.get(get_admin_url(visit, "why"))
    assert len(response.context["tables"]) == 3
    assert "would get today" in response.text


def test_replay_handles_visit_without_events(superuser_client, city):
    url = get_admin_url(create_logged_visit(city), "why")
    assert superuser_client.get(url).context["tables"] == []
