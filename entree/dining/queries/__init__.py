"""Typed queries: from text to terms (`parser`), and from terms to a city's constraints."""
