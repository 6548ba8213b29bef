"""Interprets a typed query for a city: the one entry to the parser for pages and the API."""

from dataclasses import dataclass

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from entree.catalogue.labels import QUOTATION_MARKS
from entree.common.exceptions import ApplicationError
from entree.dining.queries import terms
from entree.dining.queries.context import get_lexicon, get_proper_names
from entree.dining.queries.parser import MAX_QUERY_LENGTH, parse_query
from entree.dining.queries.resolver import ResolvedTerm, TermResolver
from entree.dining.services.city_recommender import CityRecommender
from recommender.conditions import Context
from recommender.constraints import ConstraintKind
from recommender.queries import Query, deserialize_query, serialize_query
from recommender.visit import Position

MAX_QUERY_TERMS = 16
EMPTY_QUERY_MESSAGE = gettext_noop("Say what you would like, such as a cuisine, a price or a mood.")


@dataclass(frozen=True)
class InterpretedQuery:
    text: str
    terms: list[ResolvedTerm]  # in the order of the text

    @property
    def unparsed(self) -> list[str]:
        """The phrases that were not understood, and are only searched for."""
        return [
            self.text[slice(*resolved.term.span)]
            for resolved in self.terms
            if resolved.constraint["kind"] == ConstraintKind.KEYWORD
        ]

    @property
    def has_requirements(self) -> bool:
        """Whether it asks for something, and is not only a name or words to search for."""
        name_types = (terms.Keywords, terms.InCity, terms.LikeRestaurant)
        return any(
            not isinstance(resolved.term.meaning, name_types)
            or resolved.term.negated
            or resolved.constraint["kind"] in (ConstraintKind.TAG, ConstraintKind.DISH)
            for resolved in self.terms
        )

    @property
    def like_id(self) -> int | None:
        return _find_like_id([resolved.term for resolved in self.terms])

    @property
    def other_city_id(self) -> int | None:
        """The id of a city that the query names, if it is not the one that was searched."""
        meanings = (resolved.term.meaning for resolved in self.terms if not resolved.term.negated)
        return next((m.id for m in meanings if isinstance(m, terms.InCity) and m.id), None)

    def serialize(self, *, is_entry: bool) -> str:
        """Return the value of `Entry.query` or of a QUERY step."""
        kept = [
            resolved
            for resolved in self.terms
            if resolved.term.meaning != terms.InCity(None)
            and not (is_entry and resolved.term.meaning == terms.LikeRestaurant(self.like_id or 0))
        ]
        # The last constraint is never relaxed, so those that nothing satisfies come first.
        kept.sort(key=lambda r: (r.has_match, r.constraint["kind"] != ConstraintKind.KEYWORD))
        return serialize_query(Query(self.text, tuple(resolved.constraint for resolved in kept)))


def interpret_query(
    recommender: CityRecommender,
    text: str,
    reference_id: int | None = None,
    near: Position | None = None,
) -> InterpretedQuery:
    """Parse `text`, storing nothing. Raises `ApplicationError` if it is past a limit.

    Comparatives refer to a restaurant that `text` names, or else to `reference_id`.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise ApplicationError(
            _("A query holds at most {count} characters.").format(count=MAX_QUERY_LENGTH)
        )
    # PostgreSQL stores no NUL, and no database stores a lone surrogate.
    text = "".join(character if character.isprintable() else " " for character in text)
    snapshot = recommender.snapshot
    query_terms = parse_query(text, get_lexicon(snapshot), get_proper_names(snapshot))
    if len(query_terms) > MAX_QUERY_TERMS:
        raise ApplicationError(
            _("Ask for at most {count} things at once.").format(count=MAX_QUERY_TERMS)
        )
    context = Context(recommender.ranker.tag_index, near)
    reference_id = _find_like_id(query_terms) or reference_id
    resolver = TermResolver(snapshot, context, text, reference_id, timezone.now())
    return InterpretedQuery(text, resolver.resolve_terms(query_terms))


def list_unparsed_phrases(stored_query: str) -> list[str]:
    """Return the phrases of `stored_query` that were not understood."""
    return [
        constraint["label"].strip(QUOTATION_MARKS)
        for constraint in deserialize_query(stored_query).constraints
        if constraint["kind"] == ConstraintKind.KEYWORD
    ]


def _find_like_id(query_terms: list[terms.Term]) -> int | None:
    meanings = (term.meaning for term in query_terms if not term.negated)
    return next((m.id for m in meanings if isinstance(m, terms.LikeRestaurant)), None)
