"""Middleware. It runs for every click, so it makes no query for an ordinary request."""
