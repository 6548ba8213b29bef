import pytest
from django.contrib.admin.models import LogEntry
from django_tasks_db.models import DBTaskResult

from entree.catalogue.models import Restaurant, Tag
from entree.curation.models import Merge, Proposal
from entree.operations.task_queue import run_next_task
from tests.curation.helpers import get_admin_url, parse_form_fields, run_action
from tests.factories import make_city, make_tag

PENDING = "continues in the background"


@pytest.fixture(autouse=True)
def lower_inline_limits(monkeypatch):
    for name in (
        *("admin.actions.MAX_INLINE_ROWS", "admin.deletion.MAX_INLINE_ROWS"),
        *("admin.history._MAX_INLINE_CHANGES", "background.MAX_INLINE_REFERENCES"),
    ):
        monkeypatch.setattr(f"entree.curation.{name}", 0)


def finish_tasks(client):
    """Run the worker, and return the next page of the admin."""
    while run_next_task():
        pass
    return client.get("/admin/").text


def test_long_edit_runs_once_in_worker_and_reports_once(superuser_client, city):
    rows = list(city.restaurants.all()[:3])
    for _ in range(2):
        page = run_action(superuser_client, "hide", rows).text
    assert page.count(f"Editing 3 restaurants {PENDING}") == 1
    assert not Restaurant.objects.filter(status="hidden").exists()
    rows[0].delete()
    assert "Hidden: 2 restaurants." in finish_tasks(superuser_client)
    assert Restaurant.objects.filter(status="hidden").count() == LogEntry.objects.count() == 2
    page = superuser_client.get("/admin/").text
    assert PENDING not in page
    assert "Hidden: 2 restaurants." not in page


def test_long_deletion_runs_in_worker(superuser_client, city):
    confirmation = run_action(superuser_client, "delete_selected", list(city.restaurants.all()[:2]))
    superuser_client.post(get_admin_url(Restaurant), parse_form_fields(confirmation))
    assert city.restaurants.count() == 20
    assert "Deleted: 2 restaurants." in finish_tasks(superuser_client)
    assert city.restaurants.count() == 18


def test_long_merge_and_its_undo_run_in_worker(superuser_client, city):
    kept = make_city("<b>Ville", slug="ville")
    assert (
        PENDING in run_action(superuser_client, "merge_selected", [kept, city], kept=kept.pk).text
    )
    page = finish_tasks(superuser_client)
    assert "Undo…</a>" in page
    assert "<b>Ville" not in page
    assert kept.restaurants.count() == 20
    url = get_admin_url(Merge.objects.get(), "undo")
    assert PENDING in superuser_client.post(url, follow=True).text
    assert "Undone: Merged" in finish_tasks(superuser_client)
    assert kept.restaurants.count() == 0


def test_refused_merge_reports_its_reason(superuser_client, city):
    kept = make_city("Sample", slug="sample", source="sample")
    run_action(superuser_client, "merge_selected", [kept, city], kept=kept.pk)
    assert "failed. An invented town cannot be merged" in finish_tasks(superuser_client)


def test_accepted_proposal_leaves_the_list_before_worker_runs(superuser_client, city):
    tags = [make_tag(name) for name in ("Rooftop bar", "Roof top bar")]
    city.restaurants.first().tags.add(*tags)
    members = [tag.pk for tag in tags]
    proposal = Proposal.objects.create(subject="tags", kind=1, name="Rooftop bar", members=members)
    data = {"proposal": proposal.pk, "decision": "merge", "members": members}
    response = superuser_client.post("/admin/tidy/tags/", data, follow=True)
    assert (response.context["cards"], DBTaskResult.objects.count()) == ([], 1)
    assert "Merged “Roof top bar” into" in finish_tasks(superuser_client)
    assert Tag.objects.filter(pk__in=members).count() == 1
