"""Visits, their events and orders, and their history for the recommender."""
