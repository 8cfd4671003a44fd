"""Putting peers within reach of an AI assistant, over the Model Context Protocol."""
