"""A backup is a zip of an SQLite snapshot and the secret key, whichever database it came from."""
