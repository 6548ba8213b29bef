"""Search as you type, in restaurants' names and in the names of tags."""

from functools import lru_cache

import numpy as np

from entree.catalogue.invalidation import get_vocabulary_revision
from entree.catalogue.models import City, Tag, TagAlias
from entree.catalogue.search.index import get_search_index
from entree.catalogue.search.name_index import (
    NO_MATCH_COST,
    TYPO_COST,
    NameIndex,
    find_lowest_cost_rows,
    tokenize_query,
)
from entree.common.db import read_rows
from recommender.vocabulary import HIDDEN_FACETS

_ALIAS_COST = 2  # added when an alias matches instead of the name


def search_restaurants(query: str, city: City | None) -> tuple[list[int], list[int]]:
    """Return the ids of all restaurants whose name matches `query`: in `city`, and elsewhere.

    Without `city`, all are in the first list. Typos are tolerated only there, and only if no name
    anywhere matches without them. The second list begins with the nearest city.
    """
    words = tokenize_query(query)
    if not words:
        return [], []
    index = get_search_index()
    local_mask = index.city_ids == city.pk if city else np.ones(len(index.ids), dtype=bool)
    costs = index.match_words(words, allow_typos=False)
    remote_rows = np.flatnonzero(~local_mask & (costs < NO_MATCH_COST))
    if city and len(remote_rows):
        distances = index.measure_city_distances(city)[remote_rows]
        remote_rows = remote_rows[np.lexsort((costs[remote_rows], distances))]
    if not (costs < NO_MATCH_COST).any():
        costs = index.match_words(words, allow_typos=True)
        for respaced in index.list_respacings(words):
            respaced_costs = index.match_words(respaced, allow_typos=False) + TYPO_COST // 2
            costs = np.minimum(costs, respaced_costs)
    local_rows = find_lowest_cost_rows(np.where(local_mask, costs, NO_MATCH_COST), len(costs))
    return index.ids[local_rows].tolist(), index.ids[remote_rows].tolist()


def complete_tag_names(query: str) -> list[Tag]:
    """Return the tags that have a name or alias which `query` begins, the closest first."""
    words = tokenize_query(query)
    if not words:
        return []
    index, tags, extra_costs = _load_tag_index(get_vocabulary_revision())
    costs = index.match_words(words, allow_typos=False) + extra_costs
    return list(dict.fromkeys(tags[row] for row in find_lowest_cost_rows(costs, len(tags))))


@lru_cache(maxsize=1)
def _load_tag_index(revision: int) -> tuple[NameIndex, list[Tag], np.ndarray]:
    """Return the index of the names and aliases of tags, and each row's tag and extra cost."""
    tags = Tag.objects.exclude(facet__in=HIDDEN_FACETS).in_bulk()
    aliases = read_rows(TagAlias.objects.all(), "name", "tag")
    names = [(tag.name, tag, 0) for tag in tags.values()]
    names += [(name, tags[tag], _ALIAS_COST) for _, name, tag in aliases if tag in tags]
    extra_costs = np.array([cost for _, _, cost in names], dtype=np.int32)
    return NameIndex(name for name, _, _ in names), [tag for _, tag, _ in names], extra_costs
