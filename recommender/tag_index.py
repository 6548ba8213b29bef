"""An inverted index from tags, cuisines and chains to catalogue rows."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from recommender.axes import TAG_AXES, Axis
from recommender.catalogue import Catalogue
from recommender.config import MAX_SUGGESTIBLE_TAGS, RELATED_CUISINE_SIMILARITY
from recommender.geography import compute_distances_km, to_unit_vectors
from recommender.term_index import TermIndex
from recommender.visit import Position
from recommender.vocabulary import HIDDEN_FACETS, MUST_HAVE_FACETS, Facet, select_cuisines

# Cuisines are not suggested, because they have a control of their own.
_UNSUGGESTED_FACETS = {*HIDDEN_FACETS, Facet.CAVEAT, Facet.CUISINE}
_CACHED_ORIGIN_COUNT = 4


class TagIndex:
    """Every query takes time linear in the number of restaurants, or less."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.size = catalogue, len(catalogue)
        by_column = catalogue.tagged.tocsc()
        # Shape (tags, bytes): for each column of the catalogue, a bit for each row.
        self._bitmaps = np.zeros((len(catalogue.tags), (self.size + 7) // 8), dtype=np.uint8)
        pairs = by_column.tocoo()
        bits = (128 >> pairs.row % 8).astype(np.uint8)
        np.add.at(self._bitmaps, (pairs.col, pairs.row // 8), bits)
        self._inferred_rows_by_tag: dict[int, list[int]] = {}
        for row, place in enumerate(catalogue.places):
            for tag in place.inferred.tags:
                self._inferred_rows_by_tag.setdefault(tag, []).append(row)
        self.terms = TermIndex([place.inferred.terms for place in catalogue.places])
        tag_counts = np.maximum(catalogue.tagged.getnnz(axis=1), 1)
        self._inverse_norms = (tag_counts**-0.5).astype(np.float32)

        self._cuisines = {tag.id: tag for tag in catalogue.vocabulary.values() if tag.is_cuisine}
        self.cuisine_counts = np.array(list(map(len, catalogue.cuisines)), dtype=np.float32)
        # The rows with a cuisine that is not merely a diet.
        self.cuisine_mask = self.has_any_tag(
            tag.id for tag in self._cuisines.values() if tag.facet not in MUST_HAVE_FACETS
        )
        first_cuisine_ids = [min(cuisines, default=-1) for cuisines in catalogue.cuisines]
        self.first_cuisine_codes = np.unique(first_cuisine_ids, return_inverse=True)[1]

        suggestible = np.array([t.facet not in _UNSUGGESTED_FACETS for t in catalogue.tags], bool)
        by_frequency = np.argsort(-by_column.getnnz(axis=0), kind="stable")
        columns = by_frequency[suggestible[by_frequency]][:MAX_SUGGESTIBLE_TAGS]
        self.suggestible_tags = [catalogue.tags[column].id for column in columns]
        # Shape (restaurants, len(suggestible_tags)).
        self.suggestible_matrix = by_column[:, columns].astype(bool).toarray(order="C")
        self._suggestible_bitmaps = self._bitmaps[columns]
        # Shape (axes, len(suggestible_tags)); 0 on an axis that tags have no weight on.
        self.suggestible_weights = np.zeros((len(Axis), len(columns)))
        for axis in TAG_AXES:
            self.suggestible_weights[axis] = [getattr(catalogue.tags[c], axis.key) for c in columns]

        chains: dict[str | int, list[int]] = {}
        for row, place in enumerate(catalogue.places):
            chains.setdefault(place.chain or row, []).append(row)
        self._chain_rows = {row: rows for rows in chains.values() if len(rows) > 1 for row in rows}

        positions = [place.position or (np.nan, np.nan) for place in catalogue.places]
        self.unit_vectors = to_unit_vectors(np.array(positions).reshape(-1, 2))
        self.get_distances_km = _cache_distances(self.unit_vectors)
        self.has_positions = any(place.position for place in catalogue.places)
        self.local_mask = np.array([place.is_local for place in catalogue.places], dtype=bool)

    def count_tags(self, tags: Iterable[int]) -> np.ndarray:
        """Return, per row, how many of `tags` it has."""
        masks = np.unpackbits(self._select_bitmaps(tags), axis=1, count=self.size)
        return np.add.reduce(masks, dtype=np.uint16).astype(np.float32)

    def has_any_tag(self, tags: Iterable[int]) -> np.ndarray:
        """Return a mask of the rows that have at least one of `tags`."""
        bitmap = np.bitwise_or.reduce(self._select_bitmaps(tags))
        return np.unpackbits(bitmap, count=self.size).view(bool)

    def has_any_stated_tag(self, tags: Iterable[int]) -> np.ndarray:
        """Return a mask of the rows that have at least one of `tags` other than by inference."""
        mask = np.zeros(self.size, dtype=bool)
        for tag in tags:
            is_stated = self.has_any_tag([tag])
            is_stated[self._inferred_rows_by_tag.get(tag, [])] = False
            mask |= is_stated
        return mask

    def find_suggestible_tags(self, mask: np.ndarray) -> np.ndarray:
        """Return a mask over `suggestible_tags` of those that some row in `mask` has."""
        return (self._suggestible_bitmaps & np.packbits(mask)).max(axis=1, initial=0) > 0

    def compute_tr_sim(self, tags: tuple[int, ...]) -> np.ndarray:
        """Return, per row, the cosine similarity of its tags to `tags` (Feng, eq. 3.9)."""
        return self.count_tags(tags) * self._inverse_norms * max(len(tags), 1) ** -0.5

    def filter_cuisines(self, tags: Iterable[int]) -> list[int]:
        """Return the ids of the cuisines among `tags`, as `select_cuisines` defines them."""
        cuisines = (self._cuisines[tag] for tag in tags if tag in self._cuisines)
        return [tag.id for tag in select_cuisines(cuisines)]

    def compute_category_mask(self, tags: tuple[int, ...]) -> np.ndarray:
        """Return a mask of the rows that are the same kind of restaurant as one with `tags`.

        The kind is its cuisine, or else its style, such as Bakery. With neither, it is every
        restaurant without a cuisine, since a shared diet does not make an inn like a sushi bar.
        """
        vocabulary = self.catalogue.vocabulary
        cuisines = self.filter_cuisines(tags)
        cuisines = [tag for tag in cuisines if vocabulary[tag].facet not in MUST_HAVE_FACETS]
        styles = [tag for tag in tags if tag in vocabulary and vocabulary[tag].facet is Facet.STYLE]
        return self.has_any_tag(cuisines or styles) if cuisines or styles else ~self.cuisine_mask

    def compute_shared_cuisine_mask(
        self, rows: list[int], other_rows: np.ndarray | slice
    ) -> np.ndarray:
        """Return a mask of shape (rows, other_rows): true where the two share a cuisine."""
        cuisine_sets = [tuple(self.catalogue.cuisines[row]) for row in rows]
        masks = {cuisines: self.has_any_tag(cuisines)[other_rows] for cuisines in set(cuisine_sets)}
        return np.array([masks[cuisines] for cuisines in cuisine_sets])

    def compute_cuisine_similarity(self, tags: Iterable[int]) -> np.ndarray:
        """Return, per row, 1 for a cuisine in `tags`, less for a related one, and otherwise 0."""
        cuisines, vocabulary = self.filter_cuisines(tags), self.catalogue.vocabulary
        related = (other for cuisine in cuisines for other in vocabulary[cuisine].related)
        similarity = self.has_any_tag(related) * np.float32(RELATED_CUISINE_SIMILARITY)
        return np.maximum(similarity, self.has_any_tag(cuisines))

    def get_chain_rows(self, row: int) -> list[int]:
        """Return the rows of all branches of the chain of `row`, including `row`."""
        return self._chain_rows.get(row) or [row]

    def find_chain_rows(self, ids: Iterable[int | None]) -> list[int]:
        """Return the rows of `ids` and of their chains. Ids not in the catalogue are skipped."""
        rows = map(self.catalogue.find_row, ids)
        return [branch for row in rows if row is not None for branch in self.get_chain_rows(row)]

    def _select_bitmaps(self, tags: Iterable[int]) -> np.ndarray:
        """Return the bitmaps of those of `tags` that are in use."""
        column_by_id = self.catalogue.column
        columns = [column_by_id[tag] for tag in tags if tag in column_by_id]
        return self._bitmaps.take(columns, axis=0)


def _cache_distances(unit_vectors: np.ndarray) -> Callable[[Position], np.ndarray]:
    """Return a function from an origin to the read-only distance of each of `unit_vectors`.

    A click measures several times from one or two origins, and the next click from one of those.
    """

    @lru_cache(_CACHED_ORIGIN_COUNT)
    def get_distances_km(origin: Position) -> np.ndarray:
        distances = compute_distances_km(unit_vectors, origin)
        distances.flags.writeable = False
        return distances

    return get_distances_km
