"""Clients of the gateway and of the owner API."""
