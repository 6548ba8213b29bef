"""Dish suggestions at one restaurant, for the pages and the API."""
