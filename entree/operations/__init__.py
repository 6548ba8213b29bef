"""Running the product: the server, the worker, middleware, retention and backups."""
