"""Cities, restaurants, tags and dishes, and their snapshot for the recommender."""
