"""Attributes that no one has stated, inferred from all that the catalogue holds."""
