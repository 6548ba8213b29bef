"""Ranking by critique: arrays in, arrays out, and no Django."""
