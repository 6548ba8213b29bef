from collections import Counter

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.default_vocabulary import (
    install_vocabulary,
    read_broader_keys,
    read_default_tags,
)
from entree.catalogue.models import Tag, TagAlias
from entree.catalogue.vocabulary import Vocabulary, find_tag
from entree.common.text import normalize_name
from recommender.spelling import compute_spelling_key
from recommender.vocabulary import HIDDEN_FACETS, Facet

pytestmark = pytest.mark.django_db


@pytest.fixture
def vocabulary():
    return Vocabulary.load()


def test_default_tags_cover_each_entree_code_once():
    assert sorted(code for tag in read_default_tags() for code in tag.codes) == list(range(257))


def test_find_tag_resolves_entree_labels(shared_data):
    by_code = {code: tag for tag in read_default_tags() for code in tag.codes}
    for line in (shared_data / "entree/data/features.txt").read_text().splitlines():
        code, label = line.split("\t")
        if int(code) in (56, 78, 170, 208):
            assert by_code[int(code)].name.endswith("not rated")
        else:
            assert find_tag(label).name == by_code[int(code)].name


def test_default_tags_have_distinct_spellings():
    owners = {
        (
            normalize_name(name)
            if tag.facet in HIDDEN_FACETS
            else compute_spelling_key(normalize_name(name)),
            tag.name,
        )
        for tag in read_default_tags()
        for name in (tag.name, *tag.aliases)
    }
    assert [key for key, count in Counter(key for key, _ in owners).items() if count > 1] == []
    assert Tag.objects.count() == len(read_default_tags())


def test_related_cuisines_exist_and_are_symmetric():
    names = {tag.name for tag in read_default_tags()}
    assert {other for tag in read_default_tags() for other in tag.related} <= names
    assert find_tag("Thai") in find_tag("Vietnamese").related.all()
    assert find_tag("Vietnamese") in find_tag("Thai").related.all()


def test_install_vocabulary_keeps_curator_edits():
    Tag.objects.filter(name="Romantic").update(liveliness=0.3)
    find_tag("Quirky").delete()
    TagAlias.objects.filter(name="Terrace").delete()
    install_vocabulary()
    assert find_tag("Romantic").liveliness == 0.3
    assert find_tag("Quirky") is find_tag("Terrace") is None


def test_install_vocabulary_adds_new_names(monkeypatch):
    thai = next(tag for tag in read_default_tags() if tag.name == "Thai")
    added = type(thai)(**vars(thai) | {"name": "Lanna", "aliases": ["Khan Tok", "Isan"]})
    monkeypatch.setattr(
        "entree.catalogue.default_vocabulary.read_default_tags",
        lambda: [*read_default_tags(), added],
    )
    install_vocabulary()
    assert find_tag("khan tok").name == "Lanna"
    assert find_tag("Isan").name == "Thai"
    assert find_tag("Lanna") in find_tag("Vietnamese").related.all()


def test_tag_rename_keeps_former_name_as_alias():
    tag = find_tag("Bar-B-Q")
    tag.name = "Barbecue"
    tag.full_clean(exclude=["batch"])
    tag.save()
    assert find_tag("Bar-B-Q") == find_tag("Barbecue") == tag
    assert not TagAlias.objects.filter(key="barbecue").exists()


def test_tags_and_aliases_cannot_share_a_name():
    with pytest.raises(ValidationError, match="Dining Outdoors"):
        Tag(name="terrace").clean()
    with pytest.raises(ValidationError, match="Merge"):
        TagAlias(name="Thai", tag=find_tag("Asian")).clean()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("terrace", "Dining Outdoors"),
        ("Tex Mex", "Tex-Mex"),
        ("BURGERS", "Hamburgers"),
        ("Contemporary American", "American (Contemporary)"),
        ("Mediterranean Cuisine", "Mediterranean"),
        ("gluten_free", "Gluten-free"),
        ("Gluten", None),
        ("Non vegetarian", None),
        ("Excellent", None),
        ("Food", None),
    ],
)
def test_find_tag_ignores_case_plurals_and_word_order(vocabulary, name, expected):
    assert getattr(vocabulary.find_tag(name), "name", None) == expected


def test_infer_tag_inherits_from_contained_cuisine(vocabulary):
    inferred = vocabulary.infer_tag("Modern Peruvian")
    assert inferred.tag.facet == Facet.CUISINE
    assert inferred.tag.creativity > 0.5
    assert find_tag("Peruvian").pk in inferred.related_ids


def test_infer_tag_sums_weights_of_contained_tags(vocabulary):
    tag = vocabulary.infer_tag("Rooftop cocktail bar").tag
    assert (tag.facet, tag.names_a_cuisine, tag.liveliness) == (Facet.STYLE, False, 1)


def test_infer_tag_gives_negated_name_no_weights(vocabulary):
    tag = vocabulary.infer_tag("No live music").tag
    assert (tag.facet, tag.liveliness) == (Facet.OTHER, 0)


def test_vegan_implies_vegetarian_only(vocabulary):
    assert vocabulary.get_implied_tag(find_tag("Vegan")).name == "Vegetarian"
    assert vocabulary.get_implied_tag(find_tag("Vegetarian")) is None


def test_infer_tag_never_infers_diet_or_access(vocabulary):
    @given(st.lists(st.sampled_from(sorted(vocabulary.by_key)) | st.text(max_size=5), max_size=5))
    def check_name(words):
        tag = vocabulary.infer_tag(" ".join(words)).tag
        assert tag.facet not in {Facet.DIET, Facet.ACCESS, *HIDDEN_FACETS}
        assert max(abs(tag.liveliness), abs(tag.creativity)) <= 1

    check_name()


def test_broader_keys_refer_to_existing_tags(db):
    names = {*read_broader_keys(), *read_broader_keys().values()}
    assert names <= set(Tag.objects.values_list("key", flat=True))
