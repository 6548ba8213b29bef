"""Template contexts built from snapshots and screens."""
