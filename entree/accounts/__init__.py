"""Users, visitors and API keys."""
