import json

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st
from platformdirs import user_cache_path

from entree.common.text import normalize_name
from recommender.deduplication.clustering import find_clusters
from recommender.deduplication.evaluation import score_clustering
from recommender.deduplication.vectorizers import NGRAM_VECTORIZER, load_embedding_vectorizer
from recommender.spelling import normalize_spelling

pytestmark = pytest.mark.filterwarnings("ignore:Number of distinct clusters")


def cluster_names(names, distinct=(), vectorizer=NGRAM_VECTORIZER):
    found = find_clusters([normalize_name(name) for name in names], distinct, vectorizer)
    return [[[names[row] for row in rows] for rows in sets] for sets in found]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("** HOT  DRINKS: ", "Hot drinks"),
        ("side_orders", "Side orders"),
        ("BBQ", "BBQ"),
        ("Gin & Tonic", "Gin & Tonic"),
        ("***", "***"),
    ],
)
def test_normalize_spelling_drops_capitals_and_stray_symbols(name, expected):
    assert normalize_spelling(name) == expected


def test_find_clusters_separates_spellings_merges_and_groups():
    names = ["Soups & salads", "Salad and soup", "Pizza", "Pizza 32 cm", "Desserts", "Deserts"]
    assert cluster_names([*names, "Red wine", "Red wine by the glass", "Coffee"]) == [
        [["Soups & salads", "Salad and soup"]],
        [["Pizza", "Pizza 32 cm"], ["Desserts", "Deserts"]],
        [["Red wine", "Red wine by the glass"]],
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["Alcoholic drinks", "Non-alcoholic drinks"],
        ["Alkoholické nápoje", "Nealkoholické nápoje"],
        ["Gluten dishes", "Gluten free dishes"],
        ["Beer", "Beef"],
    ],
)
def test_find_clusters_separates_opposites_and_short_names(names):
    assert cluster_names(names) == [[], [], []]


def test_find_clusters_groups_narrower_name():
    names = ["Contemporary cooking", "Thai contemporary cooking"]
    assert cluster_names(names) == [[], [], [names]]


def test_find_clusters_never_merges_distinct_names():
    assert cluster_names(["Austrian", "Austrean", "Austrain"], distinct={0, 1})[1] == [
        ["Austrian", "Austrain"]
    ]


@given(
    st.lists(
        st.text("ab 2gs", min_size=1, max_size=8).map(normalize_name), max_size=14, unique=True
    )
)
def test_find_clusters_returns_disjoint_sets(names):
    for sets in find_clusters(names, (), NGRAM_VECTORIZER):
        rows = [row for members in sets for row in members]
        assert len(rows) == len(set(rows))


def test_score_clustering_counts_mislabelled_name():
    names = [f"{stem} {n}" for stem in ("pizza margherita", "lemonade", "vouchers") for n in "abcd"]
    labels = [0] * 4 + [1] * 4 + [2] * 4
    perfect = score_clustering(names, labels, NGRAM_VECTORIZER)
    assert (perfect.accuracy, perfect.adjusted_rand_index) == (1, 1)
    mislabelled = score_clustering(names, [1, *labels[1:]], NGRAM_VECTORIZER)
    assert mislabelled.accuracy == pytest.approx(11 / 12)
    assert mislabelled.confusion == [[3, 0, 0], [1, 4, 0], [0, 0, 4]]


@pytest.mark.django_db
def test_report_has_confusion_matrix_and_points(tmp_path):
    call_command("tidy", "report", "--out", tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert [result["list"] for result in results] == ["tags", "categories"]
    for result in results:
        agreed = sum(result["confusion"][n][n] for n in range(3))
        assert result["accuracy"] == pytest.approx(agreed / len(result["names"]))
    page = (tmp_path / "report.html").read_text()
    assert page.count("<circle") == 2 * sum(len(result["names"]) for result in results)
    assert "model-labelled" in page


@pytest.mark.slow
def test_embeddings_group_synonyms(monkeypatch):
    # Mirrors ask for a timeout of decades, which overflows `poll` in the hub's HTTP client.
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "300")
    pytest.importorskip("fastembed")
    by_meaning = load_embedding_vectorizer("", user_cache_path("entree-tests"))
    names = ["Kids menu", "For children", "Soft drinks", "Sodas", "Gift cards"]
    assert ["Soft drinks", "Sodas"] in cluster_names(names, vectorizer=by_meaning)[2]
    assert cluster_names(names) == [[], [], []]
