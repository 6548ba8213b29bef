"""In-memory search of restaurant, tag and city names."""
