"""Great-circle distances."""

import math

import numpy as np

from recommender.visit import Position

EARTH_RADIUS_KM = 6371.0


def to_unit_vectors(positions: np.ndarray | Position) -> np.ndarray:
    """Convert `positions` of shape (n, 2) or (2,), in degrees, to shape (3, n) or (3,)."""
    latitude, longitude = np.radians(np.asarray(positions, dtype=float)).T
    radius = np.cos(latitude)
    return np.array([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)])


def compute_distances_km(unit_vectors: np.ndarray, origin: Position) -> np.ndarray:
    """Return the distance from `origin` to each column of `unit_vectors`; NaN stays NaN."""
    # The haversine form, because `arccos` is three times slower than `arcsin` for small angles.
    haversines = (1 - to_unit_vectors(origin) @ unit_vectors).clip(0, 2) * 0.5
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversines))


def compute_distance_km(origin: Position, destination: Position) -> float:
    """Return the distance for one pair, without NumPy's overhead per call."""
    latitude_1, longitude_1, latitude_2, longitude_2 = map(math.radians, (*origin, *destination))
    cosine = math.sin(latitude_1) * math.sin(latitude_2)
    cosine += math.cos(latitude_1) * math.cos(latitude_2) * math.cos(longitude_1 - longitude_2)
    return EARTH_RADIUS_KM * math.acos(max(-1, min(1, cosine)))
