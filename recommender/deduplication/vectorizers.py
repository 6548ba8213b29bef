"""Names as L2-normalized row vectors, so that a dot product is a cosine similarity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

_DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class NameVectorizer:
    name: str
    vectorize: Callable[[Sequence[str]], Any]  # returns (names, dimensions), dense or sparse
    merge_threshold: float  # the least cosine similarity for a proposed merge
    group_threshold: float  # the least cosine similarity for a proposed group


def _vectorize_ngrams(names: Sequence[str]) -> Any:
    # Hashing keeps the centroids of a thousand clusters small.
    hasher = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        n_features=4096,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return TfidfTransformer().fit_transform(hasher.transform(names))


NGRAM_VECTORIZER = NameVectorizer(
    "character n-grams", _vectorize_ngrams, merge_threshold=0.85, group_threshold=0.45
)


@cache
def load_embedding_vectorizer(model_name: str, cache_directory: Path) -> NameVectorizer:
    """Load a model that fastembed lists, or a small English one if `model_name` is empty.

    The model is downloaded to `cache_directory` on first use.
    """
    from fastembed import TextEmbedding  # noqa: PLC0415 (an optional extra)
    from fastembed.common.model_description import ModelSource, PoolingType  # noqa: PLC0415

    model_name = model_name or _DEFAULT_MODEL
    if all(model["model"] != _DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=_DEFAULT_MODEL)
        TextEmbedding.add_custom_model(_DEFAULT_MODEL, PoolingType.MEAN, True, source, dim=384)
    embedder = TextEmbedding(model_name, cache_dir=str(cache_directory), threads=1)
    return NameVectorizer(
        f"embeddings ({model_name})",
        lambda names: normalize(np.array(list(embedder.embed(names)))),
        merge_threshold=0.92,
        group_threshold=0.65,
    )
