"""Statistics of visits and gaps in the catalogue, by city, period and model version."""
