"""The critique loop and the diners' pages; no tables."""
