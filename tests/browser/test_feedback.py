"""The question about a diner's last choice, on a phone."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from entree.visits.models import Event, Feedback
from tests.site.helpers import create_sample_city


def test_returning_diner_answers_once(phone, axe_findings):
    create_sample_city()
    phone.goto("/testville/")
    phone.get_by_role("button", name="Show me places").tap()
    phone.get_by_role("button", name="This is the one").tap()
    expect(phone.get_by_text("Keep looking")).to_be_visible()
    Event.objects.update(created_at=timezone.now() - timedelta(days=1))

    phone.goto("/testville/")
    assert axe_findings(phone) == []
    question = phone.get_by_role("form", name="Did you go to")
    question.get_by_text("Quiet", exact=True).tap()
    question.get_by_role("button", name="Yes, it was good").tap()
    expect(phone.get_by_text("Your answer helps other diners")).to_be_visible()
    expect(question).to_have_count(0)
    assert list(Feedback.objects.values_list("outcome", "was_quiet")) == [("enjoyed", True)]
