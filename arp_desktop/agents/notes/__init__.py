"""The built-in notes agent."""
