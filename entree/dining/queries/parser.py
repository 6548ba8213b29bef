"""Parses a query into terms. Each step looks a bounded way ahead, so the time is linear."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from entree.catalogue.search.tokenizer import CURRENCY_SIGNS, Phrase, tokenize_text
from entree.dining.queries.lexicon import MAX_PHRASE_WORDS, Entry, Lexicon
from entree.dining.queries.quantities import Cursor, Lexeme, combine_times, parse_quantity
from entree.dining.queries.terms import (
    AnyTag,
    Area,
    AxisDegree,
    InCity,
    Keywords,
    LikeRestaurant,
    Meaning,
    OpenAt,
    PriceLevel,
    Proximity,
    Term,
)

MAX_QUERY_LENGTH = 300
_MAX_AREA_WORDS = 4
_ROLE_MEANINGS: dict[str, Meaning] = {
    "near_me": Proximity(),
    "closer": Proximity(is_comparative=True),
    "in_town": InCity(None),
    "open": OpenAt(),
    "now": OpenAt(),
    "today": OpenAt(day_offset=0),
    "tomorrow": OpenAt(day_offset=1),
}


@dataclass(frozen=True)
class ProperNames:
    """The names that a query in one city can hold, as `tokenize_phrase` returns them."""

    restaurant_ids: Mapping[Phrase, int] = field(default_factory=dict)
    city_ids: Mapping[Phrase, int] = field(default_factory=dict)
    own_city_id: int | None = None
    areas: Container[Phrase] = frozenset()
    words: Container[str] = frozenset()  # of names, addresses, descriptions and menus


def parse_query(query: str, lexicon: Lexicon, names: ProperNames) -> list[Term]:
    """Return the terms of `query` in order. Words that mean nothing else become `Keywords`."""
    lexemes = list(_iter_lexemes(query, lexicon, names))
    terms: list[Term] = []
    negation_start: int | None = None
    follows_or = False
    index = 0
    while index < len(lexemes):
        lexeme = lexemes[index]
        if parsed := _parse_meaning(lexemes, index):
            meaning, index = parsed
            start = lexeme.span[0] if negation_start is None else negation_start
            term = Term(meaning, (start, lexemes[index - 1].span[1]), negation_start is not None)
            _append_term(terms, term, follows_or)
            negation_start, follows_or = None, False
            continue
        if "negation" in lexeme.roles:
            negation_start = lexeme.span[0]
        elif lexeme.roles & {"but", "separator"}:
            negation_start = None
        follows_or |= "or" in lexeme.roles
        index += 1
    return terms


def _iter_lexemes(query: str, lexicon: Lexicon, names: ProperNames) -> Iterator[Lexeme]:
    tokens = tokenize_text(query)
    typed = [token.text for token in tokens]
    corrected = [lexicon.correct_word(word, names.words) for word in typed]
    index, previous_roles = 0, frozenset[str]()
    while index < len(tokens):
        word_count, entry = lexicon.match_phrase(corrected, index)
        name_length, name = _match_name(typed, index, lexicon, names, previous_roles)
        is_introduced = bool(previous_roles & {"like", "than"})
        if name and (name_length > word_count or entry is None or is_introduced):
            word_count, entry = name_length, Entry(name)
        entry = entry or _parse_symbol(typed[index])
        end = index + word_count
        span = (tokens[index].start, tokens[end - 1].end)
        yield Lexeme(tuple(typed[index:end]), span, entry.meaning, entry.number, entry.roles)
        # "like the Blue Door": an article does not end the introduction of a name.
        index, previous_roles = end, previous_roles if entry.roles == {"filler"} else entry.roles


def _match_name(
    words: Sequence[str], start: int, lexicon: Lexicon, names: ProperNames, roles: frozenset[str]
) -> tuple[int, Meaning | None]:
    """Return the word count and meaning of the longest name at `start`, after a word with `roles`.

    A name made only of common words, such as "Thai Place", needs "like" before it.
    """
    for end in range(min(start + MAX_PHRASE_WORDS, len(words)), start, -1):
        phrase = tuple(words[start:end])
        is_distinctive = not lexicon.words.issuperset(phrase)
        restaurant_id, city_id = names.restaurant_ids.get(phrase), names.city_ids.get(phrase)
        if restaurant_id and roles & {"like", "than"}:
            return len(phrase), LikeRestaurant(restaurant_id)
        # Thousands of towns share their names with other words, so only "in" overrides those.
        is_own_city = city_id is not None and city_id == names.own_city_id
        is_new = is_distinctive and not all(word in names.words for word in phrase)
        if city_id and (is_own_city or is_new or "in" in roles):
            return len(phrase), InCity(None if is_own_city else city_id)
        if is_distinctive and phrase in names.areas:
            return len(phrase), Area(phrase)
        if restaurant_id and is_distinctive and len(phrase) > 1:
            return len(phrase), LikeRestaurant(restaurant_id)
    return 0, None


def _parse_symbol(text: str) -> Entry:
    if text[0] in CURRENCY_SIGNS:
        return Entry(PriceLevel(len(text)), roles=frozenset({"currency"}))
    if text.isascii() and text[0].isdigit() and text[-1].isdigit() and text.upper() == text:
        return Entry(number=float(text.replace(",", ".").replace(":", ".")))
    return Entry(roles=frozenset({"separator"} if text in ",;" else ()))


def _parse_meaning(lexemes: Sequence[Lexeme], index: int) -> tuple[Meaning, int] | None:
    """Return the meaning that begins at `index` and the index after it, or None for a filler."""
    lexeme = lexemes[index]
    if parsed := parse_quantity(lexemes, index) or _parse_area(lexemes, index):
        return parsed
    role_meanings = (meaning for role, meaning in _ROLE_MEANINGS.items() if role in lexeme.roles)
    if meaning := lexeme.meaning or next(role_meanings, None):
        return meaning, index + 1
    if not (lexeme.is_unknown or lexeme.words[0].isdigit()):
        return None
    end = index + 1
    while end < min(len(lexemes), index + MAX_PHRASE_WORDS) and lexemes[end].is_unknown:
        if _parse_area(lexemes, end, needs_street=True) and end > index + 1:
            break
        end += 1
    return Keywords(_join_words(lexemes[index:end])), end


def _parse_area(
    lexemes: Sequence[Lexeme], index: int, *, needs_street: bool = False
) -> tuple[Meaning, int] | None:
    """Parse "downtown", "Elm Street", or unknown words after a preposition: "in the Marais"."""
    cursor = Cursor(lexemes, index)
    has_preposition = cursor.accept_role("in")
    if has_preposition and cursor.current and len(cursor.current.words[0]) == len("the"):
        cursor.accept_role("filler")
    start = cursor.index
    if cursor.current and isinstance(cursor.current.meaning, Area | InCity):
        return cursor.current.meaning, start + 1
    if cursor.accept_role("area"):
        return Area(lexemes[start].words), cursor.index
    while cursor.current and cursor.index < start + _MAX_AREA_WORDS:
        is_number = cursor.index == start and cursor.current.number is not None
        if not (cursor.current.is_unknown or is_number):
            break
        cursor.index += 1
    has_name = any(
        lexeme.is_unknown and not lexeme.roles for lexeme in lexemes[start : cursor.index]
    )
    is_street = cursor.index > start and cursor.accept_role("street")
    if is_street or (has_name and has_preposition and not needs_street):
        return Area(_join_words(lexemes[start : cursor.index])), cursor.index
    return None


def _join_words(lexemes: Sequence[Lexeme]) -> Phrase:
    return tuple(word for lexeme in lexemes for word in lexeme.words)


def _append_term(terms: list[Term], term: Term, follows_or: bool) -> None:
    """Append `term`, or merge it into the last term if it is an alternative or part of one time."""
    previous = terms[-1] if terms else None
    merged: Meaning | None = None
    match previous and previous.meaning, term.meaning:
        case AnyTag(first_ids), AnyTag(second_ids) if follows_or and previous:
            merged = AnyTag(first_ids + second_ids) if previous.negated >= term.negated else None
        case OpenAt() as first, OpenAt() as second if not follows_or:
            merged = combine_times(first, second)
        case Proximity(is_comparative=False) as first, Proximity(is_comparative=False) as second:
            merged = Proximity(first.radius_km or second.radius_km)
        case AxisDegree() as first, AxisDegree() as second if first == second:
            merged = first
    if previous and merged:
        terms[-1] = replace(previous, meaning=merged, span=(previous.span[0], term.span[1]))
    else:  # "no sushi or oysters" negates both
        terms.append(
            replace(term, negated=True) if follows_or and previous and previous.negated else term
        )
