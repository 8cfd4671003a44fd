"""The Overview page: how an agent is doing, and what to do about it."""
