"""The tunable settings of dish training. Operators store them by these field names."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from recommender.training.settings import check_ranges


@dataclass(frozen=True)
class DishSettings:
    als_factors: int = 16
    als_epochs: int = 10
    als_regularisation: float = 30.0
    als_confidence: float = 5.0  # of one order; a dish that was not ordered has confidence 1
    warp_factors: int = 16
    warp_epochs: int = 10
    warp_learning_rate: float = 0.027
    warp_regularisation: float = 4e-8
    hidden_units: int = 24
    blend_steps: int = 60  # the most L-BFGS iterations for the scoring model
    blend_decay: float = 5e-4  # its L2 penalty per choice set
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(
            self,
            als_factors=(1, 1_000),
            als_epochs=(1, 1_000),
            als_regularisation=(1e-9, 1e9),
            als_confidence=(1e-9, 1e9),
            warp_factors=(1, 1_000),
            warp_epochs=(1, 1_000),
            warp_learning_rate=(1e-9, 10.0),
            warp_regularisation=(0.0, 1.0),
            hidden_units=(0, 1_000),
            blend_steps=(1, 1_000_000),
            blend_decay=(0.0, 1e3),
            seed=(0, 2**32 - 1),
        )

    @classmethod
    def from_mapping(cls, overrides: Mapping[str, Any]) -> Self:
        """Return the defaults with `overrides`. Raises `ValueError` for a bad name or value."""
        names = [field.name for field in fields(cls)]
        if unknown := sorted(overrides.keys() - names):
            raise ValueError(f"{unknown[0]} is not a setting. There are: {', '.join(names)}.")
        return cls(**overrides)
