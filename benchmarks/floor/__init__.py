"""A bare Django view, served as the product is, that every request is measured against."""
