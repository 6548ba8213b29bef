"""The queue in which curators confirm or correct inferred values."""
