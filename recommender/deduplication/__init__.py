"""Clustering of tags and menu categories, after Falk and Lindeskog, section 4.1."""
