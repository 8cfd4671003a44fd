"""Signing in, pairing, and looking after connections."""
