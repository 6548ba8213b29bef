"""Generating proposals. This imports scikit-learn, so only commands and the worker load it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import transaction

from entree.catalogue.default_vocabulary import is_default_tag
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.curation.deduplication.subjects import TAGS, DeduplicationSubject
from entree.curation.models import Proposal
from recommender.deduplication.clustering import find_clusters
from recommender.deduplication.vectorizers import (
    NGRAM_VECTORIZER,
    NameVectorizer,
    load_embedding_vectorizer,
)
from recommender.spelling import normalize_spelling, strip_sizes
from recommender.vocabulary import HIDDEN_FACETS

MAX_NAMES = 10_000  # per run, the most used first; merging those makes room for the rest


class DismissedSets:
    """The sets of names that a curator has chosen to keep apart."""

    def __init__(self, subject: DeduplicationSubject) -> None:
        self._distinct_ids: dict[int, set[int]] = defaultdict(set)
        self._dismissed_respellings: set[int] = set()
        dismissed = Proposal.objects.filter(subject=subject.key, dismissed=True)
        for member_ids in dismissed.values_list("members", flat=True):
            if len(member_ids) == 1:
                self._dismissed_respellings.update(member_ids)
            for pk in member_ids:
                self._distinct_ids[pk].update(member_ids)

    def filter_members(self, members: list[Any]) -> list[Any]:
        """Drop each member that was dismissed with an earlier one. Return [] if nothing remains."""
        if len(members) == 1:
            return [] if members[0].pk in self._dismissed_respellings else members
        remaining: list[Any] = []
        for member in members:
            if self._distinct_ids[member.pk].isdisjoint(row.pk for row in remaining):
                remaining.append(member)
        return remaining if len(remaining) > 1 else []


def get_vectorizer(model_name: str | None) -> NameVectorizer:
    """Return character n-grams for None, and otherwise that embedding model ("" is the default)."""
    if model_name is None:
        return NGRAM_VECTORIZER
    try:
        return load_embedding_vectorizer(model_name, settings.ENTREE_HOME / "embeddings")
    except ImportError:
        raise ApplicationError(
            'Embeddings need fastembed. In a clone of Entrée, run `pip install ".[embeddings]"`.'
        ) from None
    except ValueError as error:  # the model is unknown, or its download failed
        raise ApplicationError(str(error)) from error


def generate_proposals(subject: DeduplicationSubject, vectorizer: NameVectorizer) -> list[Proposal]:
    """Replace the open proposals of `subject`. Those that affect the most rows come first."""
    queryset = subject.model.objects.all()
    rows = list(queryset.exclude(facet__in=HIDDEN_FACETS) if subject is TAGS else queryset)
    use_counts = subject.count_uses(row.pk for row in rows)
    default_ids = {row.pk for row in rows if subject is TAGS and is_default_tag(row.key)}
    rows.sort(
        key=lambda row: (row.pk not in default_ids, -use_counts[row.pk], len(row.key), row.key)
    )
    dismissed_sets = DismissedSets(subject)
    proposals = [
        Proposal(
            subject=subject.key,
            kind=kind,
            name=_choose_name(members, prefer_no_size=kind != Proposal.Kind.SPELLING),
            members=[member.pk for member in members],
        )
        for kind, candidates in _find_candidates(rows[:MAX_NAMES], len(default_ids), vectorizer)
        if (members := dismissed_sets.filter_members(candidates))
    ]
    return _replace_proposals(subject, proposals, use_counts)


def _find_candidates(
    rows: list[Any], distinct_count: int, vectorizer: NameVectorizer
) -> Iterator[tuple[Proposal.Kind, list[Any]]]:
    """Yield sets of `rows`, of which the first `distinct_count` are known to differ."""
    clusters = find_clusters([row.key for row in rows], range(distinct_count), vectorizer)
    clustered = {index for indices in clusters.spellings for index in indices}
    misspelled = [
        [index]
        for index, row in enumerate(rows)
        if index not in clustered and _choose_name([row]) != row.name
    ]
    for kind, index_sets in (
        (Proposal.Kind.MERGE, clusters.merges),
        (Proposal.Kind.GROUP, clusters.groups),
        (Proposal.Kind.SPELLING, clusters.spellings + misspelled),
    ):
        for indices in index_sets:
            yield kind, [rows[index] for index in indices]


def _choose_name(members: list[Any], prefer_no_size: bool = False) -> str:
    """Return the normalized name of the first member or, if preferred, the first without a size."""
    unsized = [row for row in members if prefer_no_size and strip_sizes(row.key) == row.key]
    leader = (unsized or members)[0]
    normalized = normalize_spelling(leader.name)
    if normalize_name(normalized) == leader.key and not is_default_tag(leader.key):
        return normalized
    return leader.name


@transaction.atomic
def _replace_proposals(
    subject: DeduplicationSubject, proposals: list[Proposal], use_counts: Counter[int]
) -> list[Proposal]:
    Proposal.objects.filter(subject=subject.key, dismissed=False).delete()
    proposals.sort(key=lambda proposal: -sum(use_counts[pk] for pk in proposal.members[1:]))
    return Proposal.objects.bulk_create(proposals)
