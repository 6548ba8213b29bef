"""Fitting models to history. A web process imports only the settings and `validation`."""
