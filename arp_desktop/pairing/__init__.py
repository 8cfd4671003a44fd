"""Connecting two agents: grants and their words, invitations, and the console that signs them."""
