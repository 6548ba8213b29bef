"""What the search box finds: the matches of a request, restaurants by name, tags and cities."""

from collections.abc import Sequence
from dataclasses import dataclass

from entree.catalogue.models import City, Tag
from entree.catalogue.search.cities import find_named_city, search_cities
from entree.catalogue.search.restaurants import complete_tag_names, search_restaurants
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.queries import InterpretedQuery, interpret_query
from entree.dining.services.recommenders import get_city_recommender
from recommender.ranking import rank_matches
from recommender.visit import Entry, Visit

_MAX_CITIES = _MAX_TAGS = 4


@dataclass(frozen=True)
class SearchResults:
    city: City | None  # where the query applies; None if the diner must still choose
    query: InterpretedQuery | None  # set if the text is a request; see `is_request`
    restaurant_ids: list[int]  # all of them, in order
    tags: list[Tag]  # completions of a text that is no request yet
    cities: list[City]


def run_search(text: str, city: City | None, must_have_ids: Sequence[int] = ()) -> SearchResults:
    """Search for `text` from the page of `city`, or from the home page. Stores nothing."""
    cities = [
        other for other in search_cities(text, _MAX_CITIES, allow_typos=False) if other != city
    ]
    largest_cities = search_cities("", _MAX_CITIES)
    if not largest_cities:
        return SearchResults(city, None, [], [], [])
    if city is None and not cities:
        city = largest_cities[0] if len(largest_cities) == 1 else find_named_city(text)
    recommender = get_city_recommender(city or largest_cities[0])
    query = interpret_query(recommender, text)
    if city and query.has_requirements and query.other_city_id:
        city = City.objects.get(pk=query.other_city_id)
        recommender = get_city_recommender(city)
        query = interpret_query(recommender, text)
    local_ids, remote_ids = search_restaurants(text, city)
    if city is None:
        if is_request(query, None, local_ids) and not cities:
            return SearchResults(None, query, local_ids, [], largest_cities)
        cities = cities if cities or local_ids else search_cities(text, _MAX_CITIES)
        return SearchResults(None, None, local_ids, [], cities)
    match_ids = _list_match_ids(recommender, query, must_have_ids)
    if is_request(query, city, local_ids):
        # Names that hold the words come last: "Thai Lantern" may have no tags. A request that
        # rules something out, or that has several parts, is not a name.
        named_ids = local_ids if len(query.terms) == 1 and not query.terms[0].term.negated else []
        ids = list(dict.fromkeys(match_ids + named_ids)) if match_ids else local_ids
        return SearchResults(city, query, ids, [], cities)
    ids = list(dict.fromkeys(local_ids + match_ids + remote_ids))
    used_tag_ids = recommender.snapshot.catalogue.column
    tags = [tag for tag in complete_tag_names(text) if tag.pk in used_tag_ids]
    return SearchResults(city, None, ids, tags[:_MAX_TAGS], cities)


def is_request(
    query: InterpretedQuery, city: City | None, named_ids: list[int] | None = None
) -> bool:
    """Return whether `query` asks for something, and is not a misspelt or unfinished name.

    "Caffe zoe" parses as a cuisine and a stray word, but all of it matches a name in `city`.
    `named_ids` are those matches, if the caller has searched for them already.
    """
    if not (query.has_requirements and query.unparsed):
        return query.has_requirements
    return not (search_restaurants(query.text, city)[0] if named_ids is None else named_ids)


def _list_match_ids(
    recommender: CityRecommender, query: InterpretedQuery, must_have_ids: Sequence[int]
) -> list[int]:
    """Return the restaurants that satisfy all of `query`, as a visit would rank them."""
    if not (query.has_requirements or query.unparsed):
        return []
    entry = Entry(
        like=query.like_id, must=tuple(must_have_ids), query=query.serialize(is_entry=True)
    )
    rows = rank_matches(recommender.ranker, recommender.match_constraints(Visit(entry), None))
    return recommender.snapshot.catalogue.ids[rows].tolist()
