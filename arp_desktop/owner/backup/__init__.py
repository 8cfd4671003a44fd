"""Backing up the whole home in one encrypted file, and restoring it."""
