"""The JSON API; no tables."""
