"""LightFM on visit prefixes: each prefix is a user, who likes where the visit went next."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from lightfm import LightFM

from recommender.catalogue import Catalogue
from recommender.constraints import select_evidence
from recommender.history import MISSING_ID, History
from recommender.training.factorization import build_feature_matrix, create_lightfm, train_epochs
from recommender.training.settings import TrainingSettings
from recommender.visit_factors import Role, VisitEncoder, VisitFactors

_LOOKAHEAD = 2  # the next restaurants that are positives, beside the one chosen
_MAX_PREFIX_LENGTH = 20
# These two bound the time of a fit, however long the history.
_MAX_PREFIXES = 20_000
_MAX_UPDATES = 200_000  # positives times epochs


class _Prefix(NamedTuple):
    inputs: dict[int, float]  # from `VisitEncoder.encode_visit`
    positives: dict[int, float]  # the sample weight of each catalogue row


def fit_visit_factors(
    catalogue: Catalogue,
    history: History,
    sample_weights: np.ndarray,
    resta_sim: sp.csr_matrix,
    training_settings: TrainingSettings,
) -> VisitFactors:
    """Fit on the newest prefixes of `history`, starting from `training_settings.shared_factors`.

    `sample_weights` is per visit, and `resta_sim` holds each restaurant's nearest neighbours.
    """
    settings, shared = training_settings.visit_factors, training_settings.shared_factors
    encoder = VisitEncoder(catalogue)
    prefixes = list(islice(_iterate_prefixes(encoder, history, sample_weights), _MAX_PREFIXES))
    if not prefixes:
        return VisitFactors()
    size, tag_features = len(catalogue), encoder.build_tag_features()
    neighbours = build_feature_matrix(resta_sim, size, settings)
    item_features = sp.hstack([neighbours, tag_features], format="csr")
    # The input for the last restaurant expands to that restaurant's item features.
    other_inputs = sp.eye(2 * encoder.role_size, format="csr")[size:]
    padding = sp.csr_matrix((size, other_inputs.shape[1] - item_features.shape[1]))
    expansion = sp.vstack([sp.hstack([item_features, padding]), other_inputs], format="csr")
    inputs = _build_matrix([prefix.inputs for prefix in prefixes], expansion.shape[0])
    positives = _build_matrix([prefix.positives for prefix in prefixes], size).tocoo()

    model, features = create_lightfm(settings, size), (inputs @ expansion, item_features)
    train_epochs(model, positives, *features, settings, epoch_count=0)
    if shared.component_count == settings.components + 1:
        _copy_shared_embeddings(model, encoder, shared)
    epoch_count = min(settings.epochs, max(_MAX_UPDATES // positives.nnz, 1))
    train_epochs(model, positives, *features, settings, epoch_count)
    return _export_factors(model, encoder, neighbours)


def _iterate_prefixes(
    encoder: VisitEncoder, history: History, sample_weights: np.ndarray
) -> Iterator[_Prefix]:
    """Yield the prefixes that have a positive, from the newest visit backwards."""
    catalogue = encoder.catalogue
    for index in reversed(range(len(history))):
        visit = select_evidence(catalogue, history.get_visit(index))
        ids = [visit.entry.like, *(step.restaurant for step in visit.steps)]
        target_id = int(history.targets[index])
        for length in range(min(len(visit.steps), _MAX_PREFIX_LENGTH) + 1):
            seen_ids = ids[: length + 1]
            if target_id != MISSING_ID and target_id in seen_ids:
                break
            positives = {
                catalogue.row[id_]: sample_weights[index]
                for id_ in (*ids[length + 1 : length + 1 + _LOOKAHEAD], target_id)
                if id_ in catalogue.row and id_ not in seen_ids
            }
            if positives:
                yield _Prefix(encoder.encode_visit(visit.entry, visit.steps[:length]), positives)


def _build_matrix(rows: list[dict[int, float]], column_count: int) -> sp.csr_matrix:
    values = np.array([value for row in rows for value in row.values()], dtype=np.float32)
    columns = [column for row in rows for column in row]
    pointers = np.cumsum([0, *map(len, rows)])
    return sp.csr_matrix((values, columns, pointers), shape=(len(rows), column_count))


def _copy_shared_embeddings(model: LightFM, encoder: VisitEncoder, shared: VisitFactors) -> None:
    tags = shared.align_tags(encoder.catalogue)
    model.item_embeddings[encoder.tag_offset :] += tags[:, Role.CANDIDATE, :-1]
    model.item_biases[encoder.tag_offset :] += tags[:, Role.CANDIDATE, -1]
    embeddings = np.concatenate([tags, shared.actions])
    for role, inputs in enumerate(np.split(model.user_embeddings, 2)):
        inputs[encoder.tag_offset :] += embeddings[:, role, :-1]


def _export_factors(
    model: LightFM, encoder: VisitEncoder, neighbours: sp.csr_matrix
) -> VisitFactors:
    embeddings = np.zeros((encoder.role_size, len(Role), model.no_components + 1), np.float32)
    for role, inputs in enumerate(np.split(model.user_embeddings, 2)):
        embeddings[:, role, :-1] = inputs
    candidates = np.column_stack([model.item_embeddings, model.item_biases])
    embeddings[: encoder.action_offset, Role.CANDIDATE] = candidates
    restaurants, tags, actions = np.split(embeddings, [encoder.tag_offset, encoder.action_offset])
    for role in (Role.LAST, Role.CANDIDATE):
        restaurants[:, role] = neighbours @ restaurants[:, role]
    tag_ids = np.array([tag.id for tag in encoder.catalogue.tags], dtype=np.int64)
    return VisitFactors(restaurants, tag_ids, tags, actions)
