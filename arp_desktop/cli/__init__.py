"""arpc."""
