"""Signing in, inviting and approving: where trust is decided."""
