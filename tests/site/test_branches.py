import re

from tests.factories import make_restaurant
from tests.site.helpers import CENTRE


def create_branch(city, ref, latitude_offset=None, name="Noodle Bar", **fields):
    if latitude_offset is not None:
        fields |= {"latitude": CENTRE[0] + latitude_offset, "longitude": CENTRE[1]}
    return make_restaurant(city, name, ref=ref, **fields)


def get_branch_links(client, ref):
    """Return `(ref, link text)` for each link to another branch."""
    section = client.get(f"/testville/{ref}/").text.partition("Other branches")[2]
    links = re.findall(r'<a href="/testville/(\w+)/">(.*?)</a>', section.partition("</section>")[0])
    return [(ref, re.sub("<.*?>", "", text)) for ref, text in links]


def test_branches_are_sorted_by_distance(client, city):
    create_branch(city, "here", 0)
    create_branch(city, "unplaced")
    create_branch(city, "far", 0.1, address="9 Hill <Road>")
    create_branch(city, "near", -0.002, name="Noodle Express", chain="Noodle Bar")
    assert get_branch_links(client, "here") == [
        ("near", "Noodle Express 200 m"),
        ("far", "9 Hill &lt;Road&gt; 11 km"),
        ("unplaced", "Noodle Bar"),
    ]


def test_branches_omit_distance_without_position(client, city):
    create_branch(city, "here")
    create_branch(city, "other", 0, address="1 Quay Street")
    assert get_branch_links(client, "here") == [("other", "1 Quay Street")]


def test_branches_exclude_closed_and_hidden(client, city):
    create_branch(city, "here")
    create_branch(city, "closed", status="closed")
    create_branch(city, "hidden", status="hidden")
    assert "Other branches" not in client.get("/testville/here/").text


def test_branches_are_limited_to_nearest_hundred(client, city):
    for n in reversed(range(103)):
        create_branch(city, f"b{n}", n / 100)
    assert [ref for ref, _ in get_branch_links(client, "b0")] == [f"b{n}" for n in range(1, 101)]
