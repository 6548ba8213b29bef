import re

from tests.factories import make_restaurant
from tests.guide.helpers import add_photo, make_list, parse_json_ld
from tests.site.helpers import parse_result_refs, post_start, post_step

NOINDEX = '<meta name="robots" content="noindex">'


def parse_locations(response):
    return re.findall("<loc>(.*?)</loc>", response.text)


def test_sitemap_lists_canonical_indexable_pages(client, city):
    make_list(city, "12")
    make_restaurant(city, "Hidden", status="hidden")
    make_restaurant(city, "Zoë", ref="zoë")
    [index_url] = re.findall("Sitemap: (.*)", client.get("/robots.txt").text)
    sections = parse_locations(client.get(index_url))
    urls = [url for section in sections for url in parse_locations(client.get(section))]
    assert len(urls) == 25 + 5
    for url in urls:
        text = client.get(url).text
        assert f'<link rel="canonical" href="{url}">' in text and NOINDEX not in text


def test_canonical_url_keeps_only_page_number(client, city):
    make_restaurant(city, "One more")
    response = client.get("/cities/testville/?page=2&utm_source=mail")
    assert 'canonical" href="http://testserver/cities/testville/?page=2"' in response.text


def test_visits_personal_pages_and_filtered_lists_are_not_indexed(client, city):
    screen_url = post_start(client)
    ref = parse_result_refs(client.get(screen_url))[0]
    choice_url = post_step(client, screen_url, "choose", restaurant=f"testville:{ref}")[
        "HX-Redirect"
    ]
    paths = [
        "/me/",
        "/me/saved/",
        "/account/sign-in/",
        "/search/?q=a",
        "/cities/testville/?price=1",
    ]
    for path in (screen_url, choice_url, *paths):
        text = client.get(path).text
        assert text.count(NOINDEX) == 1 and "canonical" not in text
    assert "Disallow: /visits/" in client.get("/robots.txt").text


def test_restaurant_page_has_json_ld_and_share_image(client, city):
    restaurant = city.restaurants.get(ref="0")
    city.restaurants.filter(ref="0").update(name="</script>Heron", longitude=0)
    image_url = "http://testserver" + add_photo(restaurant).get_absolute_url()
    response = client.get("/testville/0/")
    data = parse_json_ld(response)
    assert (data["@type"], data["name"], data["image"]) == (
        "Restaurant",
        "</script>Heron",
        image_url,
    )
    assert (data["servesCuisine"], data["geo"]["longitude"]) == (["Thai"], 0)
    assert f'og:image" content="{image_url}"' in response.text
