"""Orders and marked dishes: storing them, and reading them for the ranking and the dashboard."""
