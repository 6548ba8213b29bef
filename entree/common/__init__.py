"""Utilities that every app uses. This package has no models."""
