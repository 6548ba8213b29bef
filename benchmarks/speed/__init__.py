"""Timings of a running server, on SQLite or PostgreSQL: `python -m benchmarks.speed --help`."""
