"""Merging duplicates with their history, and undoing a merge.

History moves in short transactions, so that diners' clicks continue. A duplicate disappears only
in the last transaction, so an interrupted merge can be run again or undone.
"""

from entree.curation.merging.cities import merge_cities
from entree.curation.merging.restaurants import merge_restaurants
from entree.curation.merging.undo import undo_merge
from entree.curation.merging.vocabulary import merge_categories, merge_tags

__all__ = ["merge_categories", "merge_cities", "merge_restaurants", "merge_tags", "undo_merge"]
