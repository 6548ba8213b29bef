from django.conf import settings

from entree.dining.cache import get_cached, get_or_load

MAX_BYTES = settings.ENTREE_CACHE_MB * 2**20


def test_get_or_load_reloads_only_for_new_revision():
    key, values = object(), iter("ab")
    loaded = [get_or_load(key, revision, lambda: next(values)) for revision in (1, 1, 2, 2)]
    assert loaded == ["a", "a", "b", "b"]


def test_get_or_load_evicts_least_recently_used():
    first, second, third = object(), object(), object()
    for key in (first, second, first, third):
        get_or_load(key, 1, lambda: "value", lambda value: MAX_BYTES // 2)
    assert [get_cached(key) for key in (first, second, third)] == ["value", None, "value"]


def test_get_or_load_caches_value_larger_than_cache():
    key = object()
    get_or_load(key, 1, lambda: "value", lambda value: 2 * MAX_BYTES)
    assert get_cached(key) == "value"
