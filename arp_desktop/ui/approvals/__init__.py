"""Prompts for the requests that wait for the owner."""
