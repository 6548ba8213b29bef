"""The lexicon and the proper names against which a city's queries are parsed."""

from collections import ChainMap
from dataclasses import dataclass

from django.conf import settings
from django.utils import translation

from entree.catalogue.invalidation import get_catalogue_revision
from entree.catalogue.labels import translate_tag_name
from entree.catalogue.lookup import CityLookup
from entree.catalogue.models import Synonym, Tag, TagAlias
from entree.catalogue.search.cities import load_city_index
from entree.catalogue.search.tokenizer import tokenize_phrase
from entree.catalogue.snapshot import CitySnapshot
from entree.dining.cache import cache_per_snapshot, cache_per_vocabulary
from entree.dining.queries.lexicon import Lexicon
from entree.dining.queries.parser import ProperNames
from recommender.vocabulary import Facet

_MAX_AREA_SHARE = 0.8  # a word in more of the addresses is the city or its region


@dataclass(frozen=True)
class _CityWords:
    lookup: CityLookup

    def __contains__(self, word: object) -> bool:
        return any(word in index.ids_by_key for index in self.lookup.indexes)


@dataclass(frozen=True)
class _CityAreas:
    """The phrases that occur in addresses, at least as often as in names and descriptions."""

    lookup: CityLookup

    def __contains__(self, phrase: object) -> bool:
        names, descriptions, addresses, _ = self.lookup.indexes
        if not isinstance(phrase, tuple) or not all(
            word in addresses.ids_by_key for word in phrase
        ):
            return False
        masks = [
            self.lookup.match_words(index, phrase, allow_infix=False)
            for index in (addresses, names, descriptions)
        ]
        counts = [int(mask.sum()) for mask in masks]
        is_common = counts[0] > max(_MAX_AREA_SHARE * len(masks[0]), 20)
        return any(map(str.isalpha, phrase)) and not is_common and 0 < counts[0] == max(counts)


@cache_per_vocabulary
def get_lexicon(snapshot: CitySnapshot) -> Lexicon:
    vocabulary = snapshot.vocabulary.tags
    # Hidden tags restate a price or a grade, or are fragments such as "A". Card brands are not.
    tag_ids = {
        name: tag_id
        for name, tag_id in snapshot.vocabulary.ids_by_name.items()
        if (tag := vocabulary.get(tag_id))
        and tag.facet is not Facet.GRADE
        and (tag.facet is not Facet.NOISE or tag.name == "Cards accepted")
    }
    translated_ids: dict[str, int] = {}
    for language in settings.ENTREE_LANGUAGES:
        with translation.override(language):
            translated_ids |= {
                translate_tag_name(vocabulary[id_].name): id_ for id_ in tag_ids.values()
            }
    return Lexicon(tag_ids, dict(Synonym.objects.values_list("phrase", "meaning")), translated_ids)


@cache_per_snapshot
def get_proper_names(snapshot: CitySnapshot) -> ProperNames:
    whole_names = snapshot.lookup.indexes.whole_names.ids_by_key
    own_name = tokenize_phrase(snapshot.city.name)
    return ProperNames(
        restaurant_ids=dict(zip(whole_names, map(min, whole_names.values()), strict=True)),
        city_ids=ChainMap(
            {own_name: snapshot.city.pk}, load_city_index(get_catalogue_revision()).ids_by_name
        ),
        own_city_id=snapshot.city.pk,
        areas=_CityAreas(snapshot.lookup),
        words=_CityWords(snapshot.lookup),
    )


def is_known_phrase(text: str) -> bool:
    """Return whether `text` is one phrase of the lexicon, which a synonym can refer to."""
    tag_ids = dict(TagAlias.objects.values_list("key", "tag"))
    tag_ids |= dict(Tag.objects.values_list("key", "pk"))
    return tokenize_phrase(text) in Lexicon(tag_ids, {}).entries
