"""Ranking of the dishes on one restaurant's menu."""
