"""The admin site: editing, merging, deduplication and the dashboard."""
