"""Resolves a tag name as someone wrote it, or infers the facet and weights of a new one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Model, QuerySet

from entree.catalogue.default_vocabulary import read_broader_keys
from entree.catalogue.models import Tag, TagAlias
from entree.common.db import read_rows
from entree.common.text import normalize_name
from recommender.spelling import compute_spelling_key, is_negated, stem_words
from recommender.vocabulary import HIDDEN_FACETS, Facet

_FILLER_WORDS = frozenset(
    {"cuisine", "food", "restaurant", "kitchen", "cooking", "dish", "speciality"}
)
_MAX_PHRASE_WORDS = 4
# A diet or an access feature is never inferred, because diners rely on those.
_INFERABLE_FACETS = [
    facet for facet in Facet if facet not in {Facet.DIET, Facet.ACCESS, *HIDDEN_FACETS}
]


@dataclass(frozen=True)
class InferredTag:
    tag: Tag  # unsaved, with its key set
    related_ids: list[int]  # of the cuisines that its name contains


class Vocabulary:
    """Every published tag, under each of its names. Load it once for a whole import."""

    def __init__(self, tags: Iterable[Tag], aliases: Iterable[tuple[str, int]]) -> None:
        self.tags = {tag.pk: tag for tag in tags}
        self.by_key = {key: self.tags[pk] for key, pk in aliases if pk in self.tags}
        self.by_key |= {tag.key: tag for tag in self.tags.values()}
        self._by_spelling = {
            compute_spelling_key(key): tag
            for key, tag in self.by_key.items()
            if tag.facet not in HIDDEN_FACETS
        }

    @classmethod
    def load(cls) -> Vocabulary:
        aliases = [(key, tag) for _, key, tag in read_rows(TagAlias.objects.all(), "key", "tag")]
        return cls(Tag.objects.order_by("-pk"), aliases)

    def find_tag(self, name: str) -> Tag | None:
        """Return the tag with `name` as name or alias, ignoring plurals, word order and fillers."""
        key = normalize_name(name)
        if tag := self.by_key.get(key) or self._by_spelling.get(compute_spelling_key(key)):
            return tag
        content_words = [word for word in stem_words(key) if word not in _FILLER_WORDS]
        return self._by_spelling.get(compute_spelling_key(" ".join(content_words)))

    def get_implied_tag(self, tag: Tag) -> Tag | None:
        """Return the broader tag that `tag` implies, such as Vegetarian for Vegan."""
        return self.by_key.get(read_broader_keys().get(tag.key, ""))

    def infer_tag(self, name: str, *, is_cuisine: bool = False) -> InferredTag:
        """Infer the facet and weights of `name` from the known tag names that it contains.

        `is_cuisine` says that `name` came from a column of cuisines.
        """
        key = normalize_name(name)
        parts = (
            []
            if is_negated(key)
            else list(dict.fromkeys(self._iter_contained_tags(stem_words(key))))
        )
        cuisines = [part for part in parts if part.facet == Facet.CUISINE or part.names_a_cuisine]
        facets = {part.facet for part in parts}
        facet = next((facet for facet in _INFERABLE_FACETS if facet in facets), Facet.OTHER)
        if is_cuisine and facet is not Facet.STYLE:
            facet = Facet.CUISINE
        tag = Tag(
            name=name,
            key=key,
            facet=facet.value,
            names_a_cuisine=facet is not Facet.CUISINE and (is_cuisine or bool(cuisines)),
            liveliness=_sum_weights(part.liveliness for part in parts),
            creativity=_sum_weights(part.creativity for part in parts),
        )
        return InferredTag(tag, [cuisine.pk for cuisine in cuisines])

    def _iter_contained_tags(self, words: list[str]) -> Iterator[Tag]:
        """Yield the tags of the longest known phrases in `words`, from left to right."""
        start = 0
        while start < len(words):
            for end in range(min(start + _MAX_PHRASE_WORDS, len(words)), start, -1):
                if tag := self._by_spelling.get(compute_spelling_key(" ".join(words[start:end]))):
                    yield tag
                    break
            start = end


def find_tag(name: str) -> Tag | None:
    """Return the tag with `name` as its name or alias, without loading the vocabulary."""
    return find_by_name(Tag.objects.all(), name)


def find_by_name[Row: Model](rows: QuerySet[Row], name: str) -> Row | None:
    key = normalize_name(name)
    return rows.filter(key=key).first() or rows.filter(aliases__key=key).first()


def load_implied_diets() -> dict[int, Tag]:
    """Return the diet that each stricter diet implies, by the id of the stricter one."""
    diets = Vocabulary(Tag.objects.filter(facet=Facet.DIET), aliases=[])
    return {
        pk: broader for pk, tag in diets.tags.items() if (broader := diets.get_implied_tag(tag))
    }


def _sum_weights(parts: Iterable[float]) -> float:
    return round(max(-1.0, min(1.0, sum(parts))), 2)
