"""The experiments of `entree evaluate`. Each takes data and a `Run`, and returns a report."""
