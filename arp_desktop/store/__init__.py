"""The host's SQLite database."""
