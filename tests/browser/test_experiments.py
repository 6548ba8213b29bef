import numpy as np
import pytest
from playwright.sync_api import expect

from entree.accounts.models import User
from entree.experiments.models import Enrollment
from entree.visits.models import Event, Visit
from tests.factories import make_city
from tests.loop.factories import populate_city
from tests.platform.conftest import create_experiment


@pytest.fixture
def city(transactional_db):
    return populate_city(make_city(), size=12)


@pytest.mark.parametrize("has_script", [True, False])
def test_participant_reaches_questionnaire_on_other_origin(
    city, open_page, live_server, tmp_path, axe_findings, has_script
):
    (consent := tmp_path / "consent.txt").write_text("We record your clicks.\n\nIt takes a minute.")
    url = f"http://127.0.0.1:{live_server.thread.port}/about/?code="  # the site is on localhost
    create_experiment(
        "live,thesis", f"--consent={consent}", f"--questionnaire={url}{{participant}}"
    )
    page = open_page(viewport={"width": 360, "height": 740}, java_script_enabled=has_script)
    page.goto("/study/spring/?participant=P7")
    if has_script:
        assert axe_findings(page) == []
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="Surprise me").click()
    page.get_by_role("button", name="This is the one").first.click()
    expect(page).to_have_url(f"{url}P7")


def test_report_plots_difference(city, page, axe_findings):
    User.objects.create_superuser("owner", password="secret")
    experiment, random = create_experiment("live,popularity,thesis"), np.random.default_rng(0)
    for variant, choice_rate in zip(experiment.variants.all(), (0.6, 0.2, 0.55), strict=True):
        enrollments = [Enrollment(experiment=experiment, variant=variant) for _ in range(200)]
        visits = Visit.objects.bulk_create(
            Visit(city=city, token=row.pk, enrollment_id=row.pk)
            for row in Enrollment.objects.bulk_create(enrollments)
        )
        Event.objects.bulk_create(
            Event(visit=visit, number=random.geometric(0.3), action="choose", score=1)
            for visit in visits
            if random.random() < choice_rate
        )
    page.goto(f"/admin/experiments/experiment/{experiment.pk}/change/")
    page.locator("#id_username").fill("owner")
    page.locator("#id_password").fill("secret")
    page.keyboard.press("Enter")
    choice_rates = page.get_by_role("table", name="Choice rate")
    expect(choice_rates.get_by_role("row", name="popularity")).to_contain_text("Worse")
    expect(choice_rates.locator("circle")).to_have_count(2)
    assert axe_findings(page) == []
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("“spring” has ended.")).to_be_visible()
