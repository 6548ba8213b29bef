import csv
import re

import pytest

from entree.curation.dashboard.statistics import refresh_statistics
from entree.curation.merging import merge_restaurants, undo_merge
from entree.guide.models import DailyClicks
from tests.curation.helpers import create_logged_visit
from tests.site.helpers import parse_result_refs, post_start, post_step


@pytest.fixture
def download_referrals(curator_client):
    def download_rows(**query):
        refresh_statistics()
        response = curator_client.get("/admin/referrals/", {"format": "csv", **query})
        lines = response.getvalue().decode("utf-8-sig").splitlines()
        return {row.pop("id"): row for row in csv.DictReader(lines)}

    return download_rows


def test_referrals_count_screens_choices_and_clicks(
    client, curator_client, city, download_referrals
):
    screen_url = post_start(client)
    ref = parse_result_refs(client.get(screen_url))[0]
    create_logged_visit(city, ("choose", city.restaurants.get(ref=ref)))
    city.restaurants.filter(ref=ref).update(name="=1+1")
    choice = post_step(client, screen_url, "choose", restaurant=f"testville:{ref}")
    ping_urls = re.findall('ping="(.*?)"', client.get(choice["HX-Redirect"]).text)
    for url in (*ping_urls, ping_urls[0]):
        assert client.post(url).status_code == 204
    rows = download_referrals()
    assert len(rows) == 24 and sum(int(row["shown"]) for row in rows.values()) == 5
    assert rows[f"testville:{ref}"] == {
        **{"name": "'=1+1", "city": "Testville", "shown": "1", "chosen": "1"},
        **{"directions": "1", "book": "2", "website": "1"},
    }
    assert download_referrals(period="1997")[f"testville:{ref}"]["book"] == "0"
    for path in ("/admin/dashboard/", "/admin/referrals/"):
        assert curator_client.get(path).context["referral_rows"][0].counts == [1, 1, 1, 2, 1]


def test_clicks_follow_merge_and_its_undoing(client, city, download_referrals):
    for ref in "12":
        client.post(f"/testville/{ref}/clicks/website/")
    merge = merge_restaurants(city.restaurants.get(ref="1"), [city.restaurants.get(ref="2")])
    assert download_referrals(city=city.pk)["testville:1"]["website"] == "2"
    undo_merge(merge)
    assert download_referrals()["testville:1"]["website"] == "1"


def test_count_click_ignores_crawlers_and_unknown_links(client, city):
    assert client.get("/testville/1/clicks/website/").status_code == 405
    assert client.post("/testville/1/clicks/other/").status_code == 404
    assert client.post("/testville/none/clicks/website/").status_code == 404
    assert not DailyClicks.objects.exists()
    assert client.get("/admin/referrals/?format=csv").status_code == 302
