"""What a dish's heading and name say about its course, its diets and its cuisine."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from django.conf import settings

from entree.catalogue.default_vocabulary import read_broader_keys
from entree.common.text import normalize_name
from recommender.dishes.data import Course
from recommender.spelling import stem_words

_MAX_PHRASE_WORDS = 3
_LIST_SEPARATORS = re.compile(r"[,/+|;]")
_ACCOMPANIMENT = re.compile(r"\+|\b(with|in|on|mit|avec|con|s|se)\b(?<!['’]s)", re.IGNORECASE)
_VOLUME = re.compile(r"(?<=\d)(?=(ml|cl|ltr)\b)")


class PhraseMatcher[Label]:
    """Finds the phrases of a lexicon in normalized text. A phrase may have several labels."""

    def __init__(self, phrases_by_label: Mapping[Label, str]) -> None:
        self._labels: dict[str, list[Label]] = defaultdict(list)
        for label, phrases in phrases_by_label.items():
            for phrase in phrases.split(","):
                self._labels[" ".join(stem_words(phrase))].append(label)

    def find_labels(self, text: str) -> list[Label]:
        """Return the labels of the longest matches in `text`, from left to right."""
        words, labels, start = stem_words(text), [], 0
        while start < len(words):
            length, matched_labels = self._match_start(words[start : start + _MAX_PHRASE_WORDS])
            labels += matched_labels
            start += length
        return labels

    def _match_start(self, words: list[str]) -> tuple[int, list[Label]]:
        for length in range(len(words), 0, -1):
            if labels := self._labels.get(" ".join(words[:length])):
                return length, labels
        stems = (f"{words[0][:length]}*" for length in range(len(words[0]), 2, -1))
        return 1, next(filter(None, map(self._labels.get, stems)), [])


class DishClassification(NamedTuple):
    course: Course | None
    dish_type: str  # such as "rice"; empty if unknown


class MenuLexicon:
    """The content of `fixtures/vocabulary/menus.toml`. Diets and cuisines are tag keys."""

    def __init__(self, source: str) -> None:
        data = tomllib.loads(source)
        diets = data["diets"]
        self._headings = PhraseMatcher({Course(k): v for k, v in data["headings"].items()})
        self._names = PhraseMatcher(
            {
                DishClassification(Course(course), dish_type): phrases
                for course, types in data["names"].items()
                for dish_type, phrases in types.items()
            }
        )
        self._statements = PhraseMatcher({key: diet["statements"] for key, diet in diets.items()})
        self._hints = PhraseMatcher(
            {k: diet["hints"] for k, diet in diets.items() if "hints" in diet}
        )
        self._conflicts = PhraseMatcher(
            {
                key: ",".join(data["ingredients"][group] for group in diet["conflicts"])
                for key, diet in diets.items()
                if "conflicts" in diet
            }
        )
        self._kitchen_wide = {key for key, diet in diets.items() if diet.get("kitchen_wide")}
        self._hedges = PhraseMatcher({True: data["qualifiers"]["hedges"]})
        conjunctions = "|".join(
            word.strip() for word in data["qualifiers"]["conjunctions"].split(",")
        )
        self._conjunctions = re.compile(f" (?:{conjunctions}) ")
        self._cuisines = PhraseMatcher(data["cuisines"])

    def classify_dish(self, name: str, heading: str) -> DishClassification:
        """Take the course from `heading`, or else from `name`, and the type from `name`."""
        head = _VOLUME.sub(" ", normalize_name(_ACCOMPANIMENT.split(name)[0] or name))
        by_name = [DishClassification(None, ""), *self._names.find_labels(head)][-1]
        courses = self._headings.find_labels(normalize_name(heading))
        if not courses or courses[0] == by_name.course:
            return by_name
        return DishClassification(courses[0], "")

    def find_stated_diets(self, name: str, heading: str, description: str) -> set[str]:
        """Return the diets that `name` or `heading` states and that no ingredient contradicts."""
        stated = self._parse_statement(name) | self._parse_statement(heading)
        if not stated or self._hedges.find_labels(normalize_name(f"{heading} {name}")):
            return set()
        return stated - self._find_conflicts(f"{name} {description}")

    def find_probable_diets(self, text: str, restaurant_diets: set[str]) -> set[str]:
        """Return the diets that a dish described by `text` is likely, but not known, to meet."""
        hinted = set(self._hints.find_labels(normalize_name(text)))
        return (hinted | (restaurant_diets & self._kitchen_wide)) - self._find_conflicts(text)

    def find_cuisines(self, name: str) -> set[str]:
        """Return the cuisines of which the dish `name` is typical."""
        return set(self._cuisines.find_labels(normalize_name(name)))

    def _find_conflicts(self, text: str) -> set[str]:
        """Return the diets that exclude an ingredient named in `text`."""
        return set(self._conflicts.find_labels(normalize_name(text)))

    def _parse_statement(self, text: str) -> set[str]:
        """Return the diets that every part of `text` states: none for "Fish and vegetarian"."""
        parts = [
            part
            for item in _LIST_SEPARATORS.split(text)
            for part in self._conjunctions.split(normalize_name(item))
        ]
        return set.intersection(*(_add_implied(self._statements.find_labels(p)) for p in parts))


def _add_implied(diets: Iterable[str]) -> set[str]:
    return {*diets, *filter(None, map(read_broader_keys().get, diets))}


@cache
def get_menu_lexicon() -> MenuLexicon:
    path = settings.BASE_DIR / "fixtures" / "vocabulary" / "menus.toml"
    return MenuLexicon(path.read_text(encoding="utf-8"))
