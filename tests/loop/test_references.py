import json

from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.models import Restaurant
from entree.visits.references import (
    ReferenceResolver,
    load_successors,
    serialize_entry,
    serialize_profile,
    serialize_screen,
)
from recommender.ranking import Screen
from recommender.visit import Entry, Profile

ids = st.lists(st.integers(1, 50), unique=True, max_size=5).map(tuple)
optional_ids = st.none() | st.integers(0, 50)
optional_values = st.none() | st.floats(0, 1)
entries = st.builds(
    Entry,
    like=optional_ids,
    like_tags=ids,
    like_price=optional_values,
    like_quality=optional_values,
    wishes=ids,
    price=optional_values,
    must=ids,
    surprise=optional_ids,
)


def round_trip_json(data):
    return json.loads(json.dumps(data))


@given(entries, st.builds(Profile, ids, ids), st.builds(Screen, ids, ids, st.booleans()))
def test_serializers_round_trip(entry, profile, screen):
    resolver = ReferenceResolver({})
    assert resolver.load_entry(round_trip_json(serialize_entry(entry))) == entry
    assert resolver.load_profile(round_trip_json(serialize_profile(profile))) == profile
    assert resolver.load_screen(round_trip_json(serialize_screen(screen))) == screen


def test_resolver_follows_merges_in_every_column():
    resolver = ReferenceResolver({7: 3})
    assert resolver.load_entry({"like": 7}).like == 3
    assert resolver.load_profile({"liked": [7, 1]}).liked == (3, 1)
    assert resolver.load_screen({"results": [7, 2, 3]}).results == (3, 2)


def test_load_successors_follows_merges_and_omits_deletions(town):
    kept, merged, deleted = Restaurant.objects.values_list("pk", flat=True)[:3]
    Restaurant.objects.filter(pk=merged).update(merged_into=kept, status="hidden")
    Restaurant.objects.filter(pk=deleted).delete()
    assert load_successors([kept, merged, deleted]) == {kept: kept, merged: kept}
