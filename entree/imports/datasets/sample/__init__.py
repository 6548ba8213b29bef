"""Two invented cities with simulated history, so that everything can be tried offline."""

from entree.imports.datasets.sample.loading import (
    describe_sample_removal,
    load_sample,
    load_sample_once,
    remove_sample,
)

__all__ = ["describe_sample_removal", "load_sample", "load_sample_once", "remove_sample"]
