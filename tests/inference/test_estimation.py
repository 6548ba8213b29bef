"""The lexicon and the estimators, on invented restaurants."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.default_vocabulary import read_default_tags
from entree.catalogue.estimates import Evidence, Source
from entree.common.text import normalize_name
from entree.inference.lexicon import load_lexicon
from entree.inference.opinions import Opinions
from recommender.vocabulary import MUST_HAVE_FACETS, Facet, Tag
from tests.inference.helpers import get_value, infer_restaurant

ENTRIES = [entry for entries in load_lexicon().entries_by_key.values() for entry in entries]


def test_lexicon_names_only_default_tags_that_are_no_must_haves():
    facets = {normalize_name(tag.name): tag.facet for tag in read_default_tags()}
    inferable = {normalize_name(entry.concept.tag) for entry in ENTRIES if entry.concept.tag}
    assert (inferable | load_lexicon().tag_prices.keys()) - facets.keys() == set()
    assert not {facets[key] for key in inferable} & MUST_HAVE_FACETS


@pytest.mark.parametrize(
    ("quiet", "negated", "inventive", "classic"),
    [
        (
            "It is a quiet room.",
            "It is not a quiet room.",
            "The food is inventive.",
            "The food is traditional.",
        ),
        (
            "Es ist hier ruhig.",
            "Es ist hier nicht ruhig.",
            "Die Küche ist kreativ.",
            "Die Küche ist gutbürgerlich.",
        ),
        (
            "La salle est calme.",
            "La salle n'est pas calme.",
            "Une cuisine créative.",
            "Une cuisine de terroir.",
        ),
        (
            "Il locale è tranquillo.",
            "Il locale non è tranquillo.",
            "Il menu è molto innovativo.",
            "Piatti della tradizione.",
        ),
        (
            "Es muy tranquilo.",
            "El comedor no es tranquilo.",
            "Es cocina de autor.",
            "La cocina es muy casera.",
        ),
    ],
)
def test_description_is_read_in_five_languages(quiet, negated, inventive, classic):
    assert get_value("liveliness", description=quiet) < 0.4
    assert get_value("liveliness", description=negated) > 0.55
    assert get_value("creativity", description=inventive) > 0.6
    assert get_value("creativity", description=classic) < 0.45


@pytest.mark.parametrize(
    "description",
    [
        "Not fancy but quiet.",
        "No sign outside. Quiet inside.",
        "It is not only quiet.",
        "No frills and quiet.",
        "It is never too loud.",
        "Far from noisy.",
        "It isn’t noisy.",
    ],
)
def test_negation_has_limited_scope(description):
    assert get_value("liveliness", description=description) < 0.5


def test_evidence_quotes_phrase_with_its_context():
    estimate = infer_restaurant(description="A hushed dining room above the harbour.").axes[
        "liveliness"
    ]
    assert estimate.evidence == (Evidence(Source.DESCRIPTION, "hushed dining room"),)
    estimate = infer_restaurant(description="It is never loud, even on Fridays.").axes["liveliness"]
    assert estimate.evidence == (Evidence(Source.DESCRIPTION, "never loud"),)


def test_longer_phrase_hides_shorter_one():
    assert get_value("liveliness", "Heron Bar") > 0.5
    assert get_value("liveliness", "Heron Sushi Bar") is None
    assert get_value("creativity", description="It is hung with modern art.") is None


def test_price_follows_venue_cuisine_hours_and_menu():
    assert get_value("price") is None
    assert get_value("price", "Stadtimbiss") < get_value("price", "Kirchenwirt") < 0.5
    assert get_value("price", tags=[Tag(1, "French", Facet.CUISINE)]) > 0.5
    assert get_value("price", hours="Mo-Fr 07:00-15:00") < get_value("price", hours="18:00-23:00")
    assert get_value("price", "Stadtimbiss", menu_price_ratio=2.5) > 0.5


def test_quality_ignores_cuisine():
    for name in ("French", "Steakhouses", "Pizza", "Kebab"):
        assert get_value("quality", tags=[Tag(1, name, Facet.CUISINE)]) is None


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"description": "An award-winning kitchen."}, Source.AWARD),
        ({"description": "White tablecloths and a sommelier."}, Source.SETTING),
        ({"opinions": Opinions(chooser_count=8)}, Source.CHOICES),
        ({"name": "Stadtimbiss", "opinions": Opinions(verdict=1)}, Source.CURATOR),
    ],
)
def test_quality_names_its_source(fields, source):
    estimate = infer_restaurant(**fields).axes["quality"]
    assert estimate.value > 0.5
    assert estimate.evidence[0].source is source


def test_cuisine_is_inferred_unless_stated():
    assert "thai" in infer_restaurant("Bangkok Garden").tags
    assert infer_restaurant("Bangkok Garden", tags=[Tag(1, "Sushi", Facet.CUISINE)]).tags == {}
    assert infer_restaurant(description="This is not a Thai kitchen.").tags == {}


def test_cuisine_needs_share_of_menu():
    others = [f"Dish {number}" for number in range(20)]
    assert infer_restaurant(dishes=["Chicken Tikka", *others]).tags == {}
    curries = ["Chicken Tikka", "Garlic Naan", "Lamb Korma", "Saag Paneer", "Biryani"]
    assert list(infer_restaurant(dishes=[*curries, *others]).tags) == ["indian"]


def test_occasion_is_inferred_unless_negated():
    assert "good for groups" in infer_restaurant(description="The hall is ideal for groups.").tags
    assert infer_restaurant(description="It is not suitable for groups.").tags == {}


_PHRASES = st.sampled_from([" ".join(entry.patterns).replace("*", "") for entry in ENTRIES])
_TEXTS = st.lists(_PHRASES | st.text(max_size=8), max_size=12).map(" ".join)


@given(name=_TEXTS, description=_TEXTS, dishes=st.lists(_TEXTS, max_size=3), hours=st.text())
def test_estimates_are_in_range_and_quote_their_input(name, description, dishes, hours):
    attributes = infer_restaurant(name, dishes, description=description, hours=hours)
    for estimate in (*attributes.axes.values(), *attributes.tags.values()):
        assert 0 <= estimate.value <= 1
        assert 0 <= estimate.confidence <= 1
        assert estimate.evidence
        for source, text in estimate.evidence:
            assert source is not Source.DESCRIPTION or text in " ".join(description.split())
