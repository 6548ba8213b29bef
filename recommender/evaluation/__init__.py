"""Experiments that compare the served ranking with baselines, and their reports."""
