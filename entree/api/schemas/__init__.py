"""The request and response schemas of the API."""
