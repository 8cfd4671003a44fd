"""One agent's pipeline, from a gateway frame to a delivered answer."""
